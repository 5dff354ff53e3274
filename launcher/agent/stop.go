package agent

import (
	"maps"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

const (
	// killWait is how long a process may outlive SIGKILL, stuck in a driver, before we go on without it.
	killWait = 5 * time.Second
	// echoWindow is the time within which one signal may arrive both from the scheduler and from the launcher.
	echoWindow = time.Second
	echoDelay  = 200 * time.Millisecond
	// Patrols for new process groups grow rarer, so that they do not disturb a long computation.
	firstPatrol  = 50 * time.Millisecond
	rarestPatrol = 5 * time.Minute
	strayPoll    = 2 * time.Millisecond
)

// Events of the agent's own.
type (
	reaped struct {
		id     job.RankID
		status process.Status
		usage  job.Usage
	}
	// patrol holds the pause that led up to it.
	patrol     time.Duration
	graceOver  struct{}
	unkillable struct{}
	signalNote struct {
		signal syscall.Signal
		// direct says that the agent got the signal itself, and not from the launcher.
		direct bool
		at     time.Time
	}
)

// Signal passes on a signal that the agent's own process got.
func (a *Agent) Signal(signal syscall.Signal) { a.inbox.Put(signalNote{signal: signal, direct: true}) }

// relay passes on a signal from the launcher. Where the scheduler may be sending it to the ranks
// at this very moment, its copy is given the time to show.
func (a *Agent) relay(signal syscall.Signal) {
	if note := (signalNote{signal: signal}); a.setup.SignalsReachRanks && a.remote {
		time.AfterFunc(echoDelay, func() { a.inbox.Put(note) })
	} else {
		a.passSignal(note)
	}
}

func (a *Agent) passSignal(note signalNote) {
	note.at = time.Now()
	if last := a.lastSignal; last.signal == note.signal && last.direct != note.direct && note.at.Sub(last.at) < echoWindow {
		a.lastSignal = signalNote{}
		return
	}
	a.lastSignal = note
	if !note.direct || !a.setup.SignalsReachRanks {
		a.signalRanks(note.signal)
	}
}

func (a *Agent) signalRanks(signal syscall.Signal) {
	for _, child := range a.running {
		child.Signal(signal)
	}
}

func (a *Agent) noteExit(exit reaped) {
	child := a.running[exit.id]
	if child == nil {
		return // given up on
	}
	delete(a.running, exit.id)
	a.send(link.Exit{ID: exit.id, Status: exit.status, Usage: exit.usage, Stage: a.wireup.Exited(exit.id)})
	if child.GroupEmpty() {
		child.Release()
	} else {
		a.groups = append(a.groups, child)
	}
}

func (a *Agent) schedulePatrol(pause time.Duration) {
	time.AfterFunc(pause, func() { a.inbox.Put(patrol(pause)) })
}

func (a *Agent) patrol(last patrol) {
	a.escapees.Tie(slices.AppendSeq(slices.Clone(a.groups), maps.Values(a.running)), a.Processes.Strays())
	a.lookForMPI()
	a.schedulePatrol(min(time.Duration(last)*5/4, rarestPatrol))
}

// lookForMPI finds the library behind a script, which no survey can. One rank stands for all.
func (a *Agent) lookForMPI() {
	if a.loadedMPI != "" || job.AnyContact(a.wireup.Progress()) {
		return
	}
	for _, child := range a.running {
		if _, a.loadedMPI = process.Program(child.PID); a.loadedMPI != "" {
			a.Log.Note("a rank has loaded an MPI", "library", a.loadedMPI)
		}
		return
	}
}

func (a *Agent) stop(stop link.Stop) {
	signal, grace := syscall.Signal(stop), a.setup.Timing.Grace
	if stop == link.StopAfterTerm {
		signal, grace = syscall.SIGTERM, a.setup.Timing.TermGrace
	}
	if signal == syscall.SIGKILL {
		a.kill()
		return
	}
	if !a.killAt.IsZero() {
		return
	}
	a.killAt = time.Now().Add(grace)
	if stop == link.StopAfterTerm {
		a.relay(signal)
	} else {
		a.passSignal(signalNote{signal: signal})
	}
	a.signalRanks(syscall.SIGCONT) // a stopped rank cannot act on the first
	time.AfterFunc(grace, func() { a.inbox.Put(graceOver{}) })
}

func (a *Agent) kill() {
	a.killAt = time.Now()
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

// cleanUp runs when every rank of the job has exited.
func (a *Agent) cleanUp() {
	done := link.Done{LoadedMPI: a.loadedMPI}
	if a.wireup != nil {
		done.Ended = a.endStrays()
		a.input.close()
		a.output.drain()
		done.Progress = a.wireup.Progress()
		a.wireup.Close()
	}
	a.claims.Release()
	a.send(done)
}

// endStrays ends what the ranks left running, and names those of them that still held the job's output.
func (a *Agent) endStrays() (writers []string) {
	strays := a.Processes.Strays()
	if len(strays) > 0 && a.killAt.IsZero() {
		// A child that holds the output, such as the tee of "app > >(tee log)", may be about to finish.
		strays = a.awaitStrays(time.Now().Add(a.setup.Timing.Grace), a.output.held)
		if a.output.held() {
			for _, pid := range strays {
				writers = append(writers, process.Name(pid))
			}
		}
		a.killAt = time.Now().Add(a.setup.Timing.Grace)
		process.SignalAll(strays, syscall.SIGTERM)
	} else {
		// The members of a rank's own group had the signal with it.
		process.SignalAll(slices.DeleteFunc(slices.Clone(strays), a.inRankGroup), syscall.SIGTERM)
	}
	if len(strays) > 0 {
		a.awaitStrays(a.killAt, func() bool { return true })
	}
	for _, child := range a.groups {
		child.Release()
	}
	a.escapees.Release()
	if len(strays) > 0 {
		a.awaitStrays(time.Now().Add(killWait), func() bool {
			process.SignalAll(a.Processes.Strays(), syscall.SIGKILL)
			return true
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(writers)))
}

func (a *Agent) inRankGroup(pid int) bool {
	group, _ := syscall.Getpgid(pid)
	return slices.ContainsFunc(a.groups, func(child *process.Process) bool { return child.PID == group })
}

// awaitStrays polls until there are none, the deadline passes, or goOn says no. A Stop by SIGKILL,
// which a second Ctrl-C brings, ends the grace early.
func (a *Agent) awaitStrays(deadline time.Time, goOn func() bool) []int {
	for pause := strayPoll; ; pause = min(2*pause, 50*time.Millisecond) {
		strays := a.Processes.Strays()
		if len(strays) == 0 || time.Now().After(deadline) || !goOn() {
			return strays
		}
		if event, _ := a.inbox.Take(); event == link.Stop(syscall.SIGKILL) {
			process.SignalAll(strays, syscall.SIGKILL)
		}
		time.Sleep(pause)
	}
}
