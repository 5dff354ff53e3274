package job_test

import (
	"testing"
	"time"

	"mpishim/job"
)

func TestPatternExpand(t *testing.T) {
	ranks := make([]job.Rank, 12)
	ranks[3].Host = 1
	world := &job.World{ID: 1, Name: "kvs", RankMap: job.NewRankMap(ranks, []job.Host{{Name: "n1"}, {Name: "n%r"}})}
	now := time.Date(2026, time.January, 16, 9, 30, 0, 0, time.UTC)
	from := job.Origin{
		World: world, Rank: 3, PID: 77, Stream: job.Stderr, Start: now.Add(-1500 * time.Millisecond), Now: now,
	}
	for pattern, want := range map[job.Pattern]string{
		"":           "",
		"[%r] ":      "[3] ",
		"rank.%R":    "rank.03",
		"%g %j %n":   "1 2 kvs",
		"%h:%p:%P":   "n%r:1:77",
		"<%s> %t":    "<stderr> 1.500000",
		"%c":         "Fri Jan 16 09:30:00 2026",
		"%d":         "2026-01-16 09:30:00",
		"%%r 100%":   "%r 100%",
		"caf\xe9 %r": "caf\xe9 3",
	} {
		if got := pattern.Expand(from); got != want {
			t.Errorf("%q expands to %q, want %q", pattern, got, want)
		}
	}
}
