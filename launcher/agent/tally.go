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
func (j *hostJob) noteStart(began time.Time) {
	if j.tally.planned.IsZero() {
		j.tally.planned = began
		j.tally.latest = link.Tally{Started: j.running, StartedAfter: time.Since(began)}
	}
}

// sendTally tells the launcher how far the first world has come, if that is news.
func (j *hostJob) sendTally() {
	if tally := &j.tally.latest; j.wireup != nil {
		reached := j.wireup.Milestones()
		tally.Connected, tally.Wired = reached[job.StageInit].Ranks, reached[job.StageWired].Ranks
		tally.ConnectedAfter = max(reached[job.StageInit].Last.Sub(j.tally.planned), 0)
		tally.WiredAfter = max(reached[job.StageWired].Last.Sub(j.tally.planned), 0)
	}
	if j.tally.latest != j.tally.sent {
		j.tally.sent = j.tally.latest
		j.send(j.tally.sent)
	}
}

func (j *hostJob) sendLastTally() {
	if j.wireup != nil {
		for _, rank := range j.wireup.Progress() {
			j.tally.latest.Fences = max(j.tally.latest.Fences, rank.Fences)
		}
	}
	j.sendTally()
}
