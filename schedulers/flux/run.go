package flux

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const rankVariable = "FLUX_TASK_RANK"

// Direct spells a plan as one flux run command, which takes whole hosts.
func (Scheduler) Direct(sys machine.System, plan *job.Plan, entry scheduler.Entry) (job.Handover, error) {
	program, err := scheduler.FindTool(sys, "flux", job.Reach{})
	if err != nil {
		return job.Handover{}, err
	}
	runs, order := plan.World.Shares(), plan.Allocation.Hosts()
	hosts, perHost := job.Allocation{Shares: runs}.Hosts(), job.PerHost(runs)
	used := job.SlotsByHost(runs)
	order = slices.DeleteFunc(order, func(host string) bool { return used[host] == 0 })
	switch {
	case plan.Allocation.InStep:
		return job.Handover{}, job.Usagef("a task of flux run cannot start a job on its own cores; run mpirun by itself, in flux batch or flux alloc")
	case perHost*len(hosts) != plan.World.Size() || !slices.Equal(hosts, order):
		return job.Handover{}, job.Usagef("flux run fills hosts in the instance's order, with equally many ranks each; use such a layout, or --shim-mode native")
	case needsPMIx(plan):
		return job.Handover{}, job.Usagef("%v needs PMIx, which Flux itself does not serve; use --shim-mode native", plan.World.Flavor)
	}
	argv := []string{
		program, "run", "--nodes=" + strconv.Itoa(len(hosts)), "--tasks-per-node=" + strconv.Itoa(perHost),
		"--requires=host:" + hostlist.Fold(hosts), "-o", "cpu-affinity=off", "-o", "exit-timeout=none",
	}
	if plan.World.Flavor.Name == job.FlavorCray {
		argv = append(argv, "-o", "pmi=cray-pals")
	}
	return job.Handover{
		Command:      job.Command{Argv: slices.Concat(argv, entry.Before(plan.World.Programs...)), Env: sys.Env},
		RankVariable: rankVariable, AllWords: true, StepVariables: []string{"FLUX_JOB_ID"},
		SignalStep: func(id string, signal syscall.Signal) job.Command {
			return job.Command{Argv: []string{program, "job", "kill", "--signal=" + strconv.Itoa(int(signal)), id}, Env: sys.Env}
		},
	}, nil
}

// needsPMIx holds for a library that Flux's PMI-1 cannot serve. Open MPI 4 has a component for it.
func needsPMIx(plan *job.Plan) bool {
	flavor := plan.World.Flavor
	return flavor.Linked && slices.Equal(scheduler.LinkageOf(plan).Protocols, []job.Protocol{job.ProtocolPMIx}) &&
		(flavor.Name != job.FlavorOpenMPI || flavor.Version >= "5")
}

// Join checks that the plan's library can form one world from the tasks of the job that we are in.
func (Scheduler) Join(sys machine.System, plan *job.Plan) (handover job.Handover, err error) {
	handover.RankVariable = rankVariable
	served := sys.Env.Has("PMIX_NAMESPACE") || sys.Env.Has("PALS_APINFO") || sys.Env.Has("PMI_FD") && !needsPMIx(plan)
	if plan.World.Flavor.Linked && !served {
		err = fmt.Errorf("%v cannot join the %d tasks of this job, which does not serve its kind of PMI; "+
			"choose another with flux run -o pmi=, or run mpirun by itself in flux batch", plan.World.Flavor, plan.Allocation.Task.Size)
	}
	return handover, err
}
