package plan

import (
	"errors"
	"slices"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/schedulers"
	"mpishim/schedulers/scheduler"
)

// planDirect hands the ranks to the scheduler's own launcher. entry is the supervisor's command.
func (f *Foreign) planDirect(entry []string) (err error) {
	offered := scheduler.Entry{Argv: entry, ShapesOutput: foreign.ShapesOutput(f.plan.Request.Output)}
	if f.Handover, err = schedulers.Direct(f.sys, f.plan, offered); err != nil || f.Handover.Bare {
		return err
	}
	f.assign(f.Handover.Assignments)
	for _, set := range f.plan.Env {
		f.Handover.Env = f.Handover.Env.With(set.Name + "=" + set.Value)
	}
	f.Instructions = foreign.NewInstructions(f.plan, f.timing)
	f.stayInStep()
	f.dropUnknowns()
	if first := 0; f.Handover.AllWords {
		for i, program := range f.plan.World.Programs {
			f.Instructions.Programs[i].FirstWord, f.Instructions.Programs[i].Words = first, len(program.Argv)
			first += len(program.Argv)
		}
	}
	variables := schedulers.Named(f.plan.Allocation.Scheduler).Traits().Variables
	// The step is the ranks' own, so its variables are true.
	f.inherit(slices.Concat(variables.Step, variables.Shared), false)
	f.Instructions.RankVariables, f.Instructions.Unset = variables.Withheld, f.Handover.Unset
	f.Instructions.SignalsRanks, f.Instructions.StepVariables = f.Handover.SignalsRanks, f.Handover.StepVariables
	return f.sendInstructions()
}

// dropUnknowns keeps from the ranks what the plan only made up.
func (f *Foreign) dropUnknowns() {
	if f.Handover.CountUnknown {
		f.Instructions.SlotOf, f.Instructions.HostOf = nil, nil
	}
	if f.plan.Allocation.Unnamed {
		f.Instructions.HostOf = nil
		for i := range f.Instructions.Slots {
			f.Instructions.Slots[i].LocalSize = 0
		}
	}
}

// stayInStep holds the ranks to the CPUs of the launcher's step, since their own gets all of the job's.
func (f *Foreign) stayInStep() {
	f.Instructions.KeepCPUs = f.plan.Allocation.InStep && len(f.Instructions.Topologies) == 1
	for i, slot := range f.Instructions.Slots {
		if f.Instructions.KeepCPUs && len(slot.CPUs) == 0 {
			f.Instructions.Slots[i].CPUs = f.Instructions.Topologies[0].Usable()
		}
	}
}

// inherit tells the ranks what to take of our environment. The other launcher has the last word on the
// variables in theirs. Unless all is set it passes on the rest, but for what its scheduler withholds.
func (f *Foreign) inherit(theirs job.Names, all bool) {
	alloc := f.plan.Allocation
	sys := f.sys
	if f.plan.Request.Action != job.ActionLaunch {
		sys.Run = func(job.Command) ([]byte, error) { return nil, errors.ErrUnsupported } // a dry run starts no step
	}
	inheritance := schedulers.Inheritance(sys, alloc, schedulers.RankEnv(alloc, f.sys.Env))
	inheritance.Fixed = slices.DeleteFunc(inheritance.Fixed, theirs.Match)
	if !all {
		inheritance.Env = inheritance.Env.Only(slices.Concat(inheritance.Fixed, schedulers.Named(alloc.Scheduler).Traits().Variables.Withheld))
	}
	f.Instructions.Inheritance = inheritance
}

func (f *Foreign) sendInstructions() error {
	f.Instructions.RankVariable, f.Instructions.HostVariable = f.Handover.RankVariable, f.Handover.HostVariable
	carriers, err := f.Instructions.Encode()
	f.Handover.Env = f.Handover.Env.With(carriers...)
	return err
}
