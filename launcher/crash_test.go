package launcher

import (
	"testing"

	"mpishim/job"
)

func TestACrashIsToldByTheRanksOwnCoreOrElseAnothers(t *testing.T) {
	j := &Job{dumps: []job.Crash{{Rank: job.RankID{Rank: 1}}, {Rank: job.RankID{Rank: 2}, Core: "two"}, {Rank: job.RankID{Rank: 3}, Core: "three"}}}
	for rank, want := range []string{"two", "two", "two", "three"} {
		if got := j.locateCrash(job.Failure{Kind: job.FailedSignal, Rank: job.RankID{Rank: rank}}); got.Core != want {
			t.Errorf("rank %d got the core %q, want %q", rank, got.Core, want)
		}
	}
}
