package commands

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"mpishim/job"
)

// The JSON form of a plan. Scripts and hooks depend on these names: add to them, and change none.
type (
	jsonPlan struct {
		Scheduler  job.Scheduler    `json:"scheduler"`
		Bootstrap  string           `json:"bootstrap"`
		Mode       job.Mode         `json:"mode"`
		ModeReason string           `json:"mode_reason"`
		Dialect    job.Dialect      `json:"dialect"`
		Flavor     jsonFlavor       `json:"flavor"`
		Command    []string         `json:"command"`
		Env        []jsonAssignment `json:"env"`
		Warnings   []string         `json:"warnings"`
		Ranks      []jsonRank       `json:"ranks"`
	}
	jsonFlavor struct {
		Name    job.FlavorName `json:"name"`
		Version string         `json:"version"`
		Library string         `json:"library,omitempty"`
	}
	jsonAssignment struct {
		Name   string `json:"name"`
		Value  string `json:"value"`
		Rule   string `json:"rule"`
		Reason string `json:"reason"`
	}
	jsonRank struct {
		Rank  int      `json:"rank"`
		Host  string   `json:"host"`
		CPUs  string   `json:"cpus"`
		Bound bool     `json:"bound"`
		Argv  []string `json:"argv"`
		Dir   string   `json:"dir"`
		Env   []string `json:"env,omitempty"`
	}
)

func planJSON(plan *job.Plan) []byte {
	world := &plan.World
	out := jsonPlan{
		Scheduler: plan.Allocation.Scheduler, Bootstrap: plan.Bootstrap, Mode: plan.Mode, ModeReason: plan.ModeReason,
		Dialect: world.Dialect, Flavor: jsonFlavor{world.Flavor.Name, world.Flavor.Version, world.Flavor.Library},
		// Scripts get empty lists, never null.
		Command: append([]string{}, plan.Command.Argv...), Warnings: append([]string{}, plan.Warnings...), Env: []jsonAssignment{},
	}
	for _, set := range plan.Env {
		out.Env = append(out.Env, jsonAssignment(set))
	}
	allCPUs := map[*job.Facts]string{}
	for number, rank := range world.Ranks {
		facts, program := plan.Facts[rank.Host], world.Programs[rank.Program]
		if allCPUs[facts] == "" {
			allCPUs[facts] = facts.Topology.Usable().String()
		}
		out.Ranks = append(out.Ranks, jsonRank{
			Rank: number, Host: world.Hosts[rank.Host].Name, CPUs: cmp.Or(rank.CPUs.String(), allCPUs[facts]), Bound: len(rank.CPUs) > 0,
			Argv: program.Argv, Dir: program.Dir, Env: plan.Request.Programs[rank.Program].Env.With(rank.Env...),
		})
	}
	return indentedJSON(out)
}

func indentedJSON(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // our types hold only text and numbers
	return text.Bytes()
}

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

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (" + reason + ")"
}

func describeFlavor(f job.Flavor) string {
	return withReason(strings.TrimSpace(string(f.Name)+" "+f.Version), f.Library)
}

// shellWords spells argv for a person to read or paste.
func shellWords(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; word == "" || strings.ContainsAny(word, " \t\n\"'\\$`&|;<>()[]{}*?!#~") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
