package rank

import (
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/awake"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
)

// KillWait is how long a process may outlive SIGKILL, stuck in a driver, before we go on without it.
const KillWait = 5 * time.Second

// stopState is how far the ranks have been driven towards their end.
type stopState struct {
	// toldAt is when they were told to end, and killAt when their grace does. Both are zero until then.
	toldAt, killAt time.Time
	cancelKill     func()
	// ending lists the signals to end that they have had, and warned the process groups that had one.
	ending []syscall.Signal
	warned map[int]bool
	// cancelled says that this process got SIGTERM in a scheduler's job. The scheduler may send it to us alone.
	cancelled, killed bool
	// paused lists the processes other than ranks that a suspension has stopped.
	paused []int
}

// enlist gives a rank the signals to end that came while it was starting.
func (g *Group) enlist(id job.RankID, child *process.Process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running[id] = child
	for _, signal := range g.stop.ending {
		child.Signal(signal)
	}
}

// Forward passes on a signal from the launcher.
func (g *Group) Forward(signal syscall.Signal) { g.forwarder.Pass(signal, signals.FromLauncher) }

// Received passes on a signal that this process got.
func (g *Group) Received(signal syscall.Signal) {
	g.mu.Lock()
	g.stop.cancelled = g.stop.cancelled || signal == syscall.SIGTERM && g.Timing.Echo > 0
	g.mu.Unlock()
	from := signals.FromOutside
	if g.SignalsReachRanks && !g.forwarder.Watching() {
		from = signals.FromScheduler // the likeliest, where no probe can tell
	}
	g.forwarder.Pass(signal, from)
}

func (g *Group) signalRanks(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, meaning := signals.MeaningOf(signal)
	if meaning == signals.End {
		g.stop.ending = append(g.stop.ending, signal)
	}
	for _, child := range g.running {
		if child.Signal(signal); meaning == signals.End {
			if g.stop.warned == nil {
				g.stop.warned = map[int]bool{}
			}
			g.stop.warned[child.PID] = true
		}
	}
}

// Suspend stops the ranks or lets them go on. It also reaches the programs that have left their rank's group.
func (g *Group) Suspend(on bool) {
	if !on {
		// Those that were stopped are not looked up again: once some run, others change their parent.
		g.mu.Lock()
		process.SignalAll(g.stop.paused, syscall.SIGCONT)
		g.stop.paused = nil
		g.mu.Unlock()
		g.signalRanks(syscall.SIGCONT)
		return
	}
	g.signalRanks(syscall.SIGSTOP)
	others := g.orphans()
	for _, child := range g.Running() {
		others = append(others, child.Descendants()...)
	}
	// A debugger would later halt at each of our signals to a program that it holds anyway.
	others = slices.DeleteFunc(others, process.HeldByTracer)
	process.SignalAll(others, syscall.SIGSTOP)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stop.paused = append(g.stop.paused, others...)
}

// Stop ends the ranks. It may come again, with another signal or a shorter grace.
func (g *Group) Stop(how link.Stop) {
	if how.Echoed && how.Grace != link.Unbounded {
		how.Grace += g.Timing.Echo
	}
	first := g.limitGrace(how.Grace)
	switch {
	case how.Signal == syscall.SIGKILL:
		g.kill()
	case how.Signal == 0:
	case how.Echoed:
		g.forwarder.Pass(how.Signal, signals.FromLauncher)
	default:
		g.forwarder.PassNow(how.Signal, signals.FromLauncher)
	}
	if first {
		g.Suspend(false) // a stopped rank cannot act on its signal
	}
}

// Stopped is closed once the ranks have been told to end.
func (g *Group) Stopped() <-chan struct{} { return g.stopped }

// Stopping reports whether they have.
func (g *Group) Stopping() bool {
	select {
	case <-g.stopped:
		return true
	default:
		return false
	}
}

func (g *Group) limitGrace(grace time.Duration) (first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if first = g.stop.toldAt.IsZero(); first {
		g.stop.toldAt = time.Now()
		close(g.stopped)
	}
	if first || time.Now().Add(grace).Before(g.stop.killAt) {
		g.setGrace(grace)
	}
	return first
}

func (g *Group) setGrace(grace time.Duration) {
	if g.stop.cancelKill != nil {
		g.stop.cancelKill()
	}
	g.stop.killAt, g.stop.cancelKill = time.Now().Add(grace), awake.AfterFunc(grace, g.endGrace)
}

// endGrace draws the grace out when the scheduler is ending the job. The ranks then count on its time
// for a checkpoint, even if the launcher goes down with the job's script.
func (g *Group) endGrace() {
	cancelled := g.Cancelled()
	g.mu.Lock()
	left := g.Timing.TermGrace - time.Since(g.stop.toldAt)
	if cancelled = cancelled && left > 0; cancelled {
		g.setGrace(left)
	}
	g.mu.Unlock()
	if !cancelled {
		g.kill()
	}
}

// Cancelled reports whether the scheduler was seen to send SIGTERM.
func (g *Group) Cancelled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stop.cancelled || g.forwarder.SchedulerSent(syscall.SIGTERM)
}

func (g *Group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stop.killed {
		return
	}
	g.stop.killed = true
	for _, child := range g.running {
		child.Release()
	}
	time.AfterFunc(KillWait, func() {
		for id := range g.Running() {
			g.report(Exit{ID: id, Status: process.Status{Signal: syscall.SIGKILL}})
		}
	})
}

func (g *Group) killed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stop.killed
}
