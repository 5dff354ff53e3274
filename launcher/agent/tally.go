package agent

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// tallyState follows the launch of the first world.
type tallyState struct {
	// planned is when the world arrived.
	planned      time.Time
	latest, sent link.Tally
}

// noteStart counts the ranks of a world that the agent began to start at the given moment.
func (a *Agent) noteStart(began time.Time) {
	if a.tally.planned.IsZero() {
		a.tally.planned = began
		a.tally.latest = link.Tally{Started: len(a.running), StartedAfter: time.Since(began)}
	}
}

// sendTally tells the launcher how far the first world has come, if that is news.
func (a *Agent) sendTally() {
	if tally := &a.tally.latest; a.wireup != nil {
		reached := a.wireup.Milestones()
		tally.Connected, tally.Wired = reached[job.StageInit].Ranks, reached[job.StageWired].Ranks
		tally.ConnectedAfter = max(reached[job.StageInit].Last.Sub(a.tally.planned), 0)
		tally.WiredAfter = max(reached[job.StageWired].Last.Sub(a.tally.planned), 0)
	}
	if a.tally.latest != a.tally.sent {
		a.tally.sent = a.tally.latest
		a.send(a.tally.sent)
	}
}

func (a *Agent) sendLastTally() {
	if a.wireup != nil {
		for _, rank := range a.wireup.Progress() {
			a.tally.latest.Fences = max(a.tally.latest.Fences, rank.Fences)
		}
	}
	a.sendTally()
}
