package foreign

import (
	"bytes"
	"fmt"
	"syscall"

	"mpishim/job"
)

// reported is what the supervisors have said of their ranks.
type reported struct {
	statuses []int
	memory   map[int]job.MemoryKill
	// unplanned says that the launcher started more ranks than the plan knew of.
	unplanned bool
}

func newReported(world *job.World) reported {
	return reported{statuses: make([]int, world.Size()), memory: map[int]job.MemoryKill{}}
}

// note records a report, and returns its failure if it tells of one.
func (r *reported) note(found report) (failure job.Failure, failed bool) {
	if found.Kind == reportMemory {
		r.memory[found.Rank] = job.MemoryKill(found.Code)
		return failure, false
	}
	failure = job.Failure{
		Kind: map[reportKind]job.FailureKind{reportSignal: job.FailedSignal, reportStart: job.FailedStart, reportExit: job.FailedExit}[found.Kind],
		Rank: job.RankID{Rank: found.Rank}, Host: found.Host, Code: found.Code, Text: found.Text, Memory: r.memory[found.Rank],
	}
	if found.Rank >= 0 && found.Rank < len(r.statuses) {
		r.statuses[found.Rank] = failure.Status()
	} else {
		r.unplanned = true
	}
	return failure, found.Kind != reportEnded && found.Code != 0
}

// complete keeps only the first failure: later ones may be the foreign launcher's doing.
func (r *reported) complete(outcome job.Outcome) job.Outcome {
	outcome.Failures, outcome.Statuses, outcome.Usage = outcome.Failures[:min(len(outcome.Failures), 1)], r.statuses, nil
	if r.unplanned {
		outcome.Worlds = nil
	}
	return outcome
}

// conclude decides the status. The foreign launcher's own counts only when no supervisor saw a failure.
func conclude(outcome job.Outcome, launcherStatus int) job.Outcome {
	outcome.Status = launcherStatus
	if len(outcome.Failures) > 0 {
		if outcome.Status = outcome.Failures[0].Status(); outcome.Failures[0].Memory == job.MemoryKillInJob {
			return outcome
		}
	}
	// A scheduler may answer MPI_Abort by killing the step, and Intel's launcher can die of SIGPIPE over it.
	// Then only the library's message keeps the code.
	killed := outcome.Status == job.StatusSignal+int(syscall.SIGKILL)
	if killed || len(outcome.Failures) == 0 && launcherStatus == job.StatusSignal+int(syscall.SIGPIPE) {
		if code, found := abortCode(outcome.Printed); found {
			outcome.Status, outcome.Failures = job.Failure{Kind: job.FailedAbort, Code: code}.Status(), nil
		}
	}
	return outcome
}

// abortCode takes a number only from a library's whole message: programs print error codes too.
func abortCode(printed []byte) (code int, found bool) {
	const openMPI, maxAbortMessage = "MPI_ABORT was invoked on rank ", 1 << 10
	// Those of MPICH and its kin, of Open MPI 4 and of Open MPI 5.
	for _, message := range []struct{ opening, lead string }{
		{"MPI_Abort(MPI_COMM_WORLD, ", ""}, {openMPI, "with errorcode "}, {openMPI, "Errorcode: "},
	} {
		_, rest, opened := bytes.Cut(printed, []byte(message.opening))
		if _, rest, said := bytes.Cut(rest[:min(len(rest), maxAbortMessage)], []byte(message.lead)); opened && said {
			_, err := fmt.Sscanf(string(rest), "%d", &code)
			return code, err == nil
		}
	}
	return 0, false
}
