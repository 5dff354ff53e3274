// Package planjson writes a plan as JSON, for --dry-run=json and for a site's hook. Scripts depend on
// its names: add to them, and change none.
package planjson

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"strconv"

	"mpishim/job"
)

// A Flavor is an MPI library, in plans and in reports.
type Flavor struct {
	Name    job.FlavorName `json:"name"`
	Version string         `json:"version"`
	Library string         `json:"library,omitempty"`
}

// FlavorOf gives a library's JSON form.
func FlavorOf(f job.Flavor) Flavor { return Flavor{f.Name, f.Version, f.Library} }

type assignment struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

type effect struct {
	Kind   job.EffectKind `json:"kind"`
	Name   string         `json:"name"`
	Value  string         `json:"value"`
	Rule   string         `json:"rule"`
	Reason string         `json:"reason"`
}

// Marshal returns what Write writes.
func Marshal(plan *job.Plan) []byte {
	var text bytes.Buffer
	_ = Write(&text, plan) // a buffer takes all
	return text.Bytes()
}

// Write writes a plan, one rank after another.
func Write(w io.Writer, plan *job.Plan) error {
	env := []assignment{} // scripts get empty lists, never null
	for _, set := range plan.Env {
		env = append(env, assignment(set))
	}
	effects := []effect{}
	for _, done := range plan.Effects {
		effects = append(effects, effect(done))
	}
	out := bufio.NewWriterSize(w, 64<<10)
	stream(out, []member{
		encode(1, "scheduler", plan.Allocation.Scheduler),
		encode(1, "bootstrap", plan.Bootstrap),
		encode(1, "mode", plan.Mode),
		encode(1, "mode_reason", plan.ModeReason),
		encode(1, "dialect", plan.World.Dialect),
		encode(1, "flavor", FlavorOf(plan.World.Flavor)),
		encode(1, "flavor_guessed", plan.FlavorGuessed),
		encode(1, "command", append([]string{}, plan.Command.Argv...)),
		encode(1, "env", env),
		encode(1, "effects", effects),
		encode(1, "warnings", append([]string{}, plan.Warnings...)),
	}, "ranks", ranks(plan))
	return out.Flush()
}

// ranks encodes only once what ranks in the same place on equal hosts have in common.
func ranks(plan *job.Plan) iter.Seq[[]member] {
	type place struct {
		facts   *job.Facts
		binding *job.Binding
		program int
	}
	return func(yield func([]member) bool) {
		world := &plan.World
		hosts, placed, known := make([]member, world.HostCount()), make([]int, world.HostCount()), map[place][]member{}
		var object []member
		var number member
		for index, rank := range world.All() {
			if hosts[rank.Host] == nil {
				hosts[rank.Host] = encode(3, "host", world.Host(rank.Host).Name)
			}
			key := place{plan.Facts[rank.Host], &world.Bindings(rank.Host)[placed[rank.Host]], rank.Program}
			if placed[rank.Host]++; known[key] == nil {
				known[key] = details(plan, rank)
			}
			number = strconv.AppendInt(append(number[:0], `"rank": `...), int64(index), 10)
			if object = append(append(object[:0], number, hosts[rank.Host]), known[key]...); !yield(object) {
				return
			}
		}
	}
}

func details(plan *job.Plan, rank job.Rank) []member {
	program, cpus := plan.World.Programs[rank.Program], rank.CPUs
	if len(cpus) == 0 {
		cpus = plan.Facts[rank.Host].Topology.Usable()
	}
	members := []member{
		encode(3, "cpus", cpus.String()), encode(3, "bound", len(rank.CPUs) > 0), encode(3, "argv", program.Argv), encode(3, "dir", program.Dir),
	}
	if env := plan.Request.Programs[rank.Program].Env.With(rank.Env...); len(env) > 0 {
		members = append(members, encode(3, "env", env))
	}
	return members
}
