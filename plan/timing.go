package plan

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/schedulers"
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
	traits := schedulers.Named(scheduler).Traits()
	timing := link.Timing{Grace: d.Settings.Grace, EndLeftovers: d.Settings.EndLeftovers, InterruptIsTerm: traits.EndsWithInterrupt}
	if timing.TermGrace = timing.Grace; scheduler != job.SchedulerNone && d.Settings.Given("grace").Origin == "" {
		timing.TermGrace = link.Unbounded
	}
	if scheduler != job.SchedulerNone {
		timing.Echo, timing.AwaitWork = link.SchedulerEcho, true
	}
	return timing
}

// Connect is how long an agent may take to appear.
func (d *Draft) Connect() time.Duration {
	if d.Settings.Given("connect-timeout").Origin == "" {
		return max(d.Settings.Connect, schedulers.Named(d.Allocation.Scheduler).Traits().Patience)
	}
	return d.Settings.Connect
}
