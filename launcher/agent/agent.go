// Package agent does a job's work on one host: it surveys the host, starts the ranks, passes on
// their output and signals, and leaves nothing behind.
package agent

import (
	"sync/atomic"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/claim"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
	"mpishim/launcher/trace"
	"mpishim/launcher/wireup"
	"mpishim/pmi"
)

// Tools is what agents are handed from the other stages.
type Tools struct {
	System    job.System
	Processes *process.Table
	Log       *trace.Log
	Survey    func(job.System, job.Probe) (job.Facts, error)
	// Shift moves a host's ranks off the CPUs that other jobs have taken.
	Shift   func(topology job.Topology, planned []job.IntSet, taken job.IntSet) []job.IntSet
	StandIn StandIn // nil but in a simulation
}

// An Agent serves one host. All of its fields belong to its loop.
type Agent struct {
	Tools
	host  int
	setup link.Setup
	// remote says that this process is not the launcher's.
	remote bool
	up     func(link.Message)
	inbox  *mailbox.Box[any]
	done   chan struct{}

	// rankEnv is what ranks inherit here, and loginEnv what they do where the launcher's is not to travel.
	rankEnv, loginEnv job.Env

	facts  *job.Facts
	wireup *wireup.Server
	claims claim.Set
	output *outputs
	input  *input
	// worlds counts those that are known; running holds the ranks that have not been reaped.
	worlds  int
	running map[job.RankID]*process.Process
	// groups holds the ranks whose process group may still have members.
	groups   []*process.Process
	escapees process.Escapees
	nextTie  time.Time
	sweeper  *process.Sweeper
	memory   process.MemoryWatch
	// sighting is an MPI that a rank was seen to run before any had spoken to us.
	sighting job.Sighting
	tally    tallyState
	exits    exitBatch

	// courier may be called on any goroutine.
	courier signals.Courier
	// cancelled says that the agent of a scheduler's job got SIGTERM, which Slurm may send to it alone.
	cancelled atomic.Bool
	halt      stopState
	ending    bool
}

// Start runs an agent. It sends its messages to up, which must not wait. One inside the launcher is
// handed the survey that the launcher has made; any other gets nil.
func Start(tools Tools, host int, setup link.Setup, surveyed *link.Greeting, up func(link.Message)) *Agent {
	a := &Agent{
		Tools: tools, host: host, setup: setup, remote: surveyed == nil, up: up,
		inbox:   mailbox.New[any](),
		done:    make(chan struct{}),
		running: map[job.RankID]*process.Process{},
		halt:    stopState{warned: map[int]bool{}},
	}
	a.courier.Echo, a.courier.Deliver = setup.Timing.Echo, func(signal syscall.Signal) { a.inbox.Put(due(signal)) }
	a.mergeEnv()
	a.output = newOutputs(setup.Window, a.send)
	if surveyed != nil {
		a.greet(*surveyed)
	}
	go a.loop()
	return a
}

func (a *Agent) send(body any) { a.up(link.Message{Host: a.host, Body: body}) }

// Deliver hands the agent a message. It never waits.
func (a *Agent) Deliver(m link.Message) {
	switch body := m.Body.(type) {
	case link.Credit:
		a.output.credit(int(body))
	case link.Discard:
		a.output.discard()
	default:
		a.inbox.Put(body)
	}
}

// Abandon ends the ranks and the agent, for a job whose launcher is gone.
func (a *Agent) Abandon() {
	a.output.discard()
	a.inbox.Put(abandoned{})
}

func (a *Agent) loop() {
	defer close(a.done)
	if a.remote {
		greeting := Greet(a.Tools, a.setup.Probe, a.setup.Programs, a.inherited)
		greeting.Digest = link.DigestOf(greeting.Facts)
		a.greet(greeting)
	}
	for !a.ending || len(a.running) > 0 {
		<-a.inbox.Ready()
		if event, ok := a.inbox.Take(); ok {
			a.handle(event)
		}
	}
	if a.setup.Tallies {
		a.sendLastTally()
	}
	a.cleanUp()
}

func (a *Agent) handle(event any) {
	a.noteEvent(event)
	switch event := event.(type) {
	case link.Start:
		began := time.Now()
		if a.StandIn != nil {
			a.playWorld(event.World)
		} else {
			a.startWorld(event)
		}
		a.noteStart(began)
	case *pmi.Down:
		if a.wireup != nil {
			a.wireup.Deliver(event)
		}
	case link.Input:
		a.input.feed(event)
	case played:
		a.endPlayed(event)
	case patrol:
		a.patrol(event)
	case link.Poll:
		a.sendTally()
	case link.Ask:
		a.answer(event)
	case link.End:
		a.ending = true
	default:
		a.handleEnding(event)
	}
}
