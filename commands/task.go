package commands

import (
	"maps"
	"time"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/schedulers"
)

// firstTaskLead lets the first task print a refusal before the exit of another ends the step.
const firstTaskLead = 500 * time.Millisecond

// planTask serves a scheduler that has started one of us for each rank, so each becomes its rank.
func (l *foreignLaunch) planTask() error {
	plan, task := l.plan, l.plan.Allocation.Task
	if err := checkTaskLayout(plan); err != nil {
		return err
	}
	var err error
	if l.handover, err = schedulers.Named(plan.Allocation.Scheduler).Join(l.sys, plan); err != nil {
		return err
	}
	l.assign(l.handover.Assignments)
	layout := plan.Request.Layout
	if layout.Policy.BindTo != "" && layout.Policy.BindTo != job.Unbound || layout.Policy.CPUsPerRank > 0 || layout.Hydra.IsSet() || layout.Pin.Chosen {
		l.handover.Warnings = append(l.handover.Warnings,
			"the binding options are ignored: the scheduler started these ranks, and its own binding holds")
	}
	plan.World.RankMap = plan.World.Unbound()
	l.instructions = foreign.NewInstructions(plan, l.timing)
	l.instructions.RankVariable, l.instructions.Alone, l.instructions.Timeout = l.handover.RankVariable, true, plan.Request.Timeout
	// The step may deal its tasks to the hosts in another order than the plan.
	l.instructions.HostOf, l.instructions.SlotOf, l.instructions.Slots = nil, make([]int32, task.Size), []foreign.Slot{{LocalRank: task.LocalRank, LocalSize: task.LocalSize}}
	if task.Size > 0 {
		l.instructions.Slots[0].Program = plan.World.Program(task.Rank)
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

func (l *foreignLaunch) runTask() int {
	l.instructions.SignalsRanks = l.handover.SignalsRanks
	return l.keep(l.instructions, l.plan.World.Programs[l.instructions.Slots[0].Program].Argv)
}

// saidOnce leaves a refusal, at which every task arrives, for the first task to print.
func saidOnce(task *job.Task, refusal error) error {
	if refusal == nil || task.Rank == 0 {
		return refusal
	}
	time.Sleep(firstTaskLead)
	return exitStatus(job.StatusOf(refusal))
}
