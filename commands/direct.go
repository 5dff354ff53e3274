package commands

import (
	"errors"
	"io"
	"path"
	"slices"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/schedulers"
	"mpishim/schedulers/alps"
	"mpishim/schedulers/slurm"
)

// planDirect hands the ranks to the scheduler's own launcher. entry is the keeper's command.
func (l *foreignLaunch) planDirect(entry []string) error {
	switch l.plan.Allocation.Scheduler {
	case job.SchedulerSlurm:
		return l.planSrun(entry)
	case job.SchedulerALPS:
		return l.planAprun(entry)
	default:
		return job.Usagef("direct mode needs a job of Slurm or ALPS, but the scheduler here is %s; "+
			"run inside such a job, or use --shim-mode native", l.plan.Allocation.Scheduler)
	}
}

// planSrun gives every task the words of all programs, since srun has one command line for a step.
func (l *foreignLaunch) planSrun(entry []string) (err error) {
	task := slices.Clone(entry)
	for _, program := range l.plan.World.Programs {
		task = append(task, program.Argv...)
	}
	if l.handover, err = slurm.Direct(l.sys, l.plan, task); err != nil {
		return err
	}
	l.assign(l.handover.Assignments)
	for _, set := range l.plan.Env {
		l.handover.Env = l.handover.Env.With(set.Name + "=" + set.Value)
	}
	l.brief = foreign.NewBrief(l.plan)
	l.stayInStep()
	first := 0
	for i, program := range l.plan.World.Programs {
		l.brief.Programs[i].FirstWord, l.brief.Programs[i].Words = first, len(program.Argv)
		first += len(program.Argv)
	}
	l.brief.SignalsRanks = slurm.SignalsRanks(l.sys)
	variables := schedulers.Variables(l.plan.Allocation)
	// The step is the ranks' own, so its variables are true.
	l.inherit(slices.Concat(variables.Step, variables.Shared), false)
	l.brief.RankVariables = variables.Withheld
	// From the distribution Intel MPI would work out a layout of its own.
	l.brief.Unset = job.Names{"SLURM_DISTRIBUTION", "SLURM_EXTERNAL_LAUNCHER"}
	return l.sendBrief()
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
		inheritance.Env = inheritance.Env.Only(slices.Concat(inheritance.Fixed, schedulers.Variables(alloc).Withheld))
	}
	l.brief.Inheritance = inheritance
}

func (l *foreignLaunch) sendBrief() error {
	l.brief.RankVariable, l.brief.HostVariable = l.handover.RankVariable, l.handover.HostVariable
	carriers, err := l.brief.Encode()
	l.handover.Env = l.handover.Env.With(carriers...)
	return err
}

func (l *foreignLaunch) planAprun(entry []string) (err error) {
	for i := range l.plan.World.Ranks {
		l.plan.World.Ranks[i].CPUs, l.plan.World.Ranks[i].Memory = nil, job.MemoryPolicy{} // aprun binds
	}
	if !l.needsKeeper() {
		entry = nil
	}
	if l.handover, err = alps.Direct(l.sys, l.plan, entry); err != nil || entry == nil {
		return err
	}
	l.brief = foreign.NewBrief(l.plan)
	if alps.TakesWholeJob(l.plan) {
		l.brief.SeatOf, l.brief.HostOf = nil, nil
	}
	if l.plan.Allocation.Unnamed {
		l.brief.HostOf = nil
		for i := range l.brief.Seats {
			l.brief.Seats[i].LocalSize = 0
		}
	}
	return l.sendBrief()
}

// needsKeeper reports whether aprun alone would lose part of the plan. It is better off alone: it then
// copies the program to compute nodes, which may mount neither its folder nor ours.
func (l *foreignLaunch) needsKeeper() bool {
	request, programs := l.plan.Request, l.plan.World.Programs
	differs := func(p job.Program) bool {
		return p.Dir != programs[0].Dir || !slices.Equal(p.Env, programs[0].Env) || len(p.Unset)+len(p.Path) > 0 || l.isScript(p)
	}
	return foreign.ShapesOutput(request.Output) || request.ReportBindings || request.PrintExitCodes || !request.Stdin.Has(0) ||
		slices.ContainsFunc(programs, differs) ||
		slices.ContainsFunc(l.plan.World.Ranks, func(rank job.Rank) bool { return len(rank.Env) > 0 })
}

// isScript finds the programs that read their rank from variables, which aprun cannot set for each.
func (l *foreignLaunch) isScript(program job.Program) bool {
	if slices.Contains([]string{"sh", "bash", "csh", "tcsh", "ksh", "zsh", "env", "printenv"}, path.Base(program.Argv[0])) {
		return true
	}
	there := l.sys
	there.Dir = program.Dir
	found, err := there.LookPath(program.Argv[0])
	if err != nil {
		return false
	}
	file, err := there.FS.Open(there.FSName(found))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}
