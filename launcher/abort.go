package launcher

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

const (
	// lostPeerCode is MPI_ERR_UNKNOWN, with which Open MPI aborts when a peer's socket closes.
	lostPeerCode = 14
	// causeWait is how long such an abort waits for news of the peer, which may be behind a wrapper or on another host.
	causeWait = time.Second
)

// An echoState holds the aborts that may only echo another rank's death.
type echoState struct {
	first *job.Failure
	ranks map[job.RankID]bool
}

func (j *Job) aborted(host int, abort link.Abort) {
	failure := job.Failure{Kind: job.FailedAbort, Rank: abort.ID, Host: j.Hosts[host].Name, Code: abort.Code, Text: abort.Text}
	flavor := j.worlds[abort.ID.World].Flavor
	if abort.Code != lostPeerCode || flavor.Linked && flavor.Name != job.FlavorOpenMPI {
		j.fail(failure)
		return
	}
	if j.echo.first == nil {
		j.echo = echoState{first: &failure, ranks: map[job.RankID]bool{}}
		j.after(causeWait, j.blameEcho)
	}
	j.echo.ranks[abort.ID] = true
}

// blameEcho ends the job for an abort that has been waiting, unless its cause has come to light and done so.
func (j *Job) blameEcho() {
	if j.echo.first != nil {
		j.fail(*j.echo.first)
	}
}
