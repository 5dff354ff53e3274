package lifecycle

import (
	"math"
	"time"

	"mpishim/job"
	"mpishim/mpi"
)

// causeWait is how long an abort that may only echo a peer's death waits for news of the peer, which may
// be behind a wrapper or on another host.
const causeWait = time.Second

type ranks struct {
	worlds  []*world
	running int
	// anyFinished says that some rank has come through MPI_Finalize.
	anyFinished bool
	// echo is the first abort that may only echo another rank's death, and echoing holds the ranks of all such.
	echo    *job.Failure
	echoing map[job.RankID]bool
	// progressAt gives the place of each kind of rank in the Outcome's Progress.
	progressAt map[progressKind]int
}

type progressKind struct {
	world       int
	stage       job.Stage
	failedFirst bool
}

type world struct {
	*job.World

	statuses []int
	exited   []bool
	// waiting says that a rank has entered a fence.
	waiting bool
	// deserter is the first rank that left before its first fence, and so never joins one.
	deserter *job.Failure
}

func (e WorldStarted) happen(m *Machine) {
	size := e.World.Size()
	m.ranks.worlds = append(m.ranks.worlds, &world{
		World: e.World, statuses: make([]int, size), exited: make([]bool, size),
	})
	m.outcome.Worlds = append(m.outcome.Worlds, e.World)
	if e.World.ID == 0 {
		if m.outcome.FewestPageFaults = math.MaxInt64; m.config.KeepUsage {
			m.outcome.Usage = make([]job.Usage, size)
		}
	}
	m.ranks.running += size
	m.phase = running
}

// Running reports whether a rank has yet to exit.
func (m *Machine) Running(id job.RankID) bool { return !m.ranks.worlds[id.World].exited[id.Rank] }

// Status tells how one that has exited did.
func (m *Machine) Status(id job.RankID) int { return m.ranks.worlds[id.World].statuses[id.Rank] }

func (r *ranks) noteExit(w *world, rank, status int) (isNews bool) {
	if w.exited[rank] {
		return false
	}
	w.exited[rank], w.statuses[rank] = true, status
	r.running--
	return true
}

func (m *Machine) noteUsage(id job.RankID, usage job.Usage) {
	if id.World > 0 {
		return
	}
	if m.outcome.FewestPageFaults = min(m.outcome.FewestPageFaults, usage.PageFaults); m.config.KeepUsage {
		m.outcome.Usage[id.Rank] = usage
	}
}

// noteProgress keeps the Outcome's list as short for a million ranks as for a few.
func (m *Machine) noteProgress(rank job.Progress) {
	kind := progressKind{world: rank.ID.World, stage: rank.Stage}
	kind.failedFirst = len(m.outcome.Failures) > 0 && m.outcome.Failures[0].Rank == rank.ID
	if at, listed := m.ranks.progressAt[kind]; listed {
		m.outcome.Progress[at].Others++
		return
	}
	m.ranks.progressAt[kind], m.outcome.Progress = len(m.outcome.Progress), append(m.outcome.Progress, rank)
}

func (RanksGone) happen(m *Machine) {
	for _, w := range m.ranks.worlds {
		for rank := range w.exited {
			m.ranks.noteExit(w, rank, 0)
		}
	}
}

func (e RankExited) happen(m *Machine) {
	w := m.ranks.worlds[e.ID.World]
	if !m.ranks.noteExit(w, e.ID.Rank, max(e.Status.Shell(), e.Problem.Status)) {
		return
	}
	if m.noteUsage(e.ID, e.Usage); m.ranks.echoing[e.ID] {
		return
	}
	m.ranks.anyFinished = m.ranks.anyFinished || e.Stage == job.StageFinalized
	failure, request := e.failure(w), &m.config.Request
	switch {
	case failure.Kind == job.FailedDeserted: // only if others come to wait for it
	case failure.Kind == job.FailedStart:
		m.fail(failure)
	case request.FaultTolerant && e.Stage == job.StageWired:
		m.survive(failure)
	case request.RunsOnAfter(failure, e.inMPI()):
		m.record(failure)
	default:
		m.fail(failure)
	}
	if e.Stage < job.StageWired && w.deserter == nil {
		w.deserter = new(failure)
		m.checkDeserted(w)
	}
}

func (e RankExited) inMPI() bool { return e.Stage == job.StageInit || e.Stage == job.StageWired }

// failure tells what is wrong with an exit, or what would be if other ranks waited for this one.
func (e RankExited) failure(w *world) job.Failure {
	failure := job.Failure{Kind: job.FailedExit, Rank: e.ID, Host: w.HostOf(e.ID.Rank).Name, Code: e.Status.Code, Memory: e.Memory}
	switch {
	case e.Problem.Status != 0:
		failure.Kind, failure.Code, failure.Text = job.FailedStart, e.Problem.Status, e.Problem.Text
	case e.Status.Signal != 0:
		failure.Kind, failure.Code = job.FailedSignal, int(e.Status.Signal)
	case failure.Code == 0 && e.inMPI():
		failure.Kind = job.FailedUnfinalized
	case failure.Code == 0:
		failure.Kind = job.FailedDeserted
	}
	return failure
}

// checkDeserted ends a job whose ranks wait for one that has left without joining them.
func (m *Machine) checkDeserted(w *world) {
	if !w.waiting || w.deserter == nil {
		return
	}
	if w.deserter.Kind == job.FailedDeserted {
		m.record(*w.deserter)
	}
	m.stopForFailure()
}

func (e RankAborted) happen(m *Machine) {
	w := m.ranks.worlds[e.ID.World]
	failure := job.Failure{Kind: job.FailedAbort, Rank: e.ID, Host: w.HostOf(e.ID.Rank).Name, Code: e.Code, Text: e.Text}
	if !mpi.MayEchoPeersDeath(w.Flavor, e.Code) || m.phase > running {
		m.fail(failure)
		return
	}
	if m.ranks.echo == nil {
		m.ranks.echo, m.ranks.echoing = &failure, map[job.RankID]bool{}
		m.after(causeWait, m.blameEcho)
	}
	m.ranks.echoing[e.ID] = true
}

// blameEcho ends the job for an abort that has been waiting, unless its cause has come to light and done so.
func (m *Machine) blameEcho() {
	if m.ranks.echo != nil {
		m.fail(*m.ranks.echo)
	}
}
