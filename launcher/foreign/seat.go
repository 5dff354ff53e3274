package foreign

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
	"mpishim/wrapper"
)

// A Keeper looks after one rank.
type Keeper struct {
	Brief *Brief
	Sys   job.System
	// Name begins messages.
	Name string
	// Words is the rest of the keeper's command line.
	Words []string
	// Topology reads the CPUs that this process may use.
	Topology func() (job.Topology, error)
	// Awaited words what keeps the rank from ending.
	Awaited func(hosts []string, awaited link.Awaited) string
	// BindingReport spells the line of --report-bindings.
	BindingReport func(rank int, topology job.Topology, cpus job.IntSet) string

	daemon daemon
	rank   int
	seat   Seat
}

func (k *Keeper) takeSeat() error {
	text := k.Sys.Env.Get(k.Brief.RankVariable)
	rank, err := strconv.Atoi(text)
	size := len(k.Brief.SeatOf)
	if err != nil || rank < 0 || size > 0 && rank >= size {
		return fmt.Errorf("%s is %q, which is no rank of this job", k.Brief.RankVariable, text)
	}
	if k.rank = rank; size > 0 {
		k.seat = k.Brief.Seats[k.Brief.SeatOf[rank]]
	}
	if here := k.Sys.Env.Get(k.Brief.HostVariable); k.Brief.HostVariable != "" && here != "" {
		if planned := k.Brief.Hosts[k.Brief.HostOf[rank]]; here != planned {
			return fmt.Errorf("the scheduler started it here and not on %s as planned; use --shim-mode native", planned)
		}
	}
	return nil
}

// describe works out how the rank is to be started, but for its streams.
func (k *Keeper) describe() (process.Spec, error) {
	program := k.Brief.Programs[k.seat.Program]
	spec := process.Spec{Argv: k.Words, Dir: program.Dir, Env: k.rankEnv(program), CPUs: k.seat.CPUs, Memory: k.seat.Memory}
	if program.Words > 0 && program.FirstWord+program.Words <= len(k.Words) {
		spec.Argv = k.Words[program.FirstWord:][:program.Words]
	}
	if len(spec.Argv) == 0 {
		return spec, errors.New("no program was given")
	}
	found, problem := rank.Resolve(k.Sys, job.Program{Argv: spec.Argv, Dir: program.Dir, Path: program.Path}, spec.Env)
	if problem.Status != 0 {
		return spec, faultOf(problem)
	}
	spec.Path = found.Path
	spec.Argv, spec.Env = wrapper.Read(k.Sys, found).Carry(spec.Env, program.Env, k.Brief.RankVariables)
	return spec, k.bind(&spec)
}

func faultOf(problem link.Problem) error {
	if problem.Status == 0 {
		return nil
	}
	return job.Faultf(problem.Status, "%s", problem.Text)
}

func (k *Keeper) rankEnv(program Program) job.Env {
	env := k.inherited().Without(slices.Concat(job.Names{BriefPrefix + "*"}, k.Brief.Unset, program.Unset))
	return env.With(slices.Concat(program.Env, k.taskEnv(), k.seat.Env, k.identity(), job.Env{"PWD=" + program.Dir})...)
}

// inherited merges the launcher's environment with this host's.
func (k *Keeper) inherited() job.Env {
	inheritance, host := k.Brief.Inheritance, k.Sys.Env
	if !k.Brief.Forwarded {
		return inheritance.On(host)
	}
	inheritance.Env = host.Without(inheritance.Fixed).With(inheritance.Env...)
	if text, err := os.ReadFile("/proc/" + strconv.Itoa(k.daemon.pid) + "/environ"); err == nil {
		host = job.Env(strings.FieldsFunc(string(text), func(char rune) bool { return char == 0 })).Without(k.Brief.RankVariables)
	}
	return inheritance.On(host)
}

// taskEnv gives the rank's place in the scheduler's names.
func (k *Keeper) taskEnv() job.Env {
	names := k.Brief.TaskVariables
	if names.Rank == "" {
		return nil
	}
	host := k.Brief.HostOf[k.rank]
	var ranks job.IntSet
	for rank, on := range k.Brief.HostOf {
		if on == host {
			ranks = append(ranks, rank)
		}
	}
	return slices.Concat(names.OfHost(k.Brief.Hosts[host], ranks), names.OfRank(k.rank, k.seat.LocalRank))
}

// identity gives the rank's place, in our names and in those of the dialect's launcher.
func (k *Keeper) identity() job.Env {
	place := rank.Place{Rank: k.rank, Size: len(k.Brief.SeatOf), LocalRank: k.seat.LocalRank, LocalSize: k.seat.LocalSize}
	vendors := rank.PlaceNames{"", "", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"}
	if k.Brief.Dialect.IsOpenMPI() {
		vendors = rank.PlaceNames{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"}
	}
	return append(place.Env(rank.OwnNames()), place.Env(vendors)...)
}

func (k *Keeper) bind(spec *process.Spec) error {
	if len(spec.CPUs) == 0 && !k.Brief.ReportBindings {
		return nil
	}
	here, err := k.Topology()
	if err != nil {
		return err
	}
	if !k.Brief.KeepCPUs {
		spec.CPUs = translate(spec.CPUs, k.Brief.Topologies[k.seat.Topology], here)
	}
	if k.Brief.ReportBindings {
		say(k.BindingReport(k.rank, here, spec.CPUs))
	}
	return nil
}

// translate finds the CPUs that stand on this host where the planned ones stood in the plan, which
// may have seen another host or another step. A scheduler hands out different CPUs to each.
func translate(cpus job.IntSet, planned, here job.Topology) job.IntSet {
	if len(cpus) == 0 || len(here.CPUs) == 0 || slices.Equal(planned.Usable(), here.Usable()) {
		return cpus
	}
	var moved []int
	for place, cpu := range planned.CPUs {
		if cpus.Has(cpu.ID) {
			moved = append(moved, here.CPUs[place%len(here.CPUs)].ID)
		}
	}
	return job.NewIntSet(moved...)
}
