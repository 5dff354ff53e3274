package report

import (
	"cmp"
	"fmt"
	"strings"

	"mpishim/job"
)

// writeTo writes to a file, or as Open MPI's options have it to stdout for "-" and stderr for "+".
func (c *Console) writeTo(target, text string) error {
	return c.writeNamed(cmp.Or(map[string]string{"-": "/dev/stdout", "+": "/dev/stderr"}[target], target), []byte(text))
}

// ProcessTable implements launcher.Notices, in Open MPI's words. It writes a file itself.
func (n Notices) ProcessTable(target string, world *job.World, processes []job.Process) (job.Stream, string) {
	var text strings.Builder
	for rank, process := range processes {
		fmt.Fprintf(&text, "(rank, host, exe, pid) = (%d, %s, %s, %d)\n", rank, world.HostOf(rank).Name, process.Path, process.PID)
	}
	if stream, ours := map[string]job.Stream{"-": job.Stdout, "+": job.Stderr}[target]; ours {
		return stream, text.String()
	}
	if err := n.writeTo(target, text.String()); err != nil {
		return job.Stderr, n.message(fmt.Sprint("warning: cannot write the process table: ", err))
	}
	return job.Stderr, ""
}

// stateTable is --report-state-on-timeout, in Open MPI's words.
func stateTable(outcome job.Outcome) string {
	var ranks strings.Builder
	world, launched, ended, reported := outcome.Worlds[0], 0, 0, 0
	for rank, process := range outcome.Processes {
		state, status := "RUNNING", 0
		switch {
		case process.PID == 0:
			state = "INITIALIZED"
			launched--
		case process.LeftEarly:
			state, status = "NORMALLY TERMINATED", outcome.Statuses[rank]
			ended++
		}
		launched++
		fmt.Fprintf(&ranks, "\t\tRank: %d\tNode: %s\tPID: %d\tState: %s\tExitCode %d\n", rank, world.HostOf(rank).Name, process.PID, state, status)
	}
	for _, rank := range outcome.Progress {
		if rank.ID.World == 0 && rank.Stage != job.StageStarted {
			reported += 1 + rank.Others
		}
	}
	return fmt.Sprintf("DATA FOR JOB: %s\n\tNum apps: %d\tNum procs: %d\tJobState: RUNNING\tAbort: False\n"+
		"\tNum launched: %d\tNum reported: %d\tNum terminated: %d\n\tProcs:\n%s",
		world.Name, len(world.Programs), world.Size(), launched, reported, ended, &ranks)
}
