package launcher

import (
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/inspect"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
	"mpishim/launcher/pool"
	"mpishim/launcher/signals"
	"mpishim/pmi"
)

// fromHost takes a message on any goroutine. Output bypasses the loop.
func (j *Job) fromHost(m link.Message) {
	if output, ok := m.Body.(link.Output); ok {
		if len(output.Data) > 0 {
			j.printed.Store(true)
		}
		j.backtraces.note(output)
		j.writer.Put(m.Host, output)
	} else {
		j.inbox.Put(m)
	}
}

// after runs act on the loop when the time has passed.
func (j *Job) after(delay time.Duration, act func()) {
	time.AfterFunc(delay, func() { j.inbox.Put(act) })
}

// until runs the loop until the condition holds.
func (j *Job) until(condition func() bool) {
	for !condition() {
		select {
		case received := <-j.Signals:
			j.step(lifecycle.SignalledBy(received))
			j.advanceSpawns()
		case <-j.clock.Alarm(j.life):
			j.step(nil)
		case <-j.inbox.Ready():
			switch event, _ := j.inbox.Take(); event := event.(type) {
			case link.Message:
				j.handle(event)
			case lifecycle.Event:
				j.step(event)
			case func():
				event()
			}
		}
	}
}

func (j *Job) handle(m link.Message) {
	switch body := m.Body.(type) {
	case link.Greeting:
		j.greeted(m.Host, body)
	case *pmi.Up:
		j.hub.Handle(m.Host, body)
	case link.Started:
		j.noteStarted(m.Host, body)
	case link.Warning:
		j.writer.Note(job.Stderr, j.Notices.RankWarning(j.worlds[body.ID.World], body.ID.Rank, body.Text))
	case link.Awaited:
		j.noteAwaited(m.Host, body)
	case link.Tally:
		j.hosts[m.Host].tally = body
	case link.InputTaken:
		j.input.taken(m.Host, body)
	case link.Answer:
		j.answered(m.Host, body)
	case link.Exits:
		for _, exit := range body {
			if exit.ID.World == 0 && j.processes != nil {
				j.processes[exit.ID.Rank].LeftEarly = !j.life.Ending()
			}
			j.step(lifecycle.RankExited(exit))
		}
		j.progress.exited = time.Now()
		j.advanceSpawns()
	case pool.NotUp:
		j.writer.Note(job.Stderr, j.Notices.NotUp(j.Hosts[m.Host].Name, body.Limit))
	case link.Done:
		if body.Dump != nil {
			j.dumps = append(j.dumps, *body.Dump)
		}
		j.step(lifecycle.HostDone{Host: m.Host, Done: body})
	case link.Lost:
		if j.Request.FaultTolerant && j.hub != nil && j.hub.Wired() {
			j.step(lifecycle.HostsOutlived(body))
		} else {
			j.step(lifecycle.HostsLost(body))
		}
	case link.Silent:
		j.writer.Note(job.Stderr, j.Notices.Silent(j.Hosts[m.Host].Name, body.For))
		j.step(lifecycle.HostsSilent(body))
	default:
		j.step(eventOf(m))
	}
}

// eventOf translates the messages that only the lifecycle cares about.
func eventOf(m link.Message) lifecycle.Event {
	switch body := m.Body.(type) {
	case pool.CommandKilled:
		return lifecycle.CommandKilled{Host: m.Host, Text: body.Text}
	case link.Waiting:
		return lifecycle.WorldWaiting(body)
	case link.Abort:
		return lifecycle.RankAborted(body)
	case link.Interrupted:
		return lifecycle.AgentSignalled{Host: m.Host, Signal: syscall.Signal(body)}
	case link.Settled:
		return lifecycle.HostSettled(m.Host)
	}
	return nil
}

// step tells the lifecycle the time and the event, if there is one, and does as it says.
func (j *Job) step(event lifecycle.Event) {
	for _, action := range j.clock.Step(j.life, event) {
		switch action := action.(type) {
		case lifecycle.Send:
			j.send(link.AllHosts, action.Body)
		case lifecycle.Ask:
			detail := map[lifecycle.Subject]link.Detail{lifecycle.AboutStacks: link.Stacks}[action.About]
			j.ask(detail, inspect.Stacks.HostWait(), func(all link.Answer) {
				j.step(lifecycle.Answered{Ask: action, Answer: all})
			})
		case lifecycle.NameMissing:
			j.writer.Note(job.Stderr, j.Notices.Hang(j.worlds[action.World], action.Ranks, j.HangNotice))
		case lifecycle.NameEnded:
			j.writer.Note(job.Stderr, j.Notices.Leftovers(action.Hosts, action.Programs))
		case lifecycle.GoOnWithout:
			j.hub.Lose(action.Host, action.Ranks)
		case lifecycle.StopSelf:
			for _, received := range signals.StopUnlessResumed(j.Signals) {
				j.step(lifecycle.SignalledBy(received))
			}
			j.inbox.Put(j.advanceSpawns)
		case lifecycle.WatchReader:
			j.inbox.Put(j.watchReader)
		case lifecycle.FlushOutput:
			j.flushOutput()
		}
	}
}
