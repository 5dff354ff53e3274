package pmix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/pmi"
)

// locality spells what a bound rank's CPUs belong to. Two ranks share a level when their lists overlap.
func locality(topology job.Topology, bound intset.Set) string {
	levels := [...]string{"SK", "L3", "L2", "L1", "CR", "HT", "NM"}
	var indexes [len(levels)][]int
	for thread, cpu := range topology.CPUs {
		if bound.Has(cpu.ID) {
			for level, index := range [...]int{cpu.Package, cpu.L3, cpu.L2, cpu.L1, cpu.Core, thread, cpu.NUMA} {
				indexes[level] = append(indexes[level], index)
			}
		}
	}
	var fields []string
	for level, name := range levels {
		if set := intset.New(indexes[level]...); len(set) > 0 && set[0] >= 0 {
			fields = append(fields, name+set.String())
		}
	}
	return strings.Join(fields, ":")
}

// packageRanks numbers the bound ranks of each package, by which Open MPI shares out network cards.
func packageRanks(world *pmi.World, topology job.Topology) []int {
	places, taken := make([]int, len(world.Local)), map[int]int{}
	for i, rank := range world.Local {
		bound := rank.CPUs()
		places[i] = -1
		if first := slices.IndexFunc(topology.CPUs, func(cpu job.CPU) bool { return bound.Has(cpu.ID) }); first >= 0 {
			places[i] = taken[topology.CPUs[first].Package]
			taken[topology.CPUs[first].Package]++
		}
	}
	return places
}

// A level is one tier of hwloc's tree.
type level struct {
	name  string
	index func(job.CPU) int
}

// topologyXML returns hwloc 2's XML for the packages, NUMA nodes, cores and threads of a host, or ""
// when they do not nest.
func topologyXML(topology job.Topology) string {
	packages := level{"Package", func(cpu job.CPU) int { return cpu.Package }}
	nodes := level{"Group", func(cpu job.CPU) int { return cpu.Node }}
	cores := level{"Core", func(cpu job.CPU) int { return cpu.Core }}
	levels := []level{packages, nodes, cores, {"PU", func(cpu job.CPU) int { return cpu.ID }}}
	if !nests(topology.CPUs, packages, nodes) {
		levels[0], levels[1] = nodes, packages
	}
	if len(topology.CPUs) == 0 || !nests(topology.CPUs, levels[0], levels[1]) || !nests(topology.CPUs, levels[1], cores) {
		return ""
	}
	// hwloc wants siblings in the order of their first CPUs.
	cpus := slices.SortedFunc(slices.Values(topology.CPUs), func(a, b job.CPU) int { return a.ID - b.ID })
	var xml strings.Builder
	xml.WriteString(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
`)
	fmt.Fprintf(&xml, "<object type=\"Machine\" os_index=\"0\" %s %s>\n", sets("", cpus)+" "+sets("complete_", cpus), sets("allowed_", cpus))
	writeLevel(&xml, cpus, levels)
	xml.WriteString("</object>\n</topology>\n")
	return xml.String()
}

// nests reports whether each object of the inner level lies within one of the outer.
func nests(cpus []job.CPU, outer, inner level) bool {
	parents := map[int]int{}
	for _, cpu := range cpus {
		if parent, seen := parents[inner.index(cpu)]; seen && parent != outer.index(cpu) {
			return false
		}
		parents[inner.index(cpu)] = outer.index(cpu)
	}
	return true
}

func writeLevel(xml *strings.Builder, cpus []job.CPU, levels []level) {
	if len(levels) == 0 {
		return
	}
	this, objects := levels[0], map[int][]job.CPU{}
	for _, cpu := range cpus {
		objects[this.index(cpu)] = append(objects[this.index(cpu)], cpu)
	}
	for _, inside := range slices.SortedFunc(maps.Values(objects), func(a, b []job.CPU) int { return a[0].ID - b[0].ID }) {
		attributes := fmt.Sprintf("os_index=\"%d\" %s %s", this.index(inside[0]), sets("", inside), sets("complete_", inside))
		fmt.Fprintf(xml, "<object type=%q %s>\n", this.name, attributes)
		if this.name == "Group" {
			fmt.Fprintf(xml, "<object type=\"NUMANode\" %s/>\n", attributes)
		}
		writeLevel(xml, inside, levels[1:])
		xml.WriteString("</object>\n")
	}
}

func sets(prefix string, cpus []job.CPU) string {
	ids, nodes := make([]int, len(cpus)), make([]int, len(cpus))
	for i, cpu := range cpus {
		ids[i], nodes[i] = cpu.ID, max(cpu.Node, 0)
	}
	return fmt.Sprintf("%scpuset=%q %snodeset=%q", prefix, bitmap(ids), prefix, bitmap(nodes))
}

// bitmap spells a set as hwloc does: words of 32 bits, the highest first.
func bitmap(numbers []int) string {
	words := make([]uint32, slices.Max(numbers)/32+1)
	for _, number := range numbers {
		words[number/32] |= 1 << (number % 32)
	}
	var items []string
	for _, word := range slices.Backward(words) {
		items = append(items, fmt.Sprintf("0x%08x", word))
	}
	return strings.Join(items, ",")
}
