package lifecycle

import (
	"testing"

	"mpishim/job"
)

func TestOnlyTheFirstFenceCountsAsAHang(t *testing.T) {
	rank := func(number, fences int, waiting bool) job.Progress {
		return job.Progress{ID: job.RankID{Rank: number}, Fences: fences, Waiting: waiting}
	}
	for name, c := range map[string]struct {
		progress []job.Progress
		want     string
	}{
		"late ranks":     {[]job.Progress{rank(0, 1, true), rank(1, 0, false), rank(2, 0, false)}, "1-2"},
		"before a fence": {[]job.Progress{{Stage: job.StageInit}, rank(1, 0, false)}, "1"},
		"stuck in init":  {[]job.Progress{{Stage: job.StageInit}, rank(1, 1, true)}, "0"},
		"needs no fence": {[]job.Progress{{Stage: job.StageInit}, {ID: job.RankID{Rank: 1}, Stage: job.StageInit}}, ""},
		"in finalize":    {[]job.Progress{rank(0, 3, true), rank(1, 2, false)}, ""},
		"nobody waits":   {[]job.Progress{rank(0, 1, false), rank(1, 0, false)}, ""},
		"another world":  {[]job.Progress{rank(0, 1, true), {ID: job.RankID{World: 1}}}, ""},
	} {
		if got := missingRanks(0, c.progress).String(); got != c.want {
			t.Errorf("%s: missing %q, want %q", name, got, c.want)
		}
	}
}
