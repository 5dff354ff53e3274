package pmi

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"mpishim/mpi"
)

const (
	mappingKey = "PMI_process_mapping"
	// maxMapping leaves room for the rest of a reply in the 1024-byte line that clients read.
	maxMapping = MaxValue - 64
)

// mappingKeys returns the keys that tell a library which ranks share a host. With none, it compares
// its ranks' host names, which is as right but slow in a large job.
func mappingKeys(world *World) map[string]string {
	if whole := vector(world.runs(world.Size()), maxMapping); whole != "" {
		return map[string]string{mappingKey: whole}
	}
	switch form := mpi.TraitsOf(world.Flavor).LongMapping; {
	case !world.Flavor.Linked || len(world.Programs) > 1:
	case form == mpi.SegmentedMapping:
		return segments(vector(world.runs(world.Size()), math.MaxInt))
	case form == mpi.RepeatedMapping:
		if period := vector(world.runs(world.period()), maxMapping); period != "" {
			return map[string]string{mappingKey: period}
		}
	}
	return map[string]string{}
}

// segments cuts a mapping into pieces, as Intel's launcher does.
func segments(whole string) map[string]string {
	count := (len(whole) + maxMapping - 1) / maxMapping
	keys := map[string]string{mappingKey: "segments=" + strconv.Itoa(count), mappingKey + "_segsize": strconv.Itoa(maxMapping)}
	for i := range count {
		keys[fmt.Sprintf("%s-seg-%d/%d", mappingKey, i+1, count)] = whole[i*maxMapping : min((i+1)*maxMapping, len(whole))]
	}
	return keys
}

// runs yields the node and the length of each run of ranks that share a host, up to so many ranks.
// Nodes are numbered as libraries want it: from 0, with no gaps.
func (w *World) runs(ranks int) iter.Seq2[int, int] {
	return func(yield func(node, count int) bool) {
		nodes := make([]int, slices.Max(w.UsedHosts)+1)
		for node, host := range w.UsedHosts {
			nodes[host] = node
		}
		left := ranks
		for host, count := range w.HostRuns() {
			if left <= 0 || !yield(nodes[host], min(count, left)) {
				return
			}
			left -= count
		}
	}
}

// period returns the number of ranks after which the layout repeats.
func (w *World) period() int {
	if deals := w.Cycles; len(deals) == 1 {
		return deals[0].Hosts * deals[0].Each
	}
	hosts := make([]int, w.Size())
	for rank := range hosts {
		hosts[rank] = w.HostIndex(rank)
	}
	return periodOf(hosts)
}

// periodOf returns the length of the shortest prefix whose repetition gives nodes.
func periodOf(nodes []int) int {
	border := make([]int, len(nodes)+1) // the Knuth-Morris-Pratt table, by prefix length
	for i := 1; i < len(nodes); i++ {
		k := border[i]
		for k > 0 && nodes[i] != nodes[k] {
			k = border[k]
		}
		if nodes[i] == nodes[k] {
			k++
		}
		border[i+1] = k
	}
	return len(nodes) - border[len(nodes)]
}

// vector spells runs as blocks of (first node, node count, ranks each), or gives up at a length.
func vector(runs iter.Seq2[int, int], limit int) string {
	text := []byte("(vector")
	var first, nodes, each int
	for node, count := range runs {
		if nodes > 0 && (node != first+nodes || count != each) {
			if text, nodes = fmt.Appendf(text, ",(%d,%d,%d)", first, nodes, each), 0; len(text) > limit {
				return ""
			}
		}
		if nodes++; nodes == 1 {
			first, each = node, count
		}
	}
	if text = fmt.Appendf(text, ",(%d,%d,%d))", first, nodes, each); len(text) > limit {
		return ""
	}
	return string(text)
}
