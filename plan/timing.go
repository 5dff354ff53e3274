package plan

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// leastSilence keeps a short hang-notice from naming hosts that are only busy.
const leastSilence = 4 * time.Second

// Silence says when a silent host is named, and when it is lost.
func (d *Draft) Silence() link.Silence {
	return link.Silence{Notice: max(d.Settings.HangNotice, leastSilence), Limit: d.Settings.Silence}
}

// Timing leaves the SIGKILL after a SIGTERM to a scheduler: programs count on all of the time
// that it allows for a checkpoint.
func (d *Draft) Timing() link.Timing {
	scheduler := d.Allocation.Scheduler
	timing := link.Timing{Grace: d.Settings.Grace, EndLeftovers: d.Settings.EndLeftovers}
	if timing.TermGrace = timing.Grace; scheduler != job.SchedulerNone && d.Settings.Given("grace").Origin == "" {
		timing.TermGrace = link.Unbounded
	}
	if scheduler != job.SchedulerNone {
		timing.Echo, timing.AwaitWork = link.SchedulerEcho, true
	}
	return timing
}
