package pmi

import (
	"fmt"
	"strconv"

	"mpishim/job"
)

const (
	mappingKey = "PMI_process_mapping"
	// maxMapping leaves room for the rest of a reply in the 1024-byte line that clients read.
	maxMapping = MaxValue - 64
)

// mappingKeys returns the keys that tell a library which ranks share a host. With none, it compares
// its ranks' host names, which is as right but slow in a large job.
func mappingKeys(world *job.World) map[string]string {
	nodes := nodeNumbers(world.Ranks)
	whole := vector(nodes)
	switch flavor := world.Flavor; {
	case len(whole) <= maxMapping:
		return map[string]string{mappingKey: whole}
	case !flavor.Linked || len(world.Programs) > 1:
	case flavor.Name == job.FlavorIntel && flavor.Version >= "2021":
		return segments(whole)
	case flavor.Name == job.FlavorMPICH || flavor.Name == job.FlavorMVAPICH:
		// These repeat a vector until the ranks run out. Intel MPI does not, and would be misled.
		if period := vector(nodes[:periodOf(nodes)]); len(period) <= maxMapping {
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

// nodeNumbers numbers each rank's host as libraries want it: from 0, with no gaps.
func nodeNumbers(ranks []job.Rank) []int {
	numbers := map[int]int{}
	nodes := make([]int, len(ranks))
	for i, rank := range ranks {
		if _, seen := numbers[rank.Host]; !seen {
			numbers[rank.Host] = len(numbers)
		}
		nodes[i] = numbers[rank.Host]
	}
	return nodes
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

// vector spells nodes as blocks of (first node, node count, ranks each).
func vector(nodes []int) string {
	text := []byte("(vector")
	for len(nodes) > 0 {
		first, each, count := nodes[0], leadingRun(nodes), 0
		for len(nodes) > 0 && nodes[0] == first+count && leadingRun(nodes) == each {
			nodes = nodes[each:]
			count++
		}
		text = fmt.Appendf(text, ",(%d,%d,%d)", first, count, each)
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
