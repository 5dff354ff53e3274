package agent

import (
	"sync"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// exitDelay is how long news of a rank's success waits for that of its neighbours.
const exitDelay = 20 * time.Millisecond

// exitBatch gathers exits, so that the launcher gets about one message for each host, not for each rank.
type exitBatch struct {
	// playing counts the ranks that a StandIn has yet to end. It belongs to the loop.
	playing int

	mu   sync.Mutex
	held link.Exits
}

// reportExit holds back only a success, and that only while other ranks run here.
func (a *Agent) reportExit(exit link.Exit) {
	b := &a.exits
	b.mu.Lock()
	b.held = append(b.held, exit)
	first := len(b.held) == 1
	b.mu.Unlock()
	succeeded := exit.Status.Shell() == 0 && (exit.Stage == job.StageFinalized || exit.Stage == job.StageStarted)
	switch {
	case !succeeded || !a.remote || len(a.running)+b.playing == 0:
		a.flushExits()
	case first:
		time.AfterFunc(exitDelay, a.flushExits)
	}
}

func (a *Agent) flushExits() {
	b := &a.exits
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.held) > 0 {
		a.send(b.held)
		b.held = nil
	}
}
