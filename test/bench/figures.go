// Package bench measures our launcher beside the vendors', and reports the ratios as a table and a
// chart. Its test TestLaunchTimes takes the measurements; docs/performance.md has the method.
package bench

import (
	"cmp"
	"math"
	"slices"
)

// A sample is one launcher's measurements of one thing.
type sample struct {
	name   string
	values []float64
}

// quantile interpolates between the two nearest values.
func (s sample) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s.values))
	at := q * float64(len(sorted)-1)
	below, above := sorted[int(at)], sorted[int(math.Ceil(at))]
	return below + (above-below)*(at-math.Floor(at))
}

func (s sample) median() float64 { return s.quantile(0.5) }

// spread is the width of the middle half of the values, as a share of the median.
func (s sample) spread() float64 { return (s.quantile(0.75) - s.quantile(0.25)) / s.median() }

// A section is one table of the report.
type section string

const (
	launches   section = "Launches"
	sameEnv    section = "Rings, with our rules' variables given to the vendor's launcher too"
	footprint  section = "Memory and waiting"
	afterwards section = "Messages after the launch"
)

// A figure is one row of the report.
type figure struct {
	section    section
	work, unit string
	// ours and peer are medians. A peer may also be a limit, and a mean of ratios has neither.
	ours, peer float64
	peerName   string
	ratio      float64
	// noise is how far the ratio moves by chance, as a share of it; 0 when it was measured once.
	noise float64
	// target is the highest ratio that will do, or 0. With plusNoise, the noise is allowed on top.
	target    float64
	plusNoise bool
	notes     []string
}

// compare sets our sample against the peer with the lowest median.
func compare(ours sample, peers ...sample) figure {
	best := slices.MinFunc(peers, func(a, b sample) int { return cmp.Compare(a.median(), b.median()) })
	f := figure{ours: ours.median(), peer: best.median(), peerName: best.name, ratio: ours.median() / best.median()}
	if len(ours.values) > 1 {
		f.noise = math.Hypot(ours.spread(), best.spread())
	}
	return f
}

// met judges the ratio as it is printed, to two places.
func (f figure) met() bool {
	limit := f.target
	if f.plusNoise {
		limit += f.noise
	}
	return math.Round(f.ratio*100) <= math.Round(limit*100)
}

func geometricMean(figures []figure) float64 {
	sum := 0.0
	for _, f := range figures {
		sum += math.Log(f.ratio)
	}
	return math.Exp(sum / float64(len(figures)))
}
