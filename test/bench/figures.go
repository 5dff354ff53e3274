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

// An estimate is a ratio. With a confidence of 95% the true one lies from low to high; both are 0 if
// there are too few rounds to say.
type estimate struct{ ratio, low, high float64 }

// pairedRatio is the median of the ratios within each round, in which both met the same load. Its
// bounds are two of those ratios, by the sign test, and so assume nothing about their distribution.
func pairedRatio(ours, theirs sample) estimate {
	var ratios sample
	for round := range min(len(ours.values), len(theirs.values)) {
		ratios.values = append(ratios.values, ours.values[round]/theirs.values[round])
	}
	slices.Sort(ratios.values)
	e, rounds := estimate{ratio: ratios.median()}, len(ratios.values)
	// tail is the chance that at most so many ratios lie below the true median.
	logChance := -float64(rounds) * math.Ln2
	for below, tail := 0, math.Exp(logChance); tail <= 0.025; below++ {
		e.low, e.high = ratios.values[below], ratios.values[rounds-1-below]
		logChance += math.Log(float64(rounds-below) / float64(below+1))
		tail += math.Exp(logChance)
	}
	return e
}

// decides reports whether the bounds lie on one side of a target.
func (e estimate) decides(target float64) bool {
	return e.high > 0 && (e.high <= target || e.low > target)
}

// A section is one table of the report.
type section string

const (
	launches   section = "Launches"
	sameEnv    section = "Rings, with our rules' variables given to the vendor's launcher too"
	counts     section = "What `-n 1 true` does"
	ensembles  section = "Ensembles"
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
	estimate
	// target is the highest ratio that will do, or 0. With atPar, it is missed only if the bounds are above it too.
	target float64
	atPar  bool
	// earlier compares us with the binary that -base names.
	earlier estimate
	notes   []string
}

// compare sets our sample against the peer with the lowest median.
func compare(ours sample, peers ...sample) figure {
	best := slices.MinFunc(peers, func(a, b sample) int { return cmp.Compare(a.median(), b.median()) })
	return figure{ours: ours.median(), peer: best.median(), peerName: best.name, estimate: pairedRatio(ours, best)}
}

// met judges the ratio as it is printed, to two places.
func (f figure) met() bool {
	ratio := f.ratio
	if f.atPar {
		ratio = cmp.Or(f.low, ratio)
	}
	return math.Round(ratio*100) <= math.Round(f.target*100)
}

func geometricMean(figures []figure) float64 {
	sum := 0.0
	for _, f := range figures {
		sum += math.Log(f.ratio)
	}
	return math.Exp(sum / float64(len(figures)))
}
