package agent

import "mpishim/launcher/link"

// noteEvent logs the turns in an agent's life.
func (a *Agent) noteEvent(event any) {
	if a.Log == nil {
		return
	}
	switch event := event.(type) {
	case link.Start:
		a.Log.Note("starting a world")
	case reaped:
		a.Log.Note("a rank has ended", "world", event.id.World, "rank", event.id.Rank, "status", event.status.Shell())
	case link.Signal:
		a.Log.Note("passing on a signal", "signal", int(event))
	case link.Suspend:
		a.Log.Note("told to suspend or resume", "suspend", bool(event))
	case link.Stop:
		a.Log.Note("told to end the ranks", "how", int(event))
	case link.End:
		a.Log.Note("cleaning up")
	}
}
