package agent

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

const (
	// Patrols grow rarer, so that they do not disturb a long computation.
	firstPatrol  = 50 * time.Millisecond
	rarestPatrol = 5 * time.Minute
	// tieThrift holds the search for new groups, which reads about every process of the job, to 0.02% of a core.
	tieThrift = 5000

	firstStrayPoll, rarestStrayPoll = 2 * time.Millisecond, 100 * time.Millisecond
)

// patrol is an event that holds the pause which led up to it.
type patrol time.Duration

// beginWatch runs before the first rank starts.
func (a *Agent) beginWatch() {
	a.Processes.AdoptOrphans()
	a.sweeper, a.memory = a.Processes.NewSweeper(), process.WatchMemory()
	a.schedulePatrol(firstPatrol)
	if a.courier.Echo > 0 && !a.setup.SignalsReachRanks {
		a.startMinders()
	}
}

// startMinders starts the processes that watch over the ranks. Wrapper scripts and spawned ranks have
// them from the start; any other job gets them with the first patrol, which spares the shortest their cost.
func (a *Agent) startMinders() {
	env := a.System.Env.Only(job.Names{"TMPDIR"})
	if err := errors.Join(a.sweeper.Start(env), a.courier.Watch(a.Processes)); err != nil {
		a.Log.Note("cannot watch over the ranks", "error", err)
	}
}

func (a *Agent) schedulePatrol(pause time.Duration) {
	time.AfterFunc(pause, func() { a.inbox.Put(patrol(pause)) })
}

// patrol ties new process groups to our life, in case the sweeper is killed along with us.
func (a *Agent) patrol(last patrol) {
	a.schedulePatrol(min(2*time.Duration(last), rarestPatrol))
	if len(a.running) == 0 && !a.wireup.HasFiles() && len(a.Processes.Strays()) == 0 {
		return // the ranks have left neither process nor file, and the agent only waits for other hosts
	}
	a.startMinders()
	if began := time.Now(); began.After(a.nextTie) {
		a.escapees.Tie(slices.AppendSeq(slices.Clone(a.groups), maps.Values(a.running)), a.Processes.Strays())
		a.nextTie = began.Add(min(tieThrift*time.Since(began), rarestPatrol))
	}
	a.lookForMPI()
}

// lookForMPI finds the library behind a script, which no survey can. One rank stands for all.
func (a *Agent) lookForMPI() {
	if a.sighting.Library != "" || job.AnyContact(a.wireup.Progress()) {
		return
	}
	for _, child := range a.running {
		if a.sighting = process.Sight(child.PID); a.sighting.Library != "" {
			a.Log.Note("a rank has loaded an MPI", "library", a.sighting.Library)
		}
		return
	}
}

// cleanUp runs when every rank of the job has exited.
func (a *Agent) cleanUp() {
	done := link.Done{Sighting: a.sighting}
	if a.sweeper != nil {
		done.Ended = a.endStrays()
		a.courier.Close()
	}
	if a.wireup != nil {
		a.input.close()
		a.output.drain()
		done.Progress = a.wireup.Progress()
		a.wireup.Close()
	}
	if a.sweeper != nil {
		a.sweeper.Dismiss()
	}
	a.claims.Release()
	a.send(done)
}

// endStrays ends what the ranks left running, and names those of them that still held the job's output.
func (a *Agent) endStrays() (writers []string) {
	strays := a.Processes.Strays()
	if len(strays) > 0 && !a.stopping() {
		// A child that holds the output, such as the tee of "app > >(tee log)", may be about to finish.
		deadline := time.Now().Add(a.setup.Timing.Grace)
		strays = a.awaitStrays(func([]int) bool { return a.output.held() && !a.stopping() && time.Now().Before(deadline) })
		if !a.stopping() {
			writers = a.nameWriters(strays)
			a.startGrace(a.setup.Timing.Grace)
		}
	}
	if len(strays) > 0 {
		process.SignalAll(slices.DeleteFunc(strays, a.wasWarned), syscall.SIGTERM)
		strays = a.awaitStrays(func([]int) bool { return !a.halt.killed })
	}
	for _, child := range a.groups {
		child.Release()
	}
	a.escapees.Release()
	if deadline := time.Now().Add(killWait); len(strays) > 0 {
		a.awaitStrays(func(strays []int) bool {
			process.SignalAll(strays, syscall.SIGKILL)
			return time.Now().Before(deadline)
		})
	}
	return writers
}

func (a *Agent) nameWriters(strays []int) (names []string) {
	if a.output.held() {
		for _, pid := range strays {
			names = append(names, process.Name(pid))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// wasWarned holds for the members of a rank's own group, which had the signal with it, and for those
// that a scheduler's reached.
func (a *Agent) wasWarned(pid int) bool {
	group, _ := syscall.Getpgid(pid)
	return a.halt.warned[group] || a.courier.SchedulerSent(syscall.SIGTERM) &&
		slices.ContainsFunc(a.groups, func(child *process.Process) bool { return child.PID == group })
}

// awaitStrays polls until there are none, or goOn says no.
func (a *Agent) awaitStrays(goOn func(strays []int) bool) []int {
	for pause := firstStrayPoll; ; pause = min(2*pause, rarestStrayPoll) {
		strays := a.Processes.Strays()
		if len(strays) == 0 || !goOn(strays) {
			return strays
		}
		select {
		case <-a.inbox.Ready():
			event, _ := a.inbox.Take()
			a.handleEnding(event)
		case <-time.After(pause):
		}
	}
}
