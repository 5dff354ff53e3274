package agent

import (
	"mpishim/launcher/link"
	"mpishim/launcher/rank"
)

// noteEvent logs the stages of a job.
func (j *hostJob) noteEvent(event any) {
	if j.Log == nil {
		return
	}
	switch event := event.(type) {
	case link.Start:
		j.Log.Note("starting a world")
	case rank.Exit:
		j.Log.Note("a rank has ended", "world", event.ID.World, "rank", event.ID.Rank, "status", event.Status.Shell())
	case link.Signal:
		j.Log.Note("passing on a signal", "signal", int(event))
	case link.Suspend:
		j.Log.Note("told to suspend or resume", "suspend", bool(event))
	case link.Stop:
		j.Log.Note("told to end the ranks", "signal", int(event.Signal))
	case link.End:
		j.Log.Note("cleaning up")
	}
}
