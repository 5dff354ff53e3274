package report

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/shell"
	"mpishim/job"
	"mpishim/report/planjson"
)

const maxProgramRows = 100

// DryRun prints a plan in the form that its request asks for.
func (c *Console) DryRun(plan *job.Plan) error {
	if plan.Request.Action != job.ActionDryRunJSON {
		return c.Print(planText(plan))
	}
	if err := planjson.Write(c.Stdout, plan); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

func planText(plan *job.Plan) string {
	var text strings.Builder
	row := func(label, value string) { _, _ = fmt.Fprintf(&text, "%-10s %s\n", label, value) }
	laidOut := plan.World.Size() > 0 // unless the command line is handed over untouched
	if laidOut {
		row("Scheduler", strings.TrimSpace(string(plan.Allocation.Scheduler)+" "+plan.Allocation.JobID))
		row("Bootstrap", plan.Bootstrap)
	}
	row("Mode", withReason(string(plan.Mode), plan.ModeReason))
	row("Dialect", string(plan.World.Dialect))
	row("MPI", describeFlavor(plan.World.Flavor, plan.FlavorGuessed))
	programs := plan.Request.Programs
	for _, program := range programs[:min(len(programs), maxProgramRows)] {
		row("Program", withReason(shell.Words(slices.Concat(program.Env, program.Argv)), "in "+program.Dir))
	}
	if len(programs) > maxProgramRows {
		row("Program", fmt.Sprintf("(%d more, which --dry-run=json lists)", len(programs)-maxProgramRows))
	}
	if len(plan.Command.Argv) > 0 {
		row("Command", shell.Words(plan.Command.Argv))
	}
	for _, set := range plan.Env {
		row("Sets", withReason(shell.Words([]string{set.Name + "=" + set.Value}), set.Rule+": "+set.Reason))
	}
	for _, effect := range plan.Effects {
		label, text := describeEffect(effect)
		row(label, withReason(text, effect.Rule+": "+effect.Reason))
	}
	for _, warning := range plan.Warnings {
		row("Warning", warning)
	}
	if laidOut {
		text.WriteString("\n")
		drawMap(&text, plan)
	}
	return text.String()
}

func describeEffect(effect job.Effect) (label, text string) {
	value := shell.Words([]string{effect.Value})
	switch effect.Kind {
	case job.EffectUnset:
		return "Unsets", effect.Name
	case job.EffectPrepend:
		return "Prepends", value + " to " + effect.Name
	case job.EffectAppend:
		return "Appends", value + " to " + effect.Name
	default:
		return "Default", string(effect.Kind) + " " + value
	}
}

func describeFlavor(f job.Flavor, guessed bool) string {
	text := withReason(strings.TrimSpace(string(f.Name)+" "+f.Version), f.Library)
	if guessed {
		text += "; a guess from the loaded module, since the program does not show its MPI (--shim-flavor names it)"
	}
	return text
}
