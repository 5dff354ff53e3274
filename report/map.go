package report

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/job"
)

// The map stays about one screen long, whatever the job's size.
const (
	mapGroups    = 6
	mapHostRows  = 4
	mapRankRows  = 16
	mapCoreMarks = 64
	mapListWidth = 72
)

// drawMap shows the hosts, cores and ranks of a plan. Hosts that are laid out alike are drawn once.
func drawMap(w io.Writer, plan *job.Plan) {
	world := &plan.World
	ranksOn := world.RanksByHost()
	groups := groupHosts(world, ranksOn)
	var text strings.Builder
	fmt.Fprintf(&text, "%s on %s\n", countOf(world.Size(), "rank"), countOf(len(slices.Concat(groups...)), "host"))
	for _, hosts := range groups[:min(len(groups), mapGroups)] {
		drawGroup(&text, plan, hosts, ranksOn)
	}
	if len(groups) > mapGroups {
		fmt.Fprintf(&text, "\n%s: other layouts, which --dry-run=json lists\n", foldedNames(world, slices.Concat(groups[mapGroups:]...)))
	}
	for line := range strings.Lines(text.String()) {
		_, _ = io.WriteString(w, strings.TrimRight(line, " \n")+"\n")
	}
}

// groupHosts gathers the hosts whose ranks run the same programs on the same CPUs, in the order of their first ranks.
func groupHosts(world *job.World, ranksOn []intset.Set) (groups [][]int) {
	type likeness struct {
		// Hosts that are bound alike share one list of bindings.
		bindings *job.Binding
		programs string
	}
	known := map[likeness]int{}
	var programs []byte
	for _, host := range world.UsedHosts() {
		programs = programs[:0]
		for _, rank := range ranksOn[host] {
			programs = binary.AppendVarint(programs, int64(world.Program(rank)))
		}
		key := likeness{&world.Bindings(host)[0], string(programs)}
		group, seen := known[key]
		if !seen {
			group, known[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[group] = append(groups[group], host)
	}
	return groups
}

func drawGroup(w io.Writer, plan *job.Plan, hosts []int, ranksOn []intset.Set) {
	world, first := &plan.World, hosts[0]
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	heading := countOf(len(ranksOn[first]), "rank")
	if len(hosts) > 1 {
		heading += " each, as on " + world.Host(first).Name
	}
	_, _ = fmt.Fprintf(table, "\n%s: %s\n", foldedNames(world, hosts), heading)
	drawRows(table, ranksOn[first], mapRankRows, func(number int) string {
		rank := world.Rank(number)
		cpus := "not bound"
		if len(rank.CPUs) > 0 {
			cpus = "CPUs " + clipped(rank.CPUs.String())
		}
		command := strings.Join(append(slices.Clone(rank.Env), world.Programs[rank.Program].Argv[0]), " ")
		return fmt.Sprintf("rank %d\t%s\t%s\t%s", number, drawCores(plan.Facts[first].Topology, rank.CPUs), cpus, command)
	})
	_ = table.Flush()
	drawRows(table, hosts[1:], mapHostRows, func(host int) string {
		return world.Host(host).Name + " has " + clipped(ranksOn[host].String())
	})
	_ = table.Flush()
}

// drawRows leaves out the middle of a long list.
func drawRows(w io.Writer, items []int, most int, row func(item int) string) {
	for i, item := range items {
		switch {
		case len(items) <= most || i < most-2 || i == len(items)-1:
			_, _ = fmt.Fprintf(w, "  %s\n", row(item))
		case i == most-2:
			_, _ = fmt.Fprintf(w, "  (%d more)%s\n", len(items)-most+1, strings.Repeat("\t", strings.Count(row(item), "\t")))
		}
	}
}

// drawCores has brackets for each socket and a mark for each core, or for each few of a large host:
// "#" where the rank is bound, and "-" for a rank that may run anywhere.
func drawCores(topology job.Topology, bound intset.Set) string {
	cores := len(slices.CompactFunc(slices.Clone(topology.CPUs), func(a, b job.CPU) bool { return a.Core == b.Core }))
	perMark := (cores + mapCoreMarks - 1) / mapCoreMarks
	var marks []byte
	inSocket := 0
	for i, cpu := range topology.CPUs {
		if i == 0 || cpu.Package != topology.CPUs[i-1].Package {
			marks, inSocket = append(marks, "]["...), 0
		}
		if inSocket == 0 || cpu.Core != topology.CPUs[i-1].Core {
			if inSocket%perMark == 0 {
				marks = append(marks, '.')
			}
			inSocket++
		}
		if len(bound) == 0 {
			marks[len(marks)-1] = '-'
		} else if bound.Has(cpu.ID) {
			marks[len(marks)-1] = '#'
		}
	}
	return strings.TrimPrefix(string(marks), "]") + "]"
}

func foldedNames(world *job.World, hosts []int) string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = world.Host(host).Name
	}
	return clipped(hostlist.Fold(names))
}

// clipped cuts a long list at a comma.
func clipped(list string) string {
	if len(list) <= mapListWidth {
		return list
	}
	return list[:strings.LastIndexByte(list[:mapListWidth], ',')+1] + "..."
}
