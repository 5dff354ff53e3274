package commands

import (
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
	first := 0
	for i, program := range l.plan.World.Programs {
		l.brief.Programs[i].FirstWord, l.brief.Programs[i].Words = first, len(program.Argv)
		first += len(program.Argv)
	}
	l.brief.SignalsRanks = slurm.SignalsRanks(l.sys)
	l.restoreSlurm()
	return l.sendBrief()
}

// restoreSlurm gives ranks the job's variables that srun was not shown. It hides the step's
// distribution, from which Intel MPI would work out a layout of its own.
func (l *foreignLaunch) restoreSlurm() {
	alloc := l.plan.Allocation
	l.brief.Defaults = slurm.Withheld(schedulers.RankEnv(alloc, l.sys.Env)).Without(schedulers.HostVariables(alloc))
	l.brief.Unset = append(l.brief.Unset, "SLURM_DISTRIBUTION", "SLURM_EXTERNAL_LAUNCHER")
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
