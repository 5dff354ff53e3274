package rank

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

const (
	firstPoll, rarestPoll = 2 * time.Millisecond, 100 * time.Millisecond
	// quietWait is how long we wait for leftovers before we name them.
	quietWait = 10 * time.Second
)

// orphans lists what the ranks have left running.
func (g *Group) orphans() []int {
	g.tying.Lock()
	defer g.tying.Unlock()
	return g.Processes.Orphans(g.isOurs)
}

// isOurs and inRanksGroup need the lock on tying.
func (g *Group) isOurs(pid int) bool {
	return g.cleaner.Recognises(pid) || g.inRanksGroup(pid) || g.others.Has(groupOf(pid))
}

func (g *Group) inRanksGroup(pid int) bool {
	group := groupOf(pid)
	return slices.ContainsFunc(g.exited, func(child *process.Process) bool { return child.PID == group })
}

// pollWhile returns when goOn says no. It is told how long it has been.
func pollWhile(goOn func(waited time.Duration) bool) {
	for pause, waited := firstPoll, time.Duration(0); goOn(waited); pause = min(2*pause, rarestPoll) {
		time.Sleep(pause)
		waited += pause
	}
}

// waitWhile waits for as long as there is a reason, unless the ranks are told to end.
func (g *Group) waitWhile(reason link.Reason, holds func() bool) {
	pollWhile(func(waited time.Duration) bool {
		goOn := !g.Stopping() && holds()
		if goOn && waited >= quietWait {
			g.tell(reason)
		}
		return goOn
	})
}

func (g *Group) tell(reason link.Reason) {
	g.mu.Lock()
	told := g.told[reason]
	g.told[reason] = true
	g.mu.Unlock()
	if !told {
		g.Send(link.Awaited{Programs: namesOf(g.orphans()), Reason: reason})
	}
}

func namesOf(pids []int) (names []string) {
	for _, pid := range pids {
		if name := process.Name(pid); name != "" {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// OutputHeld reports whether some process can still write to the streams of a rank.
func (g *Group) OutputHeld(id job.RankID) bool { return g.output.heldOf(id) }

// AwaitOutput returns when none can, or the ranks are told to end.
func (g *Group) AwaitOutput(id job.RankID) {
	g.waitWhile(link.HoldsOutput, func() bool { return g.OutputHeld(id) })
}

// anyOutputHeld also covers the streams that ranks share with this process.
func (g *Group) anyOutputHeld() bool {
	if g.output.held() {
		return true
	}
	for _, descriptor := range g.output.shared() {
		// Whoever writes to a file or a device needs nobody at the other end.
		stream := process.OpenFile(os.Getpid(), descriptor)
		passedOn := strings.HasPrefix(stream, "pipe:") || strings.HasPrefix(stream, "socket:") || strings.HasPrefix(stream, "/dev/pts/")
		if passedOn && slices.ContainsFunc(g.orphans(), func(pid int) bool { return slices.Contains(process.OpenFiles(pid), stream) }) {
			return true
		}
	}
	return false
}

// Settle is for ranks that have all exited with success. It waits for whatever holds their output, as
// every vendor's launcher does, and for work that the end of a scheduler's task or job would cut short. It signals
// nothing, and reports whether something is left running.
func (g *Group) Settle() (left bool) {
	g.waitWhile(link.HoldsOutput, g.anyOutputHeld)
	if g.Timing.AwaitWork {
		var work workWatch
		g.waitWhile(link.StillWorking, func() bool { return work.goesOn(time.Now(), look(g.orphans())) })
		if work.givenUp && !g.Stopping() {
			g.tell(link.GivenUp)
		}
	}
	return len(g.orphans()) > 0
}

// EndLeftovers ends what ranks that have all exited left running. It names those of them that were
// ended for no other reason, and still held the job's output.
func (g *Group) EndLeftovers() (writers []string) {
	if len(g.orphans()) > 0 {
		writers = g.awaitWriters()
		process.SignalAll(g.unwarned(g.orphans()), syscall.SIGTERM)
		pollWhile(func(time.Duration) bool { return len(g.orphans()) > 0 && !g.killed() })
	}
	last := g.orphans() // the ties tell which are ours
	g.tying.Lock()
	for _, child := range g.exited {
		child.Release()
	}
	g.others.Release()
	g.tying.Unlock()
	process.SignalAll(last, syscall.SIGKILL)
	pollWhile(func(waited time.Duration) bool {
		orphans := g.orphans()
		process.SignalAll(orphans, syscall.SIGKILL)
		return len(orphans) > 0 && waited < KillWait
	})
	return writers
}

// awaitWriters gives the grace to a child that holds the output, such as the tee of "app > >(tee log)".
// The time for which a slow reader holds it up does not count.
func (g *Group) awaitWriters() (writers []string) {
	var flowingSince time.Duration
	pollWhile(func(waited time.Duration) bool {
		if g.output.blocked() {
			flowingSince = waited
		}
		return !g.Stopping() && waited-flowingSince < g.Timing.Grace && g.anyOutputHeld()
	})
	if g.Stopping() {
		return nil
	}
	if g.limitGrace(g.Timing.Grace); g.anyOutputHeld() {
		return namesOf(g.orphans())
	}
	return nil
}

// unwarned passes over the members of a rank's own group, which had the signal with it, from us or
// from a scheduler.
func (g *Group) unwarned(orphans []int) []int {
	bySchedulers := g.forwarder.SchedulerSent(syscall.SIGTERM)
	g.tying.Lock()
	defer g.tying.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(orphans, func(pid int) bool { return g.stop.warned[groupOf(pid)] || bySchedulers && g.inRanksGroup(pid) })
}
