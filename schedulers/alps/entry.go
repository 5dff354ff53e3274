package alps

import (
	"io"
	"path"
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
)

// needsEntry reports whether aprun alone would lose part of the plan. It is better off alone: it then
// copies the program to compute nodes, which may mount neither its folder nor ours.
func needsEntry(sys machine.System, plan *job.Plan) bool {
	request, programs := plan.Request, plan.World.Programs
	differs := func(p job.Program) bool {
		return p.Dir != programs[0].Dir || !slices.Equal(p.Env, programs[0].Env) || len(p.Unset)+len(p.PerRank)+len(p.Path) > 0 || isScript(sys, p)
	}
	return request.ReportBindings || request.PrintExitCodes || len(request.Tools) > 0 || !request.Stdin.Has(0) ||
		slices.ContainsFunc(programs, differs) ||
		plan.World.AnyBinding(func(b job.Binding) bool { return len(b.Env) > 0 })
}

// isScript finds the programs that read their rank from variables, which aprun cannot set for each.
func isScript(sys machine.System, program job.Program) bool {
	if slices.Contains([]string{"sh", "bash", "csh", "tcsh", "ksh", "zsh", "env", "printenv"}, path.Base(program.Argv[0])) {
		return true
	}
	there := sys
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
