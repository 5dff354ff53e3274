package launcher

import (
	"fmt"
	"testing"

	"mpishim/job"
)

func TestFaultsOfOneKindAreSaidOnce(t *testing.T) {
	var faults Faults
	if faults.Err() != nil {
		t.Fatal("no fault is an error")
	}
	for number := 1; number <= 64; number++ {
		host := fmt.Sprint("n", number)
		faults.Add(host, job.StatusNotFound, "cannot resolve "+host)
	}
	faults.Add("login", job.StatusLaunch, "refused")
	err := faults.Err()
	if want := "on n[1-64]: cannot resolve n1\non login: refused"; err.Error() != want || job.StatusOf(err) != job.StatusNotFound {
		t.Errorf("got %q with status %d", err, job.StatusOf(err))
	}
}

func TestOneTextThatNamesSeveralHostsIsSaidOnce(t *testing.T) {
	var faults Faults
	for _, host := range []string{"n1", "n2"} {
		faults.Add(host, job.StatusLaunch, "srun lost n1 and n2")
	}
	if got, want := faults.Err().Error(), "on n[1-2]: srun lost n1 and n2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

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

// The status line of a launch that hangs sets five timers a second, for as long as it does.
func TestSpentTimersAreForgotten(t *testing.T) {
	j := New(Options{Hosts: []job.Host{{}}})
	defer j.Close()
	for range 10 {
		fired := false
		j.after(0, func() { fired = true })
		j.until(func() bool { return fired })
	}
	if len(j.timers) > 0 {
		t.Errorf("%d timers are kept", len(j.timers))
	}
}
