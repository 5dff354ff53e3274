package pmi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

// readMapping returns each rank's node as a library of the given flavor works it out, or nil when it
// is told nothing.
func readMapping(t rapid.TB, flavor job.Flavor, layout []int) []int {
	plan := pmitest.World(0, layout...)
	plan.Flavor = flavor
	world := pmi.NewHost(0, pmi.HostOutput{}).AddWorld(plan)
	get := func(key string) string {
		value, _ := world.Value(key)
		if line := "cmd=get_result rc=0 value=" + value + "\n"; len(line) > 1023 {
			t.Fatalf("the reply for %s has %d bytes", key, len(line))
		}
		return value
	}
	text, count := get("PMI_process_mapping"), 0
	if _, err := fmt.Sscanf(text, "segments=%d", &count); err == nil && flavor.Name == job.FlavorIntel {
		text = ""
		for i := range count {
			text += get(fmt.Sprintf("PMI_process_mapping-seg-%d/%d", i+1, count))
		}
	}
	if text == "" {
		return nil
	}
	var nodes []int
	for _, block := range strings.Split(text, ",(")[1:] {
		var first, count, each int
		if _, err := fmt.Sscanf(block, "%d,%d,%d)", &first, &count, &each); err != nil {
			t.Fatalf("block %q of %q: %v", block, text, err)
		}
		for node := range count {
			nodes = append(nodes, slices.Repeat([]int{first + node}, each)...)
		}
	}
	if flavor.Name == job.FlavorMPICH {
		return slices.Repeat(nodes, len(layout)/len(nodes)+1)[:len(layout)]
	}
	return nodes
}

var (
	mpich   = job.Flavor{Name: job.FlavorMPICH, Linked: true}
	intel   = job.Flavor{Name: job.FlavorIntel, Version: "2021.17", Linked: true}
	guessed = job.Flavor{Name: job.FlavorUnknown}
)

func TestTheMappingTellsWhoSharesAHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SliceOfN(rapid.IntRange(0, 5), 1, 12).Draw(t, "pattern")
		size := rapid.IntRange(1, 600).Draw(t, "size")
		layout := slices.Repeat(pattern, size)[:size]
		flavor := rapid.SampledFrom([]job.Flavor{mpich, intel, guessed}).Draw(t, "flavor")
		got := readMapping(t, flavor, layout)
		if got == nil && flavor == guessed && size > 100 {
			return
		}
		var order, want []int
		for _, host := range layout {
			if !slices.Contains(order, host) {
				order = append(order, host)
			}
			want = append(want, slices.Index(order, host))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("nodes %v, want %v", got, want)
		}
	})
}

func TestHugeLayoutsFitOrAreWithheld(t *testing.T) {
	const hosts, size = 1000, 128000
	blocks, roundRobin, uneven := make([]int, size), make([]int, size), []int(nil)
	for rank := range size {
		blocks[rank], roundRobin[rank] = rank/(size/hosts), rank%hosts
	}
	for host := range hosts {
		uneven = append(uneven, slices.Repeat([]int{host}, 1+host*host%7)...)
	}
	for name, c := range map[string]struct {
		flavor job.Flavor
		layout []int
		told   bool
	}{
		"blocks":                  {guessed, blocks, true},
		"round robin for MPICH":   {mpich, roundRobin, true},
		"round robin for Intel":   {intel, roundRobin, true},
		"round robin for a guess": {job.Flavor{Name: job.FlavorMPICH}, roundRobin, false},
		"uneven for Intel":        {intel, uneven, true},
		"uneven for MPICH":        {mpich, uneven, false},
	} {
		if got := readMapping(t, c.flavor, c.layout); (got != nil) != c.told || c.told && !slices.Equal(got, c.layout) {
			t.Errorf("%s: told of %d ranks, or wrongly", name, len(got))
		}
	}
}
