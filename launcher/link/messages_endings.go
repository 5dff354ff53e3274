package link

import (
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
)

func endingBodies() []any {
	return []any{
		Lost{}, Silent{}, Abort{}, Waiting(0), Signal(0), Interrupted(0), Suspend(false), Stop{},
		End{}, Awaited{}, Settled(false), Leave(false), Abandon(false), Done{},
	}
}

// SchedulerEcho is Timing.Echo under a scheduler.
const SchedulerEcho = 200 * time.Millisecond

// Unbounded is the grace of ranks whose SIGKILL is left to the scheduler.
const Unbounded = 100 * 365 * 24 * time.Hour

// Timing says how a job is ended.
type Timing struct {
	// Grace lies between the signal that asks ranks to end and SIGKILL.
	Grace time.Duration
	// TermGrace replaces Grace after a SIGTERM from outside.
	TermGrace time.Duration
	// InterruptIsTerm gives SIGINT that grace too, for a scheduler that cancels jobs by it.
	InterruptIsTerm bool
	// EndLeftovers cleans up after a job that succeeded as after one that failed.
	EndLeftovers bool
	// AwaitWork waits for leftovers that still work, since a scheduler will end them with our task or its job.
	AwaitWork bool
	// Echo is how long a signal waits for the copy that a scheduler may send to the ranks; 0 without one.
	Echo time.Duration
}

// ShortGrace is the grace of a job that has lost its launcher or a host.
func (t Timing) ShortGrace() time.Duration { return min(t.TermGrace, 2*time.Second) }

// Lost says that the link to the first of Hosts broke. The others lay behind it.
type Lost struct {
	Hosts []int
	Text  string
	// WithPool says that they went with the shared pool, and through no fault of their own.
	WithPool bool
}

// Silent says for how long nothing has come from the first of Hosts, or with 0 that it speaks again.
// The others lie behind it.
type Silent struct {
	Hosts []int
	For   time.Duration
}

// Exit tells how a rank ended, or why it did not start.
type Exit struct {
	ID      job.RankID
	Status  process.Status
	Stage   job.Stage
	Problem job.Problem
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

// Stop ends the ranks. It may come again.
type Stop struct {
	// Signal is sent to them at once, unless it is 0.
	Signal syscall.Signal
	// Echoed says that a scheduler may be sending them the same.
	Echoed bool
	// Grace is the most that they get from now until SIGKILL.
	Grace time.Duration
}

// End asks an agent to finish with a job whose ranks have all exited.
type End struct {
	// Failed has it end what they left running.
	Failed bool
}

// Awaited names programs that the ranks have left running, and that keep the job from ending.
type Awaited struct {
	Programs []string
	Reason   Reason
}

// A Reason is why the user is told of such programs.
type Reason int

// The reasons.
const (
	HoldsOutput  Reason = iota // they can still write to the job's output
	StillWorking               // they work, and would die with the scheduler's task or job
	GivenUp                    // they are not idle, but do so little that they may never end
)

// Settled says that an agent waits for nothing more, but that its ranks have left processes running.
type Settled bool

// Leave lets those stay, since the job has succeeded.
type Leave bool

// Abandon says that a job's launcher has gone, and ends the job without it.
type Abandon bool

// Done is an agent's last message of a job.
type Done struct {
	Progress []job.Progress
	// Ended names the programs that were ended while they could still write to the job's output.
	Ended []string
	// Sighting is as in job.Outcome.
	Sighting job.Sighting
	// Dump is the first rank here that left a core file, if one did.
	Dump *job.Crash
}
