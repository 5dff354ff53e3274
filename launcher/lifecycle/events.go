package lifecycle

import (
	"syscall"
	"time"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
)

// An Event is something that has happened to a job. A new way for a job to end is a new Event.
type Event interface{ happen(*Machine) }

// The events. Each one's effect stands in the file of its subject.
type (
	// Tick says how long ago the job began. It comes before each other event, and at each Deadline.
	Tick time.Duration

	// HostJoined says that a host's agent has taken the job on.
	HostJoined struct {
		Host int
		// InProcess says that the agent is part of the launcher, and so cannot be cut off.
		InProcess bool
	}
	// HostsSilent says that nothing comes from some hosts, or that it does again.
	HostsSilent link.Silent
	// HostsLost says that the link to some hosts broke.
	HostsLost link.Lost
	// HostsOutlived is HostsLost in a fault-tolerant job whose ranks have all met.
	HostsOutlived link.Lost
	// CommandKilled says that the scheduler's command which started a host's agent got SIGKILL.
	CommandKilled struct {
		Host int
		Text string
	}
	// HostSettled says that a host waits to hear whether what its ranks left running may stay.
	HostSettled int
	// HostDone says that a host has finished with the job.
	HostDone struct {
		Host int
		link.Done
	}

	// WorldStarted says that the hosts have been told to start a world.
	WorldStarted struct{ World *job.World }
	// WorldWaiting says that a rank waits for all the others of this world.
	WorldWaiting int
	// RankAborted is a call of MPI_Abort.
	RankAborted link.Abort
	// RankExited is the end of a rank, or its failure to start.
	RankExited link.Exit
	// RanksGone says that another launcher, which tells only of failures, has ended with all its ranks.
	RanksGone struct{}
	// Failed is a failure that was found elsewhere, as in writing the output.
	Failed struct {
		job.Failure
		// Patience is how long the ranks may run on after it.
		Patience time.Duration
	}

	// Signalled is a signal to the launcher.
	Signalled syscall.Signal
	// AgentSignalled says that a host's agent was told to end.
	AgentSignalled struct {
		Host   int
		Signal syscall.Signal
	}
	// Answered brings the hosts' joined answers to an Ask.
	Answered struct {
		Ask
		link.Answer
	}

	// ReaderStalled says for how long a write of the job's output has been waiting.
	ReaderStalled time.Duration
	// OutputFlushed says that FlushOutput has been carried out.
	OutputFlushed struct{}
)

// An Action is something that a Machine's owner must do.
type Action any

// The actions.
type (
	// Send passes a message to every host's agent.
	Send struct{ Body any }
	// Ask is to be put to all hosts, and returned in Answered.
	Ask struct {
		About Subject
		// Number is the world's, or the suspension's.
		Number int
	}
	// NameMissing tells the user which ranks keep a world from starting up.
	NameMissing struct {
		World int
		Ranks intset.Set
	}
	// NameEnded tells the user of the programs that were ended while they could still write output.
	NameEnded struct{ Hosts, Programs []string }
	// GoOnWithout tells the other ranks of those that were lost with a host.
	GoOnWithout struct {
		Host  int
		Ranks []job.RankID
	}
	// StopSelf stops the launcher, as Ctrl-Z asks.
	StopSelf struct{}
	// WatchReader asks for ReaderStalled, again and again.
	WatchReader struct{}
	// FlushOutput asks for all that waits to be written.
	FlushOutput struct{}
)

// A Subject is what an Ask is about.
type Subject int

// The subjects.
const (
	AboutStartUp    Subject = iota // how far the ranks have come
	AboutSuspension                // nothing: the answer shows that the ranks have been stopped
	AboutStacks                    // where the ranks stand
)

func (e Answered) happen(m *Machine) {
	switch e.About {
	case AboutStartUp:
		m.nameMissing(e.Ask.Number, e.Progress)
	case AboutSuspension:
		m.stopSelf(e.Ask.Number)
	case AboutStacks:
		m.outcome.Stacks = e.Stacks
		m.timeOut()
	}
}
