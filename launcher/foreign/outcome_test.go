package foreign

import (
	"testing"

	"mpishim/job"
)

func TestOnlyALibrarysMessageTurnsAKillIntoAnAbort(t *testing.T) {
	const killed, invoked = 137, "MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD\n"
	for _, c := range []struct {
		printed string
		memory  job.MemoryKill
		want    int
	}{
		{"application called MPI_Abort(MPI_COMM_WORLD, 7) - process 1\n", job.NoMemoryKill, 7},
		{invoked + "with errorcode 7.\n", job.NoMemoryKill, 7},
		{invoked + "  Proc: [[1,0],1]\n  Errorcode: 0\n", job.NoMemoryKill, 0},
		{"step 1 ended with errorcode 0\n" + invoked + "  Proc: [[1,0],1]\n  Errorcode: 7\n", job.NoMemoryKill, 7},
		{"step 1 ended with errorcode 0\n", job.NoMemoryKill, killed},
		{"solver done. Errorcode: 0\n", job.NoMemoryKill, killed},
		{invoked + "with errorcode 0.\n", job.MemoryKillInJob, killed},
	} {
		outcome := job.Outcome{Printed: []byte(c.printed), Failures: []job.Failure{{Kind: job.FailedSignal, Code: 9, Memory: c.memory}}}
		if got := conclude(outcome, killed).Status; got != c.want {
			t.Errorf("after %q the status is %d, want %d", c.printed, got, c.want)
		}
	}
}

func TestALauncherThatDiesOverAnAbortDoesNotHideItsCode(t *testing.T) {
	const brokenPipe, aborted = 141, "application called MPI_Abort(MPI_COMM_WORLD, 7) - process 1\n"
	for name, c := range map[string]struct {
		outcome job.Outcome
		want    int
	}{
		"an abort":        {job.Outcome{Printed: []byte(aborted)}, 7},
		"no abort":        {job.Outcome{Printed: []byte("done\n")}, brokenPipe},
		"our reader left": {job.Outcome{Printed: []byte(aborted), Failures: []job.Failure{{Kind: job.FailedOutput, Code: brokenPipe}}}, brokenPipe},
	} {
		if got := conclude(c.outcome, brokenPipe).Status; got != c.want {
			t.Errorf("%s: the status is %d, want %d", name, got, c.want)
		}
	}
}
