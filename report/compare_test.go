package report

import (
	"strings"
	"testing"

	"mpishim/job"
)

func TestOnlyPlacementDecidesAComparison(t *testing.T) {
	usual := Sighting{Host: "n1", CPUs: "0", Dir: "/w", Env: job.Env{"A=1"}}
	for want, c := range map[string]struct {
		change func(ours map[int]Sighting)
		agreed bool
	}{
		"host 1 n1 n2":       {func(ours map[int]Sighting) { ours[1] = Sighting{Host: "n2", CPUs: "0", Dir: "/w"} }, false},
		"CPUs 1 0 0-3":       {func(ours map[int]Sighting) { ours[1] = Sighting{Host: "n1", CPUs: "0-3", Dir: "/w"} }, false},
		"directory 1 /w /":   {func(ours map[int]Sighting) { ours[1] = Sighting{Host: "n1", CPUs: "0", Dir: "/"} }, false},
		"v, 1 under mpishim": {func(ours map[int]Sighting) { delete(ours, 1) }, false},
		"v, 3 under mpishim": {func(ours map[int]Sighting) { ours[2] = usual }, false},
		`A 1 1 ""`:           {func(ours map[int]Sighting) { ours[1] = Sighting{Host: "n1", CPUs: "0", Dir: "/w", Env: job.Env{"A="}} }, true},
		"only by mpishim: B": {func(ours map[int]Sighting) {
			ours[1] = Sighting{Host: "n1", CPUs: "0", Dir: "/w", Env: job.Env{"A=1", "B=2"}}
		}, true},
	} {
		ours := map[int]Sighting{0: usual, 1: usual}
		c.change(ours)
		got := Compare("v", map[int]Sighting{0: usual, 1: usual}, ours, job.Names{"A"})
		if text := strings.Join(strings.Fields(got.text()), " "); got.Agreed != c.agreed || !strings.Contains(text, want) {
			t.Errorf("got %q, agreed %t; want %q", text, got.Agreed, want)
		}
	}
}
