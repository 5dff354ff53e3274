// Package rank starts and watches ranks: their variables, binding, streams and signals, and what
// they leave running. An agent does so for all of a host's ranks, and under another launcher a
// supervisor does for one.
package rank

import (
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/poll"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
	"mpishim/launcher/stacks"
	"mpishim/launcher/trace"
	"mpishim/survey"
)

// Config is what a Group needs. Its functions are called on any goroutine, and must not wait.
type Config struct {
	System    machine.System
	Processes *process.Table
	Poller    *poll.Loop
	Log       *trace.Log
	// Job tells the jobs of one process apart.
	Job    int
	Timing link.Timing
	// Window is how many bytes of output may be sent before Credit.
	Window int
	// SignalsReachRanks says that a signal which the scheduler sends this process also goes to its ranks.
	SignalsReachRanks bool
	// Send takes link.Output, InputTaken, Warning and Awaited.
	Send   func(body any)
	Exited func(Exit)
	// Scan, unless nil, has the ranks' processes looked over now and then, and is called each time.
	// It reports whether there are files that the clean-up process would have to remove.
	Scan func() (hasFiles bool)
}

// A Group is the ranks of one job in this process. It is safe for concurrent use, and must be closed.
type Group struct {
	Config
	output    *outputs
	input     *input
	cleaner   *process.Cleaner
	memory    process.MemoryWatch
	forwarder signals.Forwarder
	// stopped is closed when the ranks have been told to end.
	stopped chan struct{}

	mu      sync.Mutex
	running map[job.RankID]*process.Process
	stop    stopState
	told    map[link.Reason]bool

	// tying guards the process groups that are tied to our life. It is held while /proc is read.
	tying sync.Mutex
	// exited holds the ranks whose process group may still have members, and others the groups that
	// their descendants have made.
	exited []*process.Process
	others process.Groups
	closed bool
}

// A Rank is a process that is to be started.
type Rank struct {
	ID job.RankID
	// Spec has the descriptors from 3 on in its Files.
	Spec    process.Spec
	Streams Streams
}

// An Exit is how a rank ended.
type Exit struct {
	ID     job.RankID
	Status process.Status
	Usage  job.Usage
	Memory job.MemoryKill
	// Dump is nil unless it may have left a core file.
	Dump *stacks.Dump
}

// NewGroup returns a group with no ranks.
func NewGroup(config Config) *Group {
	g := &Group{
		Config: config, output: newOutputs(config.Poller, config.Window, config.Send), input: newInput(config.Send),
		cleaner: config.Processes.NewCleaner(), stopped: make(chan struct{}),
		running: map[job.RankID]*process.Process{}, told: map[link.Reason]bool{},
	}
	g.forwarder.Echo, g.forwarder.Deliver = config.Timing.Echo, g.signalRanks
	return g
}

// Begin runs before the first rank starts.
func (g *Group) Begin() {
	g.Processes.AdoptOrphans(g.Job)
	g.memory = process.WatchMemory()
	if !g.SignalsReachRanks {
		g.startProbe()
	}
	if g.Scan != nil {
		g.scheduleScan(firstScan, time.Time{})
	}
}

// Mark is the variable that ranks must have, by which their orphans are known.
func (g *Group) Mark() string { return g.cleaner.Mark() }

// Start runs a rank. Unless there is a problem, Exited is called for it.
func (g *Group) Start(r Rank) (pid int, problem job.Problem) {
	streams, err := r.Streams.open()
	if err != nil {
		return 0, survey.StartProblem(g.System, r.Spec.Argv[0], r.Spec.Path, err)
	}
	g.cleaner.Note(streams.ourPipes()...)
	r.Spec.Files, r.Spec.Console = slices.Concat(streams.theirs, r.Spec.Files), r.Streams.Stdin == FromConsole
	var child *process.Process
	began := time.Now()
	problem = Execute(g.System, r.Spec, func(spec process.Spec) (err error) {
		child, err = g.Processes.Start(spec)
		return err
	})
	if streams.handOver(problem.Status == 0); problem.Status != 0 {
		return 0, problem
	}
	g.Log.Note("started a rank", "world", r.ID.World, "rank", r.ID.Rank, "pid", child.PID)
	g.serve(streams, r.ID, child.PID)
	g.enlist(r.ID, child)
	go g.await(r.ID, child, stacks.Dump{PID: child.PID, Program: r.Spec.Path, Dir: r.Spec.Dir, Since: began})
	return child.PID, job.Problem{}
}

// Note adds a socket that only a rank holds, by which its orphans are known too.
func (g *Group) Note(socket uintptr) { g.cleaner.Note(socket) }

// await lets go of a rank's lifeline at once, since each open descriptor makes the forks that are
// still to come dearer.
func (g *Group) await(id job.RankID, child *process.Process, dump stacks.Dump) {
	exit := Exit{ID: id, Status: child.Status(), Usage: child.Usage()}
	if child.GroupEmpty() {
		child.Release()
	} else {
		g.tying.Lock()
		g.exited = append(g.exited, child)
		g.tying.Unlock()
	}
	if !g.Stopping() {
		exit.Memory = g.memory.Judge(exit.Status)
	}
	if exit.Status.DumpedCore {
		exit.Dump = &dump
	} else if signals.DumpsCore(syscall.Signal(exit.Status.Code - job.StatusSignal)) { // as a shell tells of its child
		exit.Dump = &stacks.Dump{Dir: dump.Dir, Since: dump.Since}
	}
	g.report(exit)
}

func (g *Group) report(exit Exit) {
	g.mu.Lock()
	_, isNews := g.running[exit.ID] // or it was given up
	delete(g.running, exit.ID)
	g.mu.Unlock()
	if isNews {
		g.Exited(exit)
	}
}

// Running returns the ranks that have not exited.
func (g *Group) Running() map[job.RankID]*process.Process {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.running)
}

// Feed passes a piece of stdin on to the ranks that read it.
func (g *Group) Feed(piece link.Input) { g.input.feed(piece) }

// Credit lets this much more output be sent.
func (g *Group) Credit(amount int) { g.output.credit(amount) }

// Discard says that nobody reads the output any longer.
func (g *Group) Discard() { g.output.discard() }

// CutOutput closes the ranks' streams, so that their next write fails.
func (g *Group) CutOutput() {
	g.output.discard()
	g.output.drain()
}

// Close sends the last output. What the ranks have left running goes on, unless EndLeftovers came first.
func (g *Group) Close() {
	g.tying.Lock()
	g.closed = true
	for _, child := range g.exited {
		child.Untie()
	}
	g.others.Untie()
	g.tying.Unlock()
	g.forwarder.Close()
	g.input.close()
	g.output.drain()
}

// Dismiss ends the clean-up process, after Close, when the job's files are gone too.
func (g *Group) Dismiss() { g.cleaner.Dismiss() }

func groupOf(pid int) int {
	group, _ := syscall.Getpgid(pid)
	return group
}
