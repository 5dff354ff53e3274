package agent

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/wireup"
	"mpishim/pmi"
	"mpishim/wrapper"
)

const (
	// maxForks is how many ranks start at once. Each fork holds a thread until its exec.
	maxForks = 8
	// filesPerRank counts its two outputs, its lifeline's ends, and its PMI and PMIx sockets.
	filesPerRank = 6
	spareFiles   = 32
)

// A launch is the start of one world's ranks on this host.
type launch struct {
	link.Start
	local    job.IntSet
	programs []job.ProbeProgram
	commands []wrapper.Command
	problems []link.Problem
	null     *os.File
	// inherited fills the descriptors between the standard streams and the PMI socket.
	inherited []uintptr
}

func (a *Agent) startWorld(start link.Start) {
	// A host that joins late is sent the earlier worlds, and may overhear one twice.
	if start.World.ID != a.worlds {
		return
	}
	a.worlds++
	l := &launch{Start: start, local: start.World.RanksOn(a.host)}
	if start.World.Movable {
		l.World = a.avoidOtherJobs(start.World, l.local)
	}
	err := a.prepare(l)
	if l.null != nil {
		defer func() { _ = l.null.Close() }()
	}

	children := make([]*process.Process, len(l.local))
	var forks errgroup.Group
	forks.SetLimit(min(maxForks, 2*runtime.GOMAXPROCS(0)))
	for place, rank := range l.local {
		id := job.RankID{World: l.World.ID, Rank: rank}
		forks.Go(func() error {
			problem := l.problems[l.World.Rank(rank).Program]
			if err != nil {
				problem = link.Problem{Status: job.StatusLaunch, Text: err.Error()}
			}
			if problem.Status == 0 {
				children[place], problem = a.startRank(l, id, place)
			}
			if problem.Status != 0 {
				a.send(link.Exit{ID: id, Problem: problem})
			} else {
				go a.await(id, children[place])
			}
			return nil
		})
	}
	_ = forks.Wait()
	for place, child := range children {
		if child != nil {
			a.running[job.RankID{World: l.World.ID, Rank: l.local[place]}] = child
		}
	}
}

func (a *Agent) openWireup() {
	a.input = newInput(a.send)
	a.wireup = wireup.New(wireup.Config{
		Host: a.host, Facts: a.facts, Env: a.System.Env, Log: a.Log,
		Send:    func(m *pmi.Up) { a.send(m) },
		Abort:   func(id job.RankID, code int, text string) { a.send(link.Abort{ID: id, Code: code, Text: text}) },
		Warn:    func(id job.RankID, text string) { a.send(link.Warning{ID: id, Text: text}) },
		Waiting: func(world int) { a.send(link.Waiting(world)) },
		Print: func(id job.RankID, text string) {
			a.send(link.Output{ID: id, Stream: job.Stderr, Data: []byte(text), Last: true})
		},
	})
}

func (a *Agent) prepare(l *launch) error {
	if a.wireup == nil {
		a.openWireup()
		a.beginWatch()
	}
	var ofHost job.Env
	if len(l.local) > 0 {
		ofHost = a.setup.TaskVariables.OfHost(l.World.HostOf(l.local[0]).Name, l.local)
	}
	for _, program := range l.World.Programs {
		found, problem := resolve(a.System, program, a.inherited(program))
		found.Env = found.Env.Without(job.Names{"MPISHIM_RANK", "MPISHIM_SIZE", "MPISHIM_LOCAL_RANK", "MPISHIM_LOCAL_SIZE"}).With(a.sweeper.Mark()).With(ofHost...)
		if problem.Status == 0 && (l.World.ID > 0 || IsWrapper(a.System, found.Path)) {
			a.startMinders()
		}
		l.programs, l.problems = append(l.programs, found), append(l.problems, problem)
		l.commands = append(l.commands, wrapper.Read(a.System, found))
	}
	if a.stopping() {
		return errors.New("the job is ending")
	}
	err := process.ReserveFiles((len(a.running)+len(l.local))*filesPerRank + spareFiles)
	if err != nil {
		return fmt.Errorf("for %d ranks on this host, %w", len(l.local), err)
	}
	for descriptor := syscall.Stderr + 1; descriptor < wireup.Descriptor; descriptor++ {
		l.inherited = append(l.inherited, process.Inherited(descriptor))
	}
	if l.null, err = os.Open(os.DevNull); err != nil {
		return err
	}
	return a.wireup.AddWorld(l.World)
}

// avoidOtherJobs returns the world with this host's ranks moved off CPUs that the user's other jobs hold.
func (a *Agent) avoidOtherJobs(world *job.World, local job.IntSet) *job.World {
	planned := make([]job.IntSet, len(local))
	for place, rank := range local {
		planned[place] = world.Rank(rank).CPUs
	}
	if len(slices.Concat(planned...)) == 0 {
		return world
	}
	settled := a.claims.Settle(a.facts.Topology.Usable(), planned, func(taken job.IntSet) []job.IntSet {
		return a.Shift(a.facts.Topology, planned, taken)
	})
	return world.Rebound(a.host, settled)
}

func (a *Agent) startRank(l *launch, id job.RankID, place int) (*process.Process, link.Problem) {
	rank := l.World.Rank(id.Rank)
	program := l.programs[rank.Program]
	env := program.Env
	if own := slices.Concat(a.setup.TaskVariables.OfRank(id.Rank, place), rank.Env); len(own) > 0 {
		env = env.With(own...)
	}
	env, socket, err := a.wireup.Attach(id, slices.Concat(env, job.Env{
		"MPISHIM_RANK=" + strconv.Itoa(id.Rank), "MPISHIM_SIZE=" + strconv.Itoa(l.World.Size()),
		"MPISHIM_LOCAL_RANK=" + strconv.Itoa(place), "MPISHIM_LOCAL_SIZE=" + strconv.Itoa(len(l.local)),
	}))
	if err != nil {
		return nil, startProblem(a.System, program.Argv[0], program.Path, err)
	}
	if socket != nil {
		defer func() { _ = socket.Close() }()
	}
	streams, err := openStreams(l, id)
	if err != nil {
		return nil, startProblem(a.System, program.Argv[0], program.Path, err)
	}
	argv, env := l.commands[rank.Program].Carry(env, l.World.Programs[rank.Program].Env, nil)
	spec := process.Spec{
		Path: program.Path, Argv: argv, Env: env, Dir: program.Dir,
		Files: streams.theirs, Console: streams.console, CPUs: rank.CPUs, Memory: rank.Memory,
	}
	if socket != nil {
		spec.Files = slices.Concat(spec.Files, l.inherited, []uintptr{socket.Fd()})
		a.sweeper.Note(socket.Fd())
	}
	a.sweeper.Note(streams.theirs[syscall.Stdout], streams.theirs[syscall.Stderr])
	var child *process.Process
	problem := Execute(a.System, spec, func(spec process.Spec) (err error) {
		child, err = a.Processes.Start(spec)
		return err
	})
	if streams.handOver(problem.Status == 0); problem.Status != 0 {
		return nil, problem
	}
	a.Log.Note("started a rank", "world", id.World, "rank", id.Rank, "pid", child.PID)
	if l.Report {
		a.send(link.Started{ID: id, PID: child.PID, CPUs: rank.CPUs})
	}
	a.serveStreams(streams, id, child.PID)
	return child, link.Problem{}
}
