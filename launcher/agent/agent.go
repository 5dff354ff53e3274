// Package agent does the work of a pool's jobs on one host: it surveys the host, starts the ranks,
// serves PMI, and passes on their output and signals.
package agent

import (
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/trace"
)

// idleTime is when an agent gives back the memory of a pool's earlier jobs, which the ranks may need.
const idleTime = 2 * time.Second

// Tools is what agents are handed from the other stages.
type Tools struct {
	System    machine.System
	Processes *process.Table
	Log       *trace.Log
	// Shift moves a host's ranks off the CPUs that other jobs have taken.
	Shift func(topology job.Topology, planned []intset.Set, taken intset.Set) []intset.Set
}

// An Agent serves one host. It is safe for concurrent use.
type Agent struct {
	Tools
	host  int
	setup link.Setup
	// remote says that this process is not the launcher's.
	remote bool
	up     func(link.Message)

	// starting is held while a job's ranks start, since they inherit the umask and limits of the whole process.
	starting sync.Mutex

	topology atomic.Pointer[job.Topology]

	mu   sync.Mutex
	jobs map[int]*hostJob
	// idle fires when no job has ended for a while.
	idle *time.Timer
}

// InProcess returns an agent that is part of the launcher. It sends its messages to up, which must not wait.
func InProcess(tools Tools, host int, setup link.Setup, up func(link.Message)) *Agent {
	return &Agent{Tools: tools, host: host, setup: setup, up: up, jobs: map[int]*hostJob{}}
}

// Deliver hands the agent a message. It never waits.
func (a *Agent) Deliver(m link.Message) {
	a.mu.Lock()
	j := a.jobs[m.Job]
	if open, isNew := m.Body.(link.Open); isNew && j == nil {
		a.jobs[m.Job] = a.openJob(m.Job, open)
	}
	a.mu.Unlock()
	if j != nil {
		j.deliver(m.Body)
	}
}

func (a *Agent) forget(number int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if delete(a.jobs, number); a.idle == nil {
		a.idle = time.AfterFunc(idleTime, debug.FreeOSMemory)
	}
	a.idle.Reset(idleTime)
}

func (a *Agent) allJobs() []*hostJob {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.jobs))
}

// received passes on a signal that the agent's own process got.
func (a *Agent) received(signal syscall.Signal) {
	for _, j := range a.allJobs() {
		j.ranks.Received(signal)
	}
}

// Abandon ends all jobs, since the launcher is gone.
func (a *Agent) Abandon() {
	for _, j := range a.allJobs() {
		j.deliver(link.Abandon(true))
	}
}

// AwaitCleanUp returns, after Abandon, when the jobs have been cleaned up.
func (a *Agent) AwaitCleanUp() {
	for _, j := range a.allJobs() {
		j.awaitCleanUp()
	}
}
