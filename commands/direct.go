package commands

import (
	"errors"
	"slices"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/schedulers"
	"mpishim/schedulers/scheduler"
)

// planDirect hands the ranks to the scheduler's own launcher. entry is the keeper's command.
func (l *foreignLaunch) planDirect(entry []string) (err error) {
	offered := scheduler.Entry{Argv: entry, ShapesOutput: foreign.ShapesOutput(l.plan.Request.Output)}
	if l.handover, err = schedulers.Direct(l.sys, l.plan, offered); err != nil || l.handover.Bare {
		return err
	}
	l.assign(l.handover.Assignments)
	for _, set := range l.plan.Env {
		l.handover.Env = l.handover.Env.With(set.Name + "=" + set.Value)
	}
	l.brief = foreign.NewBrief(l.plan, l.timing)
	l.stayInStep()
	l.dropUnknowns()
	if first := 0; l.handover.AllWords {
		for i, program := range l.plan.World.Programs {
			l.brief.Programs[i].FirstWord, l.brief.Programs[i].Words = first, len(program.Argv)
			first += len(program.Argv)
		}
	}
	variables := schedulers.Named(l.plan.Allocation.Scheduler).Traits().Variables
	// The step is the ranks' own, so its variables are true.
	l.inherit(slices.Concat(variables.Step, variables.Shared), false)
	l.brief.RankVariables, l.brief.Unset = variables.Withheld, l.handover.Unset
	l.brief.SignalsRanks, l.brief.StepVariables = l.handover.SignalsRanks, l.handover.StepVariables
	return l.sendBrief()
}

// dropUnknowns keeps from the ranks what the plan only made up.
func (l *foreignLaunch) dropUnknowns() {
	if l.handover.CountUnknown {
		l.brief.SeatOf, l.brief.HostOf = nil, nil
	}
	if l.plan.Allocation.Unnamed {
		l.brief.HostOf = nil
		for i := range l.brief.Seats {
			l.brief.Seats[i].LocalSize = 0
		}
	}
}

// stayInStep holds the ranks to the CPUs of the launcher's step, since their own gets all of the job's.
func (l *foreignLaunch) stayInStep() {
	l.brief.KeepCPUs = l.plan.Allocation.InStep && len(l.brief.Topologies) == 1
	for i, seat := range l.brief.Seats {
		if l.brief.KeepCPUs && len(seat.CPUs) == 0 {
			l.brief.Seats[i].CPUs = l.brief.Topologies[0].Usable()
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
	l.brief.Inheritance = inheritance
}

func (l *foreignLaunch) sendBrief() error {
	l.brief.RankVariable, l.brief.HostVariable = l.handover.RankVariable, l.handover.HostVariable
	carriers, err := l.brief.Encode()
	l.handover.Env = l.handover.Env.With(carriers...)
	return err
}
