package plan

import (
	"maps"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/schedulers"
)

// planTask serves a scheduler that has started one of us for each rank, so each becomes its rank.
func (f *Foreign) planTask() error {
	plan, task := f.plan, f.plan.Allocation.Task
	if err := checkTaskLayout(plan); err != nil {
		return err
	}
	var err error
	if f.Handover, err = schedulers.Named(plan.Allocation.Scheduler).Join(f.sys, plan); err != nil {
		return err
	}
	f.assign(f.Handover.Assignments)
	layout := plan.Request.Layout
	if layout.Policy.BindTo != "" && layout.Policy.BindTo != job.Unbound || layout.Policy.CPUsPerRank > 0 || layout.Hydra.IsSet() || layout.PinChosen() {
		f.Handover.Warnings = append(f.Handover.Warnings,
			"the binding options are ignored: the scheduler started these ranks, and its own binding holds")
	}
	plan.World.RankMap = plan.World.Unbound()
	f.Instructions = foreign.NewInstructions(plan, f.timing)
	f.Instructions.RankVariable, f.Instructions.Alone, f.Instructions.Timeout = f.Handover.RankVariable, true, plan.Request.Timeout
	f.Instructions.SignalsRanks = f.Handover.SignalsRanks
	// The step may deal its tasks to the hosts in another order than the plan.
	f.Instructions.HostOf, f.Instructions.SlotOf, f.Instructions.Slots = nil, make([]int32, task.Size), []foreign.Slot{{LocalRank: task.LocalRank, LocalSize: task.LocalSize}}
	if task.Size > 0 {
		f.Instructions.Slots[0].Program = plan.World.Program(task.Rank)
	}
	return nil
}

// checkTaskLayout refuses a command line that asks for other ranks than those that were started.
func checkTaskLayout(plan *job.Plan) error {
	const remedy = "run mpirun by itself, or give each task a job of its own with --shim-scheduler none"
	task, ranks := plan.Allocation.Task, plan.World.Size()
	switch {
	case task.Size == 0 && ranks > 1:
		return job.Usagef("%s started this mpirun as a rank, so it cannot start %d more; %s", task.Starter, ranks, remedy)
	case task.Size == 0:
		return nil
	case ranks != task.Size:
		return job.Usagef("%s started %d tasks, each an mpirun that becomes one rank, but the command line asks for %d ranks; "+
			"drop the count, %s", task.Starter, task.Size, ranks, remedy)
	case !maps.Equal(job.SlotsByHost(plan.World.Shares()), job.SlotsByHost(plan.Allocation.Shares)):
		return job.Usagef("%s has placed the ranks already, and not as the command line asks; drop the options that place them, %s", task.Starter, remedy)
	}
	return nil
}
