package commands

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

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
		// Ranks comes last, and is written a rank at a time: "rank", "host", and then a jsonSeat's fields.
		Ranks []struct{} `json:"ranks"`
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
	jsonSeat struct {
		CPUs  string   `json:"cpus"`
		Bound bool     `json:"bound"`
		Argv  []string `json:"argv"`
		Dir   string   `json:"dir"`
		Env   []string `json:"env,omitempty"`
	}
)

func planJSON(plan *job.Plan) []byte {
	var text bytes.Buffer
	_ = writePlanJSON(&text, plan) // a buffer takes all
	return text.Bytes()
}

// writePlanJSON never holds the whole text, which for a million ranks has 200 MB.
func writePlanJSON(w io.Writer, plan *job.Plan) error {
	const ending = "null\n}\n"
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(bytes.TrimSuffix(indentedJSON(jsonHead(plan)), []byte(ending)))
	names, seats := make([][]byte, plan.World.HostCount()), seatTexts{plan: plan, known: map[seatKey][]seatText{}}
	for number, rank := range plan.World.All() {
		if names[rank.Host] == nil {
			names[rank.Host] = bytes.TrimSpace(indentedJSON(plan.World.Host(rank.Host).Name))
		}
		text := append(out.AvailableBuffer(), ",\n    {\n      \"rank\": "...)
		if number == 0 {
			text[0] = '['
		}
		text = append(strconv.AppendInt(text, int64(number), 10), ",\n      \"host\": "...)
		if _, err := out.Write(append(append(text, names[rank.Host]...), seats.of(rank)...)); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

func jsonHead(plan *job.Plan) jsonPlan {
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
	return out
}

// seatTexts encodes once what ranks in the same seat of equal hosts have in common.
type seatTexts struct {
	plan  *job.Plan
	known map[seatKey][]seatText
}

// A seatKey is cheap to make, and equal for few different seats.
type seatKey struct {
	facts                   *job.Facts
	program, firstCPU, cpus int
}

type seatText struct {
	rank job.Rank
	text []byte
}

// of returns the rest of a rank's object, from the comma after its host.
func (s seatTexts) of(rank job.Rank) []byte {
	key := seatKey{facts: s.plan.Facts[rank.Host], program: rank.Program, cpus: len(rank.CPUs)}
	if key.cpus > 0 {
		key.firstCPU = rank.CPUs[0]
	}
	for _, seat := range s.known[key] {
		if job.Same(seat.rank.CPUs, rank.CPUs) && slices.Equal(seat.rank.Env, rank.Env) {
			return seat.text
		}
	}
	program := s.plan.World.Programs[rank.Program]
	text := indentedJSON(jsonSeat{
		CPUs: cmp.Or(rank.CPUs.String(), key.facts.Topology.Usable().String()), Bound: key.cpus > 0,
		Argv: program.Argv, Dir: program.Dir, Env: s.plan.Request.Programs[rank.Program].Env.With(rank.Env...),
	})
	text = bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\n    "))
	text[0] = ','
	s.known[key] = append(s.known[key], seatText{rank, text})
	return text
}

func (a *app) printPlanJSON(plan *job.Plan) error {
	if err := writePlanJSON(a.stdout, plan); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}
