package slurm

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// Present reports whether the environment shows a Slurm job, whole or not.
func (Scheduler) Present(sys machine.System) bool {
	vars := variables{env: sys.Env}
	return vars.id() != "" || sys.Env.Get(vars.nodeList()) != ""
}

// Allocation reads the job's hosts and slots. It runs no command.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	vars := variables{env: sys.Env}
	alloc := job.Allocation{JobID: vars.id(), Ordered: true, Managed: true, OwnName: sys.Env.Get("SLURMD_NODENAME")}
	if alloc.JobID == "" {
		return alloc, scheduler.NotSet("SLURM_JOB_ID")
	}
	parts, err := components(sys.Env)
	if err != nil {
		return alloc, err
	}
	where := locate(sys)
	switch {
	case where == inTask:
		return taskAllocation(vars, alloc)
	case where == inLoneTask:
		return loneTaskAllocation(vars, alloc)
	case where == inShell && len(parts) == 1:
		return shellAllocation(vars, alloc)
	}
	for i, part := range parts {
		if err := part.addTo(&alloc, where); err != nil {
			return alloc, err
		}
		cpus, err := part.optionalCount("SLURM_CPUS_PER_TASK")
		if err != nil {
			return alloc, err
		}
		// One figure serves all hosts, so it must fit the leanest component.
		if i == 0 || cpus < alloc.CPUsPerRank {
			alloc.CPUsPerRank = cpus
		}
	}
	return alloc, nil
}

// components returns the variables of each component of a heterogeneous job, or of the plain job.
func components(env job.Env) ([]variables, error) {
	plain := variables{env: env}
	size, err := plain.optionalCount("SLURM_HET_SIZE")
	// A plain job submitted from a heterogeneous one inherits that job's components.
	leader := env.Get("SLURM_JOB_ID_HET_GROUP_0")
	if err != nil || size < 2 || leader != "" && !plain.isComponent(plain.id()) {
		return []variables{plain}, err
	}
	var parts []variables
	for group := range size {
		part := variables{env: env, suffix: fmt.Sprintf("_HET_GROUP_%d", group)}
		if env.Get(part.nodeList()) == "" {
			return nil, fmt.Errorf("SLURM_HET_SIZE is %d, but %w", size, scheduler.NotSet(part.nodeList()))
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// addTo adds one component's slots and default rank count to alloc.
func (v variables) addTo(alloc *job.Allocation, where place) error {
	shares, err := v.shares(v.nodeList(), v.name("SLURM_TASKS_PER_NODE"))
	if err != nil {
		return err
	}
	if err := v.checkHostCount(len(shares)); err != nil {
		return err
	}
	tasksName := v.name("SLURM_NTASKS", "SLURM_NPROCS")
	tasks, err := v.optionalCount("SLURM_NTASKS", "SLURM_NPROCS")
	if err != nil {
		return err
	}
	// sbatch and salloc overwrite the task count only when they were given one.
	switch slots := total(shares); {
	case tasks == 0, where == staleStep && v.env.Get(tasksName) == v.env.Get("SLURM_STEP_NUM_TASKS"):
		tasks = slots
	case tasks > slots:
		alloc.Warnings = append(alloc.Warnings, fmt.Sprintf(
			"ignoring %s=%d, probably left by the job that submitted this one: %s has %d slots",
			tasksName, tasks, v.name("SLURM_TASKS_PER_NODE"), slots))
		tasks = slots
	}
	alloc.Shares = append(alloc.Shares, shares...)
	alloc.Ranks += tasks
	return nil
}

func (v variables) checkHostCount(hosts int) error {
	count, err := v.optionalCount("SLURM_JOB_NUM_NODES")
	if err == nil && count != 0 && count != hosts {
		return fmt.Errorf("%s is %d, but %s=%s names %d hosts",
			v.name("SLURM_JOB_NUM_NODES"), count, v.nodeList(), v.env.Get(v.nodeList()), hosts)
	}
	return err
}

// loneTaskAllocation keeps a launcher that is the only task of a step inside that step, with a slot for
// each of its CPUs. Scripts run many such steps side by side, each on its own part of the job.
func loneTaskAllocation(vars variables, alloc job.Allocation) (job.Allocation, error) {
	var err error
	if alloc.Shares, err = vars.stepShares(); err != nil {
		return alloc, err
	}
	cpus, err := vars.optionalCount("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK")
	if err != nil {
		return alloc, err
	}
	alloc.Shares[0].Slots, alloc.Ranks, alloc.InStep = max(1, cpus), 1, true
	alloc.CPUsPerRank, err = vars.optionalCount("SLURM_CPUS_PER_TASK")
	return alloc, err
}

// shellAllocation serves the shell of srun --pty, where srun has overwritten the job's task counts.
// A step that spans the job tells them; a smaller one leaves only the job's CPUs to go by.
func shellAllocation(vars variables, alloc job.Allocation) (job.Allocation, error) {
	var err error
	if alloc.CPUsPerRank, err = vars.optionalCount("SLURM_CPUS_PER_TASK"); err != nil {
		return alloc, err
	}
	step, err := vars.stepShares()
	if err != nil {
		return alloc, err
	}
	hosts, err := vars.hosts(vars.nodeList())
	if err != nil {
		return alloc, err
	}
	if len(step) == len(hosts) && total(step) > 1 {
		alloc.Shares = step
		return alloc, nil
	}
	if alloc.Shares, err = vars.shares(vars.nodeList(), "SLURM_JOB_CPUS_PER_NODE"); err != nil {
		return alloc, err
	}
	for i, share := range alloc.Shares {
		alloc.Shares[i].Slots = max(1, share.Slots/max(1, alloc.CPUsPerRank))
	}
	return alloc, nil
}

func taskAllocation(vars variables, alloc job.Allocation) (job.Allocation, error) {
	var err error
	if alloc.Shares, err = vars.stepShares(); err != nil {
		return alloc, err
	}
	task := job.Task{Starter: "srun", Size: total(alloc.Shares)}
	if size, _ := vars.optionalCount("SLURM_STEP_NUM_TASKS"); size != task.Size {
		return alloc, fmt.Errorf("SLURM_STEP_NUM_TASKS is %d, but SLURM_STEP_TASKS_PER_NODE has %d tasks", size, task.Size)
	}
	if task.Rank, err = vars.index("SLURM_PROCID", task.Size); err != nil {
		return alloc, err
	}
	if task.LocalRank, err = vars.index("SLURM_LOCALID", task.Size); err != nil {
		return alloc, err
	}
	here := func(share job.Share) bool { return strings.EqualFold(share.Host, vars.env.Get("SLURMD_NODENAME")) }
	if i := slices.IndexFunc(alloc.Shares, here); i >= 0 {
		task.LocalSize = alloc.Shares[i].Slots
	}
	alloc.Ranks, alloc.Task = task.Size, &task
	return alloc, nil
}

func total(shares []job.Share) int {
	sum := 0
	for _, share := range shares {
		sum += share.Slots
	}
	return sum
}
