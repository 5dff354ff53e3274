package pmi_test

import (
	"slices"
	"testing"

	"mpishim/job"
)

// FuzzProcessMapping shows that a library reads the true layout from the mapping, or is told none.
func FuzzProcessMapping(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 2}, uint16(7), false)
	f.Add([]byte{3, 1, 1, 0, 2, 2, 2}, uint16(900), true)
	f.Fuzz(func(t *testing.T, pattern []byte, size uint16, toIntel bool) {
		if len(pattern) == 0 {
			return
		}
		var layout, order, want []int
		for rank := range int(size%2000) + 1 {
			host := int(pattern[rank%len(pattern)])
			if !slices.Contains(order, host) {
				order = append(order, host)
			}
			layout, want = append(layout, host), append(want, slices.Index(order, host))
		}
		flavor := map[bool]job.Flavor{false: mpich, true: intel}[toIntel]
		if got := readMapping(t, flavor, layout); !slices.Equal(got, want) && (got != nil || toIntel) {
			t.Fatalf("nodes %v, want %v", got, want)
		}
	})
}
