package pmi

import (
	"fmt"

	"mpishim/job"
)

// maxMapping leaves room for the rest of a reply in the 1024-byte line that MPICH 3 reads.
const maxMapping = MaxValue - 64

// processMapping returns PMI_process_mapping, or "" when it would not fit. Libraries then work the
// layout out from their host names.
func processMapping(ranks []job.Rank) string {
	// Libraries want nodes numbered from 0 with no gaps.
	numbers := map[int]int{}
	nodes := make([]int, len(ranks))
	for i, rank := range ranks {
		if _, seen := numbers[rank.Host]; !seen {
			numbers[rank.Host] = len(numbers)
		}
		nodes[i] = numbers[rank.Host]
	}
	// Clients repeat the vector until the ranks run out, so one period is enough. The whole is tried
	// too, since a block such as (0,1,4) is the form that every client knows best.
	whole, period := vector(nodes), vector(nodes[:periodOf(nodes)])
	if whole == "" || period != "" && len(period) < len(whole) && len(numbers) > 1 {
		return period
	}
	return whole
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

// vector spells nodes as blocks of (first node, node count, ranks each), or returns "" when too long.
func vector(nodes []int) string {
	text := []byte("(vector")
	for len(nodes) > 0 {
		first, each, count := nodes[0], leadingRun(nodes), 0
		for len(nodes) > 0 && nodes[0] == first+count && leadingRun(nodes) == each {
			nodes = nodes[each:]
			count++
		}
		if text = fmt.Appendf(text, ",(%d,%d,%d)", first, count, each); len(text) >= maxMapping {
			return ""
		}
	}
	return string(text) + ")"
}

func leadingRun(nodes []int) int {
	length := 1
	for length < len(nodes) && nodes[length] == nodes[0] {
		length++
	}
	return length
}
