package plan

import (
	"cmp"
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// The first arguments with which another launcher starts this binary.
const (
	// RankEntry makes it the supervisor of one rank.
	RankEntry = "--shim-rank"
	// TaskShellEntry makes it a vendor's rsh.
	TaskShellEntry = "--shim-task-shell"
)

// A Foreign is a plan that our agents do not run: direct mode, vendor mode, or our part as one task of a
// scheduler's step.
type Foreign struct {
	Handover job.Handover
	// Instructions is what each rank's supervisor is told.
	Instructions *foreign.Instructions

	sys    machine.System
	self   string
	plan   *job.Plan
	timing link.Timing
}

// HandOver completes the plan with another launcher's command, and with what that adds to its variables and
// warnings. It starts no rank and writes nothing. limits are those for the ranks to inherit.
func (p *Plan) HandOver(limits process.Limits) (*Foreign, error) {
	plan := &p.Plan
	if plan.Request.Output.XMLRoot != "" {
		return nil, job.Usagef("XML output needs native mode, with mpirun started by itself; drop --xml")
	}
	if request := plan.Request; len(request.Preload) > 0 || len(request.Reach.Wrap) > 0 ||
		slices.ContainsFunc(request.Programs, func(p job.Program) bool { return p.InScratch || p.IndexedName }) {
		return nil, job.Usagef("%s needs native mode, with mpirun started by itself", cmp.Or(request.OnlyNative, "an option of another vendor"))
	}
	plan.Request.Output = foreign.OutputForSupervisors(plan.Request.Output)
	f := &Foreign{sys: p.draft.Sys, self: p.draft.Self, plan: plan, timing: p.draft.Timing()}
	var err error
	switch {
	case plan.Allocation.Task != nil:
		err = f.planTask()
	case plan.Mode == job.ModeDirect:
		err = f.planDirect([]string{f.self, RankEntry})
	default:
		err = f.planVendor(limits)
	}
	if err != nil {
		return nil, err
	}
	plan.Warnings = append(plan.Warnings, f.Handover.Warnings...)
	if plan.Request.StackTraces {
		plan.Warnings = append(plan.Warnings, "stack traces are taken only in native mode")
	}
	if plan.Request.ProcessTable != "" || plan.Request.StateAtTimeout {
		plan.Warnings = append(plan.Warnings, "the ranks' process ids and states are known only in native mode")
	}
	plan.Command = f.Handover.Command
	return f, nil
}

// assign adds variables to the plan as a rule would.
func (f *Foreign) assign(assignments []job.Assignment) {
	f.plan.Env = append(f.plan.Env, assignments...)
	f.plan.World.Programs = slices.Clone(f.plan.World.Programs)
	for _, set := range assignments {
		for i, program := range f.plan.World.Programs {
			f.plan.World.Programs[i].Env = program.Env.With(set.Name + "=" + set.Value)
		}
	}
}
