package link

import (
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
)

func endingBodies() []any {
	return []any{Lost{}, Silent(0), Exit{}, Abort{}, Waiting(0), Signal(0), Interrupted(0), Suspend(false), Stop(0), End(false), Done{}}
}

// SchedulerEcho is Timing.Echo under a scheduler.
const SchedulerEcho = 200 * time.Millisecond

// Unbounded is the grace of ranks whose SIGKILL is left to the scheduler.
const Unbounded = 100 * 365 * 24 * time.Hour

// Timing holds the limits on waiting.
type Timing struct {
	// Grace lies between the signal that asks ranks to end and SIGKILL.
	Grace time.Duration
	// TermGrace replaces Grace after a SIGTERM from outside.
	TermGrace time.Duration
	// EndLeftovers cleans up after a job that succeeded as after one that failed.
	EndLeftovers bool
	// Echo is how long a signal waits for the copy that a scheduler may send to the ranks; 0 without one.
	Echo    time.Duration
	Silence Silence
	// Connect is how long an agent may take to appear.
	Connect time.Duration
}

// Lost says that the link to the first of Hosts broke. The others lay behind it.
type Lost struct {
	Hosts []int
	Text  string
}

// Silent says for how long nothing has come from a host, or with 0 that it speaks again.
type Silent time.Duration

// Exit tells how a rank ended, or why it did not start.
type Exit struct {
	ID      job.RankID
	Status  process.Status
	Stage   job.Stage
	Problem Problem
	Usage   job.Usage
	Memory  job.MemoryKill
}

// Abort passes on MPI_Abort.
type Abort struct {
	ID   job.RankID
	Code int
	Text string
}

// Waiting says that a rank of this world has entered a fence.
type Waiting int

// Signal is passed on to the ranks.
type Signal syscall.Signal

// Interrupted says that an agent was itself told to end.
type Interrupted syscall.Signal

// Suspend stops the ranks or lets them go on. A suspended link may stay silent.
type Suspend bool

// Stop ends the ranks with this signal and, after the grace, SIGKILL.
type Stop syscall.Signal

// StopAfterTerm is the Stop for a SIGTERM from outside, with the longer grace.
const StopAfterTerm = -Stop(syscall.SIGTERM)

// StopSoon is the Stop for a job that has lost a host, and so cannot write a checkpoint: SIGTERM, with
// a short grace even if a long one has begun.
const StopSoon = -Stop(syscall.SIGKILL)

// End asks an agent to clean up.
type End bool

// Done is an agent's last message.
type Done struct {
	Progress []job.Progress
	// Ended names the programs that ranks had left running.
	Ended []string
	// Sighting is as in job.Outcome.
	Sighting job.Sighting
}
