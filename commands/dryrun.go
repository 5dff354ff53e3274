package commands

import (
	"fmt"
	"strings"

	"mpishim/job"
)

func planText(plan *job.Plan) string {
	var text strings.Builder
	row := func(label, value string) { _, _ = fmt.Fprintf(&text, "%-10s %s\n", label, value) }
	row("Scheduler", strings.TrimSpace(string(plan.Allocation.Scheduler)+" "+plan.Allocation.JobID))
	row("Bootstrap", plan.Bootstrap)
	row("Mode", withReason(string(plan.Mode), plan.ModeReason))
	row("Dialect", string(plan.World.Dialect))
	row("MPI", describeFlavor(plan.World.Flavor))
	for _, program := range plan.Request.Programs {
		row("Program", withReason(shellWords(append(program.Env.With(), program.Argv...)), "in "+program.Dir))
	}
	if len(plan.Command.Argv) > 0 {
		row("Command", shellWords(plan.Command.Argv))
	}
	for _, set := range plan.Env {
		row("Sets", withReason(shellWords([]string{set.Name + "=" + set.Value}), set.Rule+": "+set.Reason))
	}
	for _, warning := range plan.Warnings {
		row("Warning", warning)
	}
	text.WriteString("\n")
	drawMap(&text, plan)
	return text.String()
}

func describeFlavor(f job.Flavor) string {
	return withReason(strings.TrimSpace(string(f.Name)+" "+f.Version), f.Library)
}
