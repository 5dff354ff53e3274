package rank

import (
	"maps"
	"slices"
	"time"

	"mpishim/job"
)

const (
	// Scans grow rarer, so that they do not disturb a long computation.
	firstScan  = 50 * time.Millisecond
	rarestScan = 5 * time.Minute
	// tieThrift holds the search for new groups, which reads about every process of the job, to 0.02% of a core.
	tieThrift = 5000
)

// Guard starts the processes that watch over the ranks. Wrapper scripts and spawned ranks need them
// from the start; any other job gets them with the first scan, which spares the shortest their cost.
// The ranks run even if they cannot be had.
func (g *Group) Guard() {
	if err := g.cleaner.Start(g.System.Env.Only(job.Names{"TMPDIR"})); err != nil {
		g.Log.Note("cannot start the clean-up process", "error", err)
	}
	g.startProbe()
}

func (g *Group) startProbe() {
	if err := g.forwarder.Watch(g.Processes); err != nil {
		g.Log.Note("cannot watch for the scheduler's signals", "error", err)
	}
}

// scheduleScan ties new process groups to our life, in case the clean-up process is killed along with us.
func (g *Group) scheduleScan(pause time.Duration, nextTie time.Time) {
	time.AfterFunc(pause, func() {
		running, hasFiles := slices.Collect(maps.Values(g.Running())), g.Scan()
		g.tying.Lock()
		defer g.tying.Unlock()
		if g.closed {
			return
		}
		// Ranks that have left neither process nor file need no guard while other hosts finish.
		if len(running) > 0 || hasFiles || len(g.Processes.Orphans(g.isOurs)) > 0 {
			g.Guard()
			if began := time.Now(); began.After(nextTie) {
				g.others.Tie(slices.Concat(running, g.exited), g.Processes.Orphans(g.isOurs))
				nextTie = began.Add(min(tieThrift*time.Since(began), rarestScan))
			}
		}
		g.scheduleScan(min(2*pause, rarestScan), nextTie)
	})
}
