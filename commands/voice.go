package commands

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/placement"
)

// voice words what happens while a job runs.
type voice struct{ *app }

func (voice) Started(world *job.World, facts *job.Facts, started link.Started) (job.Stream, string) {
	stream := job.Stdout
	if world.Dialect.IsOpenMPI() {
		stream = job.Stderr
	}
	rank := started.ID.Rank
	return stream, placement.BindingReport(world.Dialect, world.HostOf(rank).Name, rank, started.PID, facts.Topology, started.CPUs)
}

func (v voice) RankWarning(world *job.World, rank int, text string) string {
	return v.message(placeRanks(world, job.IntSet{rank}) + ": " + text)
}

func (v voice) Hang(world *job.World, missing job.IntSet, waited time.Duration) string {
	return v.message(fmt.Sprintf("warning: start-up has waited %s for %s, not yet through MPI_Init\n"+
		"check the file systems and network there, or run with --timeout and --get-stack-traces to see the cause",
		waited, placeRanks(world, missing)))
}

func (v voice) Silent(host string, waited time.Duration) string {
	if waited == 0 {
		return v.message(host + " answers again")
	}
	return v.message(fmt.Sprintf("warning: %s has been silent for %s; it may be suspended or cut off\n"+
		"the job goes on until the connection is dead; --shim-silence sets a limit", host, waited))
}

func (v voice) Leftovers(hosts, programs []string) string {
	return v.message(fmt.Sprintf("warning: ended what the ranks left running on %s: %s\n"+
		"to let a background process finish, end the rank's script with \"wait\"",
		job.FoldHosts(hosts), strings.Join(slices.Compact(slices.Sorted(slices.Values(programs))), ", ")))
}

func (v voice) FellBack(from, to string, hosts []string) string {
	return v.message(fmt.Sprintf("warning: used %s in place of %s for %s, with which this host shares no folder for the job's secret\n"+
		"--shim-bootstrap %[1]s goes there at once", to, from, job.FoldHosts(hosts)))
}
