package commands

import (
	"errors"
	"slices"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/schedulers"
	"mpishim/schedulers/scheduler"
)

// planDirect hands the ranks to the scheduler's own launcher. entry is the supervisor's command.
func (l *foreignLaunch) planDirect(entry []string) (err error) {
	offered := scheduler.Entry{Argv: entry, ShapesOutput: foreign.ShapesOutput(l.plan.Request.Output)}
	if l.handover, err = schedulers.Direct(l.sys, l.plan, offered); err != nil || l.handover.Bare {
		return err
	}
	l.assign(l.handover.Assignments)
	for _, set := range l.plan.Env {
		l.handover.Env = l.handover.Env.With(set.Name + "=" + set.Value)
	}
	l.instructions = foreign.NewInstructions(l.plan, l.timing)
	l.stayInStep()
	l.dropUnknowns()
	if first := 0; l.handover.AllWords {
		for i, program := range l.plan.World.Programs {
			l.instructions.Programs[i].FirstWord, l.instructions.Programs[i].Words = first, len(program.Argv)
			first += len(program.Argv)
		}
	}
	variables := schedulers.Named(l.plan.Allocation.Scheduler).Traits().Variables
	// The step is the ranks' own, so its variables are true.
	l.inherit(slices.Concat(variables.Step, variables.Shared), false)
	l.instructions.RankVariables, l.instructions.Unset = variables.Withheld, l.handover.Unset
	l.instructions.SignalsRanks, l.instructions.StepVariables = l.handover.SignalsRanks, l.handover.StepVariables
	return l.sendInstructions()
}

// dropUnknowns keeps from the ranks what the plan only made up.
func (l *foreignLaunch) dropUnknowns() {
	if l.handover.CountUnknown {
		l.instructions.SlotOf, l.instructions.HostOf = nil, nil
	}
	if l.plan.Allocation.Unnamed {
		l.instructions.HostOf = nil
		for i := range l.instructions.Slots {
			l.instructions.Slots[i].LocalSize = 0
		}
	}
}

// stayInStep holds the ranks to the CPUs of the launcher's step, since their own gets all of the job's.
func (l *foreignLaunch) stayInStep() {
	l.instructions.KeepCPUs = l.plan.Allocation.InStep && len(l.instructions.Topologies) == 1
	for i, seat := range l.instructions.Slots {
		if l.instructions.KeepCPUs && len(seat.CPUs) == 0 {
			l.instructions.Slots[i].CPUs = l.instructions.Topologies[0].Usable()
		}
	}
}

// inherit tells the ranks what to take of our environment. The other launcher has the last word on the
// variables in theirs. Unless all is set it passes on the rest, but for what its scheduler withholds.
func (l *foreignLaunch) inherit(theirs job.Names, all bool) {
	alloc := l.plan.Allocation
	sys := l.sys
	if l.plan.Request.Action != job.ActionLaunch {
		sys.Run = func(job.Command) ([]byte, error) { return nil, errors.ErrUnsupported } // a dry run starts no step
	}
	inheritance := schedulers.Inheritance(sys, alloc, schedulers.RankEnv(alloc, l.sys.Env))
	inheritance.Fixed = slices.DeleteFunc(inheritance.Fixed, theirs.Match)
	if !all {
		inheritance.Env = inheritance.Env.Only(slices.Concat(inheritance.Fixed, schedulers.Named(alloc.Scheduler).Traits().Variables.Withheld))
	}
	l.instructions.Inheritance = inheritance
}

func (l *foreignLaunch) sendInstructions() error {
	l.instructions.RankVariable, l.instructions.HostVariable = l.handover.RankVariable, l.handover.HostVariable
	carriers, err := l.instructions.Encode()
	l.handover.Env = l.handover.Env.With(carriers...)
	return err
}
