package job

import (
	"errors"
	"slices"
	"syscall"
	"time"
)

// An Outcome is how a run ended.
type Outcome struct {
	Status int
	// Failures lists what went wrong, the first cause first. Ranks that we ended are not in it.
	Failures []Failure
	// Survived lists the failures that a fault-tolerant job has outlived.
	Survived []Failure
	Worlds   []*World
	// Statuses holds the exit status of each rank of the first world.
	Statuses []int
	// Processes has an entry for each rank of the first world, if the request asks about them.
	Processes []Process
	// Usage holds what each rank of the first world used, if the job is to be reported on. It is zero for one that
	// was not seen to end.
	Usage []Usage
	// FewestPageFaults is the least that one of those that were seen had.
	FewestPageFaults int64
	// Progress tells how far the ranks came. One rank stands for all of its world at the same stage,
	// but the rank that failed first has its own entry.
	Progress []Progress
	// Sighting is an MPI that a rank was seen to run before any on its host had spoken to us.
	Sighting Sighting
	// Printed is a bounded sample of the ranks' output, for matching failure signatures.
	Printed []byte
	// Stacks holds the ranks' stacks, when they were asked for and the time ran out.
	Stacks []Stack
	// Crash tells where the rank that failed first crashed, if it did.
	Crash Crash
}

// A Process is one rank as its host knows it.
type Process struct {
	PID  int
	Path string
	// LeftEarly says that it exited before the job began to end.
	LeftEarly bool
}

// Usage is what a process used, with the children that it waited for.
type Usage struct {
	User, System time.Duration
	// PeakMemory is the resident size of the largest of them, in bytes.
	PeakMemory int64
	// PageFaults counts the pages that they touched for the first time.
	PageFaults int64
}

// A Sighting is a running process that has loaded an MPI library. The zero value is none.
type Sighting struct {
	Library, Program string
	// Cleared says that it was started without the variables that lead to the launcher.
	Cleared bool
}

// AnyContact reports whether one of the ranks has spoken to the launcher.
func AnyContact(ranks []Progress) bool {
	return slices.ContainsFunc(ranks, func(rank Progress) bool { return rank.Stage != StageStarted })
}

// A FailureKind is a way in which a job goes wrong.
type FailureKind int

// The kinds.
const (
	FailedExit        FailureKind = iota // a rank exited with Code
	FailedSignal                         // the signal Code ended a rank
	FailedAbort                          // a rank called MPI_Abort with Code
	FailedUnfinalized                    // a rank left without MPI_Finalize
	FailedDeserted                       // a rank left without MPI_Init while others wait for it
	FailedStart                          // a rank could not be started; Code is the exit status
	FailedHost                           // a host's agent was lost
	FailedPool                           // the shared pool ended before the job
	FailedTimeout                        // the job's time ran out
	FailedInterrupt                      // the launcher or an agent got the signal Code
	FailedOutput                         // the ranks' output could not be written; Code is the exit status
	FailedCutOff                         // no rank of an MPI program reached the launcher; Text says more
)

// A Failure is one thing that went wrong.
type Failure struct {
	Kind FailureKind
	Rank RankID
	Host string
	Code int
	Text string
	// Memory says whether the rank was killed for memory.
	Memory MemoryKill
}

// A MemoryKill is what the kernel's counters say about a rank that got SIGKILL.
type MemoryKill int

// The findings.
const (
	NoMemoryKill     MemoryKill = iota
	MemoryKillOnHost            // the kernel killed some process of its host for memory while it ran
	MemoryKillInJob             // and one of the job's own cgroup
)

// OutputFailure is the failure for an error in writing the ranks' output. A reader that left gives
// SIGPIPE's status, as for any program before "| head".
func OutputFailure(err error) Failure {
	failure := Failure{Kind: FailedOutput, Code: StatusLaunch, Text: err.Error()}
	if errors.Is(err, syscall.EPIPE) {
		failure.Code = StatusSignal + int(syscall.SIGPIPE)
	}
	return failure
}

// Status is the exit status of a job whose first failure this is.
func (f Failure) Status() int {
	switch f.Kind {
	case FailedSignal, FailedInterrupt:
		return StatusSignal + f.Code
	case FailedAbort:
		// Only the low byte of a status survives, and MPI_Abort(256) is no success.
		if status := f.Code & 0xff; status != 0 || f.Code == 0 {
			return status
		}
		return 1
	case FailedUnfinalized, FailedDeserted, FailedCutOff:
		return 1
	case FailedHost, FailedPool:
		return StatusLaunch
	case FailedTimeout:
		return StatusTimeout
	default:
		return f.Code
	}
}
