package report

import (
	"cmp"
	"math"
	"slices"

	"mpishim/job"
)

// An outlier is a rank that used far more or less of something than the median rank of its program.
type outlier struct {
	Rank    int     `json:"rank"`
	Host    string  `json:"host"`
	Measure string  `json:"measure"`
	Value   float64 `json:"value"`
	Median  float64 `json:"median"`
}

const (
	outlyingFactor = 1.5
	// maxOutliers is for each measure.
	maxOutliers = 5
)

// A measure is something that ranks use.
type measure struct {
	name, label string
	// noise is a difference too small to matter.
	noise float64
	of    func(job.Usage) float64
	show  func(float64) string
}

var measures = []measure{
	{"cpu_seconds", "CPU time", 0.2, func(u job.Usage) float64 { return seconds(u.User + u.System) }, showSeconds},
	{"peak_bytes", "peak memory", 16 << 20, func(u job.Usage) float64 { return float64(u.PeakMemory) }, showBytes},
}

// findOutliers lists the farthest ranks of each measure, the farthest first.
func findOutliers(world *job.World, usage []job.Usage) []outlier {
	byProgram := make([][]int, len(world.Programs))
	for rank, used := range usage {
		if program := world.Program(rank); used != (job.Usage{}) {
			byProgram[program] = append(byProgram[program], rank)
		}
	}
	all := []outlier{}
	for _, m := range measures {
		var found []outlier
		for _, ranks := range byProgram {
			found = append(found, m.outliers(world, usage, ranks)...)
		}
		slices.SortStableFunc(found, func(a, b outlier) int {
			return cmp.Compare(math.Abs(b.Value-b.Median), math.Abs(a.Value-a.Median))
		})
		all = append(all, found[:min(len(found), maxOutliers)]...)
	}
	return all
}

func (m measure) outliers(world *job.World, usage []job.Usage, ranks []int) (found []outlier) {
	if len(ranks) == 0 {
		return nil
	}
	values := make([]float64, len(ranks))
	for place, rank := range ranks {
		values[place] = m.of(usage[rank])
	}
	median := slices.Sorted(slices.Values(values))[(len(values)-1)/2]
	for place, value := range values {
		if low, high := min(value, median), max(value, median); high > outlyingFactor*low && high-low > m.noise {
			found = append(found, outlier{ranks[place], world.HostOf(ranks[place]).Name, m.name, value, median})
		}
	}
	return found
}
