package agent

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
	"mpishim/launcher/wireup"
	"mpishim/mpi"
	"mpishim/pmi"
	"mpishim/survey"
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
	local intset.Set
	// These hold the programs that have ranks here, by their index.
	programs map[int]job.ProbeProgram
	commands map[int]wrapper.Command
	problems map[int]job.Problem
	// usable lists the job's CPUs on this host.
	usable string
	null   *os.File
	// inherited fills the descriptors between the standard streams and the PMI socket.
	inherited []uintptr
}

func (j *hostJob) startWorld(start link.Start) {
	// A host that joins late is sent the earlier worlds, and may overhear one twice.
	if start.World.ID != j.worlds {
		return
	}
	j.worlds++
	j.failureSignal = mpi.PeerFailureSignal(start.World.Dialect)
	l := &launch{Start: start, local: start.World.RanksOn(j.host)}
	l.programs, l.commands, l.problems = map[int]job.ProbeProgram{}, map[int]wrapper.Command{}, map[int]job.Problem{}
	if start.World.Movable {
		l.World = j.avoidOtherJobs(start.World, l.local)
	}
	j.starting.Lock()
	defer j.starting.Unlock()
	if j.remote && !j.OwnLimits {
		j.Limits.Apply()
	}
	err := j.prepare(l)
	if l.null != nil {
		defer func() { _ = l.null.Close() }()
	}

	var started atomic.Int64
	var forks errgroup.Group
	forks.SetLimit(min(maxForks, 2*runtime.GOMAXPROCS(0)))
	for place, number := range l.local {
		id := job.RankID{World: l.World.ID, Rank: number}
		forks.Go(func() error {
			problem := l.problems[l.World.Program(number)]
			if err != nil {
				problem = job.Problem{Status: job.StatusLaunch, Text: err.Error()}
			}
			if problem.Status == 0 {
				problem = j.startRank(l, id, place)
			}
			if problem.Status == 0 {
				started.Add(1)
			} else {
				j.send(link.Exits{{ID: id, Problem: problem}})
			}
			return nil
		})
	}
	_ = forks.Wait()
	j.running += int(started.Load())
}

func (j *hostJob) openWireup() {
	j.wireup = wireup.New(wireup.Config{
		Host: j.host, Facts: j.facts, Env: j.System.Env, Log: j.Log, Poller: &j.poller,
		Send:       func(m *pmi.Up) { j.send(m) },
		Abort:      func(id job.RankID, code int, text string) { j.send(link.Abort{ID: id, Code: code, Text: text}) },
		Warn:       func(id job.RankID, text string) { j.send(link.Warning{ID: id, Text: text}) },
		PeerFailed: func() { j.inbox.Put(peerFailed{}) },
		Waiting:    func(world int) { j.send(link.Waiting(world)) },
		Print: func(id job.RankID, text string) {
			j.send(link.Output{ID: id, Stream: job.Stderr, Data: []byte(text), Last: true})
		},
	})
}

func (j *hostJob) prepare(l *launch) error {
	if j.wireup == nil {
		j.openWireup()
		j.ranks.Begin()
	}
	var ofHost job.Env
	ownNames := rank.OwnNames()
	l.usable = j.facts.Topology.Usable().String()
	if len(l.local) > 0 {
		ofHost = j.TaskVariables.OfHost(l.World.HostOf(l.local[0]).Name, l.local)
	}
	folder, err := j.preload(l.World)
	if err != nil {
		return err
	}
	for _, number := range l.local {
		index := l.World.Program(number)
		if l.programs[index].Argv != nil {
			continue
		}
		program := inScratch(l.World.Programs[index], folder)
		found, problem := survey.Resolve(j.System, program, j.inherited(program))
		found.Env = found.Env.Without(append(ownNames[:], job.BindingVariable)).With(j.ranks.Mark()).With(ofHost...)
		if problem.Status == 0 && (l.World.ID > 0 || len(l.Tools) > 0 || rank.IsWrapper(j.System, found.Path)) {
			j.ranks.Guard()
		}
		if problem.Status == 0 && problem.Text != "" && l.World.ID > 0 { // The first world's warnings come with the survey.
			j.send(link.Warning{ID: job.RankID{World: l.World.ID, Rank: number}, Text: problem.Text})
		}
		l.programs[index], l.problems[index], l.commands[index] = found, problem, wrapper.Read(j.System, found)
	}
	if j.ranks.Stopping() {
		return errors.New("the job is ending")
	}
	err = process.ReserveFiles((j.running+len(l.local))*filesPerRank + spareFiles)
	if err != nil {
		return fmt.Errorf("for %d ranks on this host, %w", len(l.local), err)
	}
	for descriptor := syscall.Stderr + 1; descriptor < wireup.Descriptor; descriptor++ {
		l.inherited = append(l.inherited, process.Inherited(descriptor))
	}
	if l.null, err = os.Open(os.DevNull); err != nil {
		return err
	}
	return j.wireup.AddWorld(l.World)
}

// avoidOtherJobs returns the world with this host's ranks moved off CPUs that the user's other jobs hold.
func (j *hostJob) avoidOtherJobs(world *job.World, local intset.Set) *job.World {
	planned := make([]intset.Set, len(local))
	for place, number := range local {
		planned[place] = world.Rank(number).CPUs
	}
	if len(slices.Concat(planned...)) == 0 {
		return world
	}
	settled := j.claims.Settle(j.facts.Topology.Usable(), planned, func(taken intset.Set) []intset.Set {
		return j.Shift(j.facts.Topology, planned, taken)
	})
	return world.Rebound(j.host, settled)
}

func (j *hostJob) startRank(l *launch, id job.RankID, place int) job.Problem {
	planned := l.World.Rank(id.Rank)
	program := l.programs[planned.Program]
	env := program.Env
	var filled job.Env
	if asked := &l.World.Programs[planned.Program]; len(asked.PerRank) > 0 {
		filled = asked.Env.ForRank(asked.PerRank, id.Rank, place, l.World.HostOf(id.Rank).Name)
	}
	if own := slices.Concat(filled, j.TaskVariables.OfRank(id.Rank, place), planned.Env); len(own) > 0 {
		env = env.With(own...)
	}
	// Intel's launcher, too, keeps to the CPUs of the rank that starts it.
	if usable := j.facts.Topology.CPUs; len(planned.CPUs) > 0 && len(planned.CPUs) < len(usable) && l.World.Dialect != job.DialectIntel {
		env = append(slices.Clip(env), job.BindingVariable+"="+planned.CPUs.String()+" of "+l.usable)
	}
	where := rank.Place{Rank: id.Rank, Size: l.World.Size(), LocalRank: place, LocalSize: len(l.local)}
	env, socket, err := j.wireup.Attach(id, slices.Concat(env, where.Env(rank.OwnNames())))
	if err != nil {
		return survey.StartProblem(j.System, program.Argv[0], program.Path, err)
	}
	spec := process.Spec{Path: program.Path, Dir: program.Dir, CPUs: planned.CPUs, Memory: planned.Memory, Hold: l.Hold}
	spec.Argv, spec.Env = l.commands[planned.Program].Carry(env, l.World.Programs[planned.Program].Env, nil)
	if l.World.Programs[planned.Program].IndexedName {
		spec.Argv = append([]string{fmt.Sprint(spec.Argv[0], "-", id.Rank)}, spec.Argv[1:]...)
	}
	if mpi.TakesFailureEvents(l.World) {
		spec.Blocked = []syscall.Signal{syscall.SIGPIPE} // or a survivor dies of a write to the dead rank's socket
	}
	spec, problem := rank.UnderTool(j.System, spec, l.Tools, id.Rank, l.local)
	if j.OwnLimits {
		spec = rank.UnderLimits(spec, j.Limits)
	}
	if socket != nil {
		defer func() { _ = socket.Close() }()
		spec.Files = append(slices.Clip(l.inherited), socket.Fd())
		j.ranks.Note(socket.Fd())
	}
	if problem.Status != 0 {
		return problem
	}
	pid, problem := j.ranks.Start(rank.Rank{ID: id, Spec: spec, Streams: l.streamsOf(id)})
	if problem.Status == 0 && l.Report {
		j.send(link.Started{ID: id, PID: pid, Path: program.Path, CPUs: planned.CPUs})
	}
	return problem
}

func (l *launch) streamsOf(id job.RankID) rank.Streams {
	streams := rank.Streams{Null: l.null.Fd(), Screen: l.Screen, Alone: id.World == 0 && l.World.Size() == 1}
	switch {
	case !l.Stdin.Has(id.Rank):
	case l.Screen.Console:
		streams.Stdin = rank.FromConsole
	case l.OwnStdin:
		streams.Stdin = rank.FromOurs
	default:
		streams.Stdin = rank.FromPipe
	}
	if l.Terminal {
		streams.Stdout = rank.ToTerminal
	}
	if l.MergeStderr || streams.Stdin == rank.FromConsole && l.Screen.Stderr {
		streams.Stderr = rank.ToStdout
	}
	return streams
}
