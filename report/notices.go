package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/placement"
)

// Notices words what happens while a job runs.
type Notices struct{ *Console }

// Started implements launcher.Notices.
func (Notices) Started(world *job.World, facts *job.Facts, started link.Started) (job.Stream, string) {
	stream := job.Stdout
	if world.Dialect.IsOpenMPI() {
		stream = job.Stderr
	}
	rank := started.ID.Rank
	return stream, placement.BindingReport(world.Dialect, world.HostOf(rank).Name, rank, started.PID, facts.Topology, started.CPUs)
}

// RankWarning implements launcher.Notices.
func (n Notices) RankWarning(world *job.World, rank int, text string) string {
	return n.message(placeRanks(world, intset.Set{rank}) + ": " + text)
}

// Hang implements launcher.Notices.
func (n Notices) Hang(world *job.World, missing intset.Set, waited time.Duration) string {
	return n.message(fmt.Sprintf("warning: start-up has waited %s for %s, not yet through MPI_Init\n"+
		"check the file systems and network there, or run with --timeout and --get-stack-traces to see the cause",
		waited, placeRanks(world, missing)))
}

// Silent implements launcher.Notices.
func (n Notices) Silent(host string, waited time.Duration) string {
	if waited == 0 {
		return n.message(host + " answers again")
	}
	return n.message(fmt.Sprintf("warning: %s has been silent for %s; it may be suspended or cut off\n"+
		"the job goes on until the connection is dead; --shim-silence sets a limit", host, waited))
}

// Awaited implements launcher.Notices.
func (n Notices) Awaited(hosts []string, awaited link.Awaited) string {
	programs := cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(awaited.Programs))), ", "), "another process")
	return n.message(fmt.Sprintf(map[link.Reason]string{
		link.HoldsOutput: "waiting for %s on %s, which a rank left running with the job's output open\n" +
			"to leave a program behind, send its stdout and stderr elsewhere; Ctrl-C ends it",
		link.StillWorking: "waiting for %s on %s, which a rank left running and which is still working\n" +
			"the scheduler may kill it when mpirun ends; Ctrl-C ends it",
		link.GivenUp: "warning: no longer waiting for %s on %s, which a rank left running and which does next to nothing\n" +
			"the scheduler may now kill it; if it must finish, end the rank's script with \"wait\"",
	}[awaited.Reason], programs, hostlist.Fold(hosts)))
}

// Leftovers implements launcher.Notices.
func (n Notices) Leftovers(hosts, programs []string) string {
	return n.message(fmt.Sprintf("warning: ended what the ranks left running on %s: %s\n"+
		"to let a background process finish, end the rank's script with \"wait\"",
		hostlist.Fold(hosts), strings.Join(slices.Compact(slices.Sorted(slices.Values(programs))), ", ")))
}

// NotUp implements launcher.Notices.
func (n Notices) NotUp(host string, limit time.Duration) string {
	return n.message(fmt.Sprintf("waiting up to %s for hosts that are not up yet, such as %s", limit, host))
}

// FellBack implements launcher.Notices.
func (n Notices) FellBack(from, to string, hosts []string) string {
	return n.message(fmt.Sprintf("warning: used %s in place of %s for %s\n"+
		"the scheduler refused the task, or this host shares no folder for the job's secret with it; "+
		"--shim-bootstrap %[1]s goes there at once", to, from, hostlist.Fold(hosts)))
}
