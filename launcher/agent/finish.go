package agent

import (
	"fmt"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
)

// finish runs beside the loop when every rank of the job has exited.
func (j *hostJob) finish(failed bool) {
	var done link.Done
	if j.wireup != nil {
		if failed || j.Timing.EndLeftovers || !j.mayLeave() {
			done.Ended = j.ranks.EndLeftovers()
		}
		j.ranks.Close()
		done.Progress = j.wireup.Progress()
		j.wireup.Close()
		j.ranks.Dismiss()
	}
	j.poller.Close()
	j.claims.Release()
	if seen := j.sighting.Load(); seen != nil {
		done.Sighting = *seen
	}
	if j.dump != nil {
		done.Dump = new(<-j.dump)
	}
	j.send(done)
	j.forget(j.number)
	close(j.done)
}

// mayLeave waits as a job must that has succeeded so far, and reports whether it still has.
func (j *hostJob) mayLeave() bool {
	if j.ranks.Settle() && !j.ranks.Stopping() {
		j.send(link.Settled(true))
		select {
		case <-j.leave:
		case <-j.ranks.Stopped():
		}
	}
	return !j.ranks.Stopping()
}

// awaitCleanUp gives up on a job that is stuck, as a survey can be on a dead file server. Ranks that
// a scheduler has told to end may take as long as it allows.
func (j *hostJob) awaitCleanUp() {
	limit := j.Timing.ShortGrace() + 3*rank.KillWait
	for waited := time.Duration(0); waited == 0 || j.ranks.Cancelled() && waited < j.Timing.TermGrace+limit; waited += limit {
		select {
		case <-j.done:
			return
		case <-time.After(limit):
		}
	}
	j.Log.Note(fmt.Sprintf("the agent did not finish within %s", limit))
}

// scan finds the library behind a script, which no survey can. One rank stands for all.
func (j *hostJob) scan() (hasFiles bool) {
	if j.sighting.Load() == nil && !job.AnyContact(j.wireup.Progress()) {
		for _, child := range j.ranks.Running() {
			if seen := process.Sight(child.PID); seen.Library != "" {
				j.Log.Note("a rank has loaded an MPI", "library", seen.Library)
				j.sighting.Store(&seen)
			}
			break
		}
	}
	return j.wireup.HasFiles()
}
