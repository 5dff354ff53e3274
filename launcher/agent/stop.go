package agent

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
)

const (
	// killWait is how long a process may outlive SIGKILL, stuck in a driver, before we go on without it.
	killWait = 5 * time.Second
	// shortGrace bounds the grace of a job that has lost its launcher or a host.
	shortGrace = 2 * time.Second
)

// Events of the agent's own.
type (
	reaped struct {
		id     job.RankID
		status process.Status
		usage  job.Usage
		// leftGroup says that others of its process group live on.
		leftGroup bool
	}
	// due is a signal that the ranks are to get now.
	due        syscall.Signal
	abandoned  struct{}
	graceOver  struct{}
	unkillable struct{}
)

// stopState is how far the ranks have been driven towards their end.
type stopState struct {
	// toldAt is when they were told to stop, and killAt when their grace ends. Both are zero until then.
	toldAt, killAt    time.Time
	killed, suspended bool
	// stopped lists the processes other than ranks that a suspension has stopped.
	stopped []int
	// warned holds the process groups that have had a signal to end.
	warned map[int]bool
}

func (a *Agent) stopping() bool { return !a.halt.toldAt.IsZero() }

// handleEnding takes the events that still matter when the ranks are gone and their leftovers are not.
func (a *Agent) handleEnding(event any) {
	switch event := event.(type) {
	case reaped:
		a.noteExit(event)
	case link.Signal:
		a.courier.Pass(syscall.Signal(event), signals.FromLauncher)
	case due:
		a.signalRanks(syscall.Signal(event))
	case link.Suspend:
		a.suspend(bool(event))
	case link.Stop:
		a.stop(event)
	case abandoned:
		a.abandon()
	case graceOver:
		if !a.graceLeft() {
			a.kill()
		}
	case unkillable:
		a.giveUp()
	}
}

// Signal passes on a signal that the agent's own process got.
func (a *Agent) Signal(signal syscall.Signal) {
	if signal == syscall.SIGTERM && a.courier.Echo > 0 {
		a.cancelled.Store(true)
	}
	from := signals.FromOutside
	if a.setup.SignalsReachRanks && !a.courier.Watching() {
		from = signals.FromScheduler // the likeliest, in a job too young for a witness
	}
	a.courier.Pass(signal, from)
}

func (a *Agent) signalRanks(signal syscall.Signal) {
	_, meaning := signals.MeaningOf(signal)
	for _, child := range a.running {
		child.Signal(signal)
		if meaning == signals.End {
			a.halt.warned[child.PID] = true
		}
	}
}

// suspend also reaches the programs that have left their rank's group.
func (a *Agent) suspend(on bool) {
	if a.halt.suspended = on; !on {
		// Those that were stopped are not looked up again: once some run, others change their parent.
		process.SignalAll(a.halt.stopped, syscall.SIGCONT)
		a.halt.stopped = nil
		a.signalRanks(syscall.SIGCONT)
		return
	}
	a.signalRanks(syscall.SIGSTOP)
	others := a.Processes.Strays()
	for _, child := range a.running {
		others = append(others, child.Descendants()...)
	}
	// A debugger would later halt at each of our signals to a program that it holds anyway.
	others = slices.DeleteFunc(others, process.HeldByTracer)
	process.SignalAll(others, syscall.SIGSTOP)
	a.halt.stopped = append(a.halt.stopped, others...)
}

// await runs beside the loop. It lets go of a rank's lifeline at once, since each open descriptor
// makes the forks that are still to come dearer.
func (a *Agent) await(id job.RankID, child *process.Process) {
	exit := reaped{id: id, status: child.Status(), usage: child.Usage()}
	if exit.leftGroup = !child.GroupEmpty(); !exit.leftGroup {
		child.Release()
	}
	a.inbox.Put(exit)
}

func (a *Agent) noteExit(exit reaped) {
	child := a.running[exit.id]
	if child == nil {
		return // given up on
	}
	delete(a.running, exit.id)
	a.sendExit(exit)
	if exit.leftGroup {
		a.groups = append(a.groups, child)
	}
}

func (a *Agent) sendExit(exit reaped) {
	report := link.Exit{ID: exit.id, Status: exit.status, Usage: exit.usage, Stage: a.wireup.Exited(exit.id)}
	if !a.stopping() {
		report.Memory = a.memory.Judge(exit.status)
	}
	a.reportExit(report)
}

// stop may come again with another signal, which the ranks then get too. The first one's grace holds.
func (a *Agent) stop(stop link.Stop) {
	signal, grace := syscall.Signal(stop), a.setup.Timing.Grace
	switch {
	case signal == syscall.SIGKILL:
		a.kill()
		return
	case stop == link.StopSoon:
		a.stopSoon()
		return
	case stop == link.StopAfterTerm:
		a.courier.Pass(syscall.SIGTERM, signals.FromLauncher)
		grace = a.setup.Timing.TermGrace + a.courier.Echo
	case signal == syscall.SIGTERM:
		a.courier.PassNow(signal, signals.FromLauncher)
	default:
		a.courier.Pass(signal, signals.FromLauncher)
		grace += a.courier.Echo
	}
	if a.stopping() {
		return
	}
	a.startGrace(grace)
	// A stopped rank cannot act on its signal.
	if a.halt.suspended {
		a.suspend(false)
	} else {
		a.signalRanks(syscall.SIGCONT)
	}
}

func (a *Agent) abandon() {
	if a.ending = true; a.sweeper == nil { // no rank was started
		return
	}
	a.stopSoon()
}

func (a *Agent) stopSoon() {
	a.stop(link.StopAfterTerm)
	if time.Until(a.halt.killAt) > shortGrace {
		a.startGrace(shortGrace)
	}
}

func (a *Agent) startGrace(grace time.Duration) {
	now := time.Now()
	a.halt.toldAt, a.halt.killAt = cmp.Or(a.halt.toldAt, now), now.Add(grace)
	time.AfterFunc(grace, func() { a.inbox.Put(graceOver{}) })
}

// graceLeft draws the grace out when the scheduler is ending the job. The ranks then count on its time
// for a checkpoint, even if the launcher goes down with the job's script.
func (a *Agent) graceLeft() bool {
	if time.Now().Before(a.halt.killAt) {
		return true
	}
	left := a.setup.Timing.TermGrace - time.Since(a.halt.toldAt)
	if left <= 0 || !a.cancelled.Load() && !a.courier.SchedulerSent(syscall.SIGTERM) {
		return false
	}
	a.startGrace(left)
	return true
}

func (a *Agent) kill() {
	if a.halt.killed {
		return
	}
	a.halt.toldAt, a.halt.killed = cmp.Or(a.halt.toldAt, time.Now()), true
	for _, child := range a.running {
		child.Release()
	}
	time.AfterFunc(killWait, func() { a.inbox.Put(unkillable{}) })
}

func (a *Agent) giveUp() {
	for id := range a.running {
		a.noteExit(reaped{id: id, status: process.Status{Signal: syscall.SIGKILL}})
	}
}
