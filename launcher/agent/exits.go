package agent

import (
	"slices"
	"sync"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
)

// exitDelay is how long news of a rank's success waits for that of its neighbours.
const exitDelay = 20 * time.Millisecond

// unknownRank marks a core file of some other process than the rank that was to have left it.
const unknownRank = -1

// exitBatch gathers exits, so that the launcher gets about one message for each host, not for each rank.
type exitBatch struct {
	mu   sync.Mutex
	held link.Exits
}

// outputReleased is the exit of a rank whose output was held for a while after it.
type outputReleased rank.Exit

// exited takes a script that has left its program in the background, as in "./app &", to run on
// for as long as that holds its output. The program may yet call MPI_Init.
func (j *hostJob) exited(exit rank.Exit) {
	if exit.Dump != nil && j.dump == nil {
		j.dump = make(chan job.Crash, 1)
		go func() {
			crash, own := exit.Dump.Examine(j.System)
			if crash.Rank = exit.ID; !own {
				crash.Rank.Rank = unknownRank
			}
			j.dump <- crash
		}()
	}
	if exit.Status != (process.Status{}) || j.Timing.EndLeftovers || !j.ranks.OutputHeld(exit.ID) || j.hasSpoken(exit.ID) {
		j.reportExit(exit)
		return
	}
	go func() {
		j.ranks.AwaitOutput(exit.ID)
		j.inbox.Put(outputReleased(exit))
	}()
}

// hasSpoken reports whether a rank has reached us, and so was the MPI program itself or has waited for it.
func (j *hostJob) hasSpoken(id job.RankID) bool {
	return slices.ContainsFunc(j.wireup.Progress(), func(p job.Progress) bool { return p.ID == id && p.Stage != job.StageStarted })
}

// reportExit holds back only a success, and that only while other ranks run here.
func (j *hostJob) reportExit(exit rank.Exit) {
	j.running--
	stage, b := j.wireup.Exited(exit.ID), &j.exits
	b.mu.Lock()
	b.held = append(b.held, link.Exit{ID: exit.ID, Status: exit.Status, Usage: exit.Usage, Memory: exit.Memory, Stage: stage})
	first := len(b.held) == 1
	b.mu.Unlock()
	succeeded := exit.Status.Shell() == 0 && (stage == job.StageFinalized || stage == job.StageStarted)
	switch {
	case !succeeded || !j.remote || j.running == 0:
		j.flushExits()
	case first:
		time.AfterFunc(exitDelay, j.flushExits)
	}
}

func (j *hostJob) flushExits() {
	b := &j.exits
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.held) > 0 {
		j.send(b.held)
		b.held = nil
	}
}

// peerFailed says that the job goes on without some rank.
type peerFailed struct{}

// signalPeerFailure spares the programs that have no handler, which Hydra's signal would kill.
func (j *hostJob) signalPeerFailure() {
	if j.failureSignal == 0 {
		return
	}
	for _, child := range j.ranks.Running() {
		if pid := process.Program(child.PID); process.Catches(pid, j.failureSignal) {
			process.SignalAll([]int{pid}, j.failureSignal)
		}
	}
}
