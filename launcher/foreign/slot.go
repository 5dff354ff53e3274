package foreign

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
	"mpishim/mpi"
	"mpishim/survey"
	"mpishim/wrapper"
)

// A Supervisor looks after one rank.
type Supervisor struct {
	Instructions *Instructions
	Sys          machine.System
	// Name begins messages.
	Name string
	// Words is the rest of the supervisor's command line.
	Words []string
	// Topology reads the CPUs that this process may use.
	Topology func() (job.Topology, error)
	// Awaited words what keeps the rank from ending.
	Awaited func(hosts []string, awaited link.Awaited) string
	// BindingReport spells the line of --report-bindings.
	BindingReport func(rank int, topology job.Topology, cpus intset.Set) string

	daemon daemon
	rank   int
	slot   Slot
}

func (s *Supervisor) takeSlot() error {
	text := s.Sys.Env.Get(s.Instructions.RankVariable)
	rank, err := strconv.Atoi(text)
	size := len(s.Instructions.SlotOf)
	if err != nil || rank < 0 || size > 0 && rank >= size {
		return fmt.Errorf("%s is %q, which is no rank of this job", s.Instructions.RankVariable, text)
	}
	if s.rank = rank; size > 0 {
		s.slot = s.Instructions.Slots[s.Instructions.SlotOf[rank]]
	}
	if here := s.Sys.Env.Get(s.Instructions.HostVariable); s.Instructions.HostVariable != "" && here != "" {
		if planned := s.Instructions.Hosts[s.Instructions.HostOf[rank]]; here != planned {
			return fmt.Errorf("the scheduler started it here and not on %s as planned; use --shim-mode native", planned)
		}
	}
	return nil
}

// describe works out how the rank is to be started, but for its streams.
func (s *Supervisor) describe() (process.Spec, error) {
	program := s.Instructions.Programs[s.slot.Program]
	spec := process.Spec{Argv: s.Words, Dir: program.Dir, Env: s.rankEnv(program), CPUs: s.slot.CPUs, Memory: s.slot.Memory}
	if program.Words > 0 && program.FirstWord+program.Words <= len(s.Words) {
		spec.Argv = s.Words[program.FirstWord:][:program.Words]
	}
	if len(spec.Argv) == 0 {
		return spec, errors.New("no program was given")
	}
	if s.slot.LocalSize == 0 && strings.Contains(strings.Join(program.Env.Only(program.PerRank), " "), job.LocalRankPlaceholder) {
		return spec, errors.New("a rule uses " + job.LocalRankPlaceholder + ", which this launcher does not tell its ranks")
	}
	found, problem := survey.Resolve(s.Sys, job.Program{Argv: spec.Argv, Dir: program.Dir, OtherDir: program.OtherDir, Path: program.Path}, spec.Env)
	if problem.Status != 0 {
		return spec, problem.Err()
	}
	if spec.Path = found.Path; found.Dir != spec.Dir {
		spec.Dir, spec.Env = found.Dir, found.Env
	}
	spec.Argv, spec.Env = wrapper.Read(s.Sys, found).Carry(spec.Env, program.Env, s.Instructions.RankVariables)
	if spec, problem = rank.UnderTool(s.Sys, spec, s.Instructions.Tools, s.rank, s.localRanks()); problem.Status != 0 {
		return spec, problem.Err()
	}
	return spec, s.bind(&spec)
}

func (s *Supervisor) rankEnv(program Program) job.Env {
	env := s.inherited().Without(slices.Concat(job.Names{InstructionsPrefix + "*"}, s.Instructions.Unset, program.Unset))
	return env.With(slices.Concat(program.Env, program.Env.ForRank(program.PerRank, s.rank, s.slot.LocalRank, s.hostName()),
		s.taskEnv(), s.slot.Env, s.identity(), job.Env{"PWD=" + program.Dir})...)
}

// hostName is spelt as in the plan, where the layout is ours to know.
func (s *Supervisor) hostName() string {
	if s.rank < len(s.Instructions.HostOf) && int(s.Instructions.HostOf[s.rank]) < len(s.Instructions.Hosts) {
		return s.Instructions.Hosts[s.Instructions.HostOf[s.rank]]
	}
	return s.Sys.Hostname
}

// inherited merges the launcher's environment with this host's.
func (s *Supervisor) inherited() job.Env {
	inheritance, host := s.Instructions.Inheritance, s.Sys.Env
	if !s.Instructions.Forwarded {
		return inheritance.On(host)
	}
	inheritance.Env = host.Without(inheritance.Fixed).With(inheritance.Env...)
	if text, err := os.ReadFile("/proc/" + strconv.Itoa(s.daemon.pid) + "/environ"); err == nil {
		host = job.Env(strings.FieldsFunc(string(text), func(char rune) bool { return char == 0 })).Without(s.Instructions.RankVariables)
	}
	return inheritance.On(host)
}

// taskEnv gives the rank's place in the scheduler's names.
func (s *Supervisor) taskEnv() job.Env {
	names := s.Instructions.TaskVariables
	if len(names.Rank) == 0 {
		return nil
	}
	host := s.Instructions.Hosts[s.Instructions.HostOf[s.rank]]
	return slices.Concat(names.OfHost(host, s.localRanks()), names.OfRank(s.rank, s.slot.LocalRank))
}

// localRanks lists those of this host, where the layout is ours to know.
func (s *Supervisor) localRanks() (ranks intset.Set) {
	for rank, host := range s.Instructions.HostOf {
		if host == s.Instructions.HostOf[s.rank] {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// identity gives the rank's place, in our names and in those of the dialect's launcher.
func (s *Supervisor) identity() job.Env {
	place := rank.Place{Rank: s.rank, Size: len(s.Instructions.SlotOf), LocalRank: s.slot.LocalRank, LocalSize: s.slot.LocalSize}
	return append(place.Env(rank.OwnNames()), place.Env(mpi.PlaceVariables(s.Instructions.Dialect))...)
}

func (s *Supervisor) bind(spec *process.Spec) error {
	if len(spec.CPUs) == 0 && !s.Instructions.ReportBindings {
		return nil
	}
	here, err := s.Topology()
	if err != nil {
		return err
	}
	if !s.Instructions.KeepCPUs {
		spec.CPUs = translate(spec.CPUs, s.Instructions.Topologies[s.slot.Topology], here)
	}
	if s.Instructions.ReportBindings {
		say(s.BindingReport(s.rank, here, spec.CPUs))
	}
	return nil
}

// translate finds the CPUs that stand on this host where the planned ones stood in the plan, which
// may have seen another host or another step. A scheduler hands out different CPUs to each.
func translate(cpus intset.Set, planned, here job.Topology) intset.Set {
	if len(cpus) == 0 || len(here.CPUs) == 0 || slices.Equal(planned.Usable(), here.Usable()) {
		return cpus
	}
	var moved []int
	for place, cpu := range planned.CPUs {
		if cpus.Has(cpu.ID) {
			moved = append(moved, here.CPUs[place%len(here.CPUs)].ID)
		}
	}
	return intset.New(moved...)
}
