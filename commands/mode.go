package commands

import (
	"slices"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/launcher/link"
)

// A foreignLaunch is a plan that our agents do not run: direct mode, vendor mode, or our part as one
// task of a scheduler's step.
type foreignLaunch struct {
	*app
	plan         *job.Plan
	timing       link.Timing
	instructions *foreign.Instructions
	handover     job.Handover
}

// planForeign completes a plan with its command and with what that command adds to its variables and
// warnings. It starts and writes nothing.
func (a *app) planForeign(plan *job.Plan, timing link.Timing) (*foreignLaunch, error) {
	if plan.Request.Output.XMLRoot != "" {
		return nil, job.Usagef("XML output needs native mode, with mpirun started by itself; drop --xml")
	}
	plan.Request.Output = foreign.OutputForSupervisors(plan.Request.Output)
	launch := &foreignLaunch{app: a, plan: plan, timing: timing}
	var err error
	switch {
	case plan.Allocation.Task != nil:
		err = saidOnce(plan.Allocation.Task, launch.planTask())
	case plan.Mode == job.ModeDirect:
		err = launch.planDirect([]string{a.self, rankEntry})
	default:
		err = launch.planVendor()
	}
	if err != nil {
		return nil, err
	}
	plan.Warnings = append(plan.Warnings, launch.handover.Warnings...)
	if plan.Request.StackTraces {
		plan.Warnings = append(plan.Warnings, "stack traces are taken only in native mode")
	}
	plan.Command = launch.handover.Command
	return launch, nil
}

// assign adds variables to the plan as a rule would.
func (l *foreignLaunch) assign(assignments []job.Assignment) {
	l.plan.Env = append(l.plan.Env, assignments...)
	l.plan.World.Programs = slices.Clone(l.plan.World.Programs)
	for _, set := range assignments {
		for i, program := range l.plan.World.Programs {
			l.plan.World.Programs[i].Env = program.Env.With(set.Name + "=" + set.Value)
		}
	}
}

// start runs the plan to its end.
func (l *foreignLaunch) start() (job.Outcome, error) {
	if l.plan.Allocation.Task != nil {
		return job.Outcome{Status: l.runTask()}, nil
	}
	run := foreign.Job{Handover: l.handover, World: &l.plan.World, Request: l.plan.Request, Timing: l.timing, Signals: l.signals()}
	return run.Run(l.processes)
}
