package agent

import (
	"sync/atomic"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/claim"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/poll"
	"mpishim/launcher/rank"
	"mpishim/launcher/wireup"
	"mpishim/pmi"
)

// A hostJob is the part of one job that runs on this host. Its fields belong to its loop.
type hostJob struct {
	*Agent
	link.Open
	number int
	inbox  *mailbox.Box[any]
	// leave is closed when leftovers may stay, and done when the job has been cleaned up here.
	leave, done chan struct{}

	// rankEnv is what ranks inherit here, and loginEnv what they do where the launcher's is not to travel.
	rankEnv, loginEnv job.Env

	facts  *job.Facts
	poller poll.Loop
	ranks  *rank.Group
	wireup *wireup.Server // nil until a world has started
	claims claim.Set
	// worlds counts those that are known, and running the ranks whose exit has not been reported.
	worlds, running int
	// sighting is an MPI that a rank was seen to run before any had spoken to us.
	sighting atomic.Pointer[job.Sighting]
	// dump brings what was found of the first rank that may have left a core file. It is nil until one has.
	dump chan job.Crash
	// failureSignal, unless 0, tells ranks that a peer has failed.
	failureSignal syscall.Signal
	tally         tallyState
	exits         exitBatch
	end           *link.End
}

func (a *Agent) openJob(number int, open link.Open) *hostJob {
	j := &hostJob{Agent: a, Open: open, number: number, inbox: mailbox.New[any](), leave: make(chan struct{}), done: make(chan struct{})}
	j.ranks = rank.NewGroup(rank.Config{
		System: a.System, Processes: a.Processes, Poller: &j.poller, Log: a.Log, Job: number,
		Timing: open.Timing, Window: open.Window, SignalsReachRanks: a.setup.SignalsReachRanks,
		Send: j.send, Exited: func(exit rank.Exit) { j.inbox.Put(exit) }, Scan: j.scan,
	})
	go j.loop()
	return j
}

func (j *hostJob) send(body any) { j.up(link.Message{Host: j.host, Job: j.number, Body: body}) }

// deliver lets what concerns the flow of output pass the loop by.
func (j *hostJob) deliver(body any) {
	switch body := body.(type) {
	case link.Credit:
		j.ranks.Credit(int(body))
	case link.Discard:
		j.ranks.Discard()
	case link.Abandon:
		j.ranks.Discard()
		j.inbox.Put(body)
	default:
		j.inbox.Put(body)
	}
}

func (j *hostJob) loop() {
	j.greet()
	for j.end == nil || j.running > 0 {
		<-j.inbox.Ready()
		j.handleNext()
	}
	if j.Tallies {
		j.sendLastTally()
	}
	go j.finish(j.end.Failed) // signals must still be obeyed while it waits for leftovers
	for {
		select {
		case <-j.inbox.Ready():
			j.handleNext()
		case <-j.done:
			return
		}
	}
}

func (j *hostJob) handleNext() {
	event, _ := j.inbox.Take()
	j.noteEvent(event)
	switch event := event.(type) {
	case link.Start:
		began := time.Now()
		j.startWorld(event)
		j.noteStart(began)
	case *pmi.Down:
		if j.wireup != nil {
			j.wireup.Deliver(event)
		}
	case link.Input:
		if j.end == nil {
			j.ranks.Feed(event)
		}
	case link.Poll:
		j.sendTally()
	case link.Ask:
		j.answer(event)
	case peerFailed:
		j.signalPeerFailure()
	case rank.Exit:
		j.exited(event)
	case outputReleased:
		j.reportExit(rank.Exit(event))
	case link.Signal:
		j.ranks.Forward(syscall.Signal(event))
	case link.Suspend:
		j.ranks.Suspend(bool(event))
	case link.Stop:
		j.ranks.Stop(event)
	case link.End:
		j.end = &event
	case link.Leave:
		close(j.leave)
	case link.Abandon:
		j.end = &link.End{Failed: true}
		j.ranks.Stop(link.Stop{Signal: syscall.SIGTERM, Echoed: true, Grace: j.Timing.ShortGrace()})
	}
}
