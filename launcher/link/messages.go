// Package link carries messages along one edge of the agent tree.
//
//	parent                              agent
//	                              ◀──   Call        only when it calls back over TCP
//	Setup, or Redirect            ──▶
//	Branch                        ──▶               ssh: start these hosts too
//	                              ◀──   Greeting    the host's facts
//	Start                         ──▶               once for each world
//	pmi.Down, Input, Credit, …    ◀─▶   pmi.Up, Output, Exit, …
//	Stop                          ──▶               only when the job fails
//	End                           ──▶               when every rank has exited
//	                              ◀──   Done        after the last Output
//	close                         ──▶               the agent exits
package link

import (
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/pmi"
)

// AllHosts addresses a message to every agent.
const AllHosts = pmi.AllHosts

// A Message travels between the launcher and one host, or down to all.
type Message struct {
	// Host is the sender on the way up and the addressee on the way down.
	Host int
	Body any
}

// bodies lists every type that a Message may hold.
func bodies() []any {
	return []any{
		Call{}, Redirect{}, Setup{}, Branch{}, Greeting{}, Unreached{}, Lost{}, Start{}, Started{}, Exit{}, Abort{},
		Warning{}, Waiting(0), Output{}, Credit(0), Input{}, InputTaken{}, Signal(0), Interrupted(0), Suspend(false), Stop(0),
		Discard(false), Ask{}, Answer{}, End(false), Done{}, ping(false), &pmi.Up{}, &pmi.Down{},
	}
}

// Call opens a link from an agent that a scheduler started.
type Call struct {
	// Name is the host that the agent takes itself for.
	Name string
	// Addresses says where it takes calls of other agents.
	Addresses []string
	// Direct says that it could not reach the parent that it was given.
	Direct bool
}

// Redirect tells a caller its host number, in the message, and its parent.
type Redirect struct{ Addresses []string }

// Setup tells an agent its host number, in the message, and all that is the same for every host.
type Setup struct {
	// Env is the environment that ranks inherit, but for HostVariables.
	Env           job.Env
	HostVariables job.Names
	Limits        process.Limits
	Programs      []job.Program
	// Probe says what to survey. The agent fills in its Programs.
	Probe  job.Probe
	Timing Timing
	Fanout int
	// Window is how many bytes of output a host may send before it needs Credit.
	Window int
	// SignalsReachRanks says that a signal which the scheduler sends an agent also goes to its ranks.
	SignalsReachRanks bool
	LogLevel          string
}

// Timing holds the limits on waiting.
type Timing struct {
	// Grace lies between the signal that asks ranks to end and SIGKILL.
	Grace time.Duration
	// TermGrace replaces Grace after a SIGTERM from outside.
	TermGrace time.Duration
	// Silence is how long a link may be quiet before it counts as cut.
	Silence time.Duration
	// Connect is how long an agent may take to appear.
	Connect time.Duration
}

// A Target is a host to reach.
type Target struct {
	Host       int
	Name, User string
}

// Branch asks an agent to start agents on other hosts.
type Branch struct {
	// Shell is ssh with its options, and Line is what the remote login shell gets.
	Shell   []string
	Line    string
	Targets []Target
}

// Greeting reports a host's survey.
type Greeting struct {
	// Facts is left out on a link that has already carried equal ones; Digest then names them.
	Facts  *job.Facts
	Digest [32]byte
	// Problems has an entry for each program, and Fault says why the survey itself failed.
	Problems []Problem
	Fault    Problem
}

// A Problem is why something cannot run. The zero value is none.
type Problem struct {
	Status int
	Text   string
}

// Unreached says that the first of Branch's targets could not be started, nor therefore the rest.
type Unreached struct {
	Branch Branch
	Text   string
}

// Lost says that the link to the first of Hosts broke. The others lay behind it.
type Lost struct {
	Hosts []int
	Text  string
}

// Start makes a world known, and starts its ranks on this host.
type Start struct {
	World *job.World
	Stdin job.RankChoice
	// OwnStdin hands the rank the agent's own stdin, in place of Input.
	OwnStdin              bool
	Terminal, MergeStderr bool
	// Report asks for Started.
	Report bool
}

// Started tells where a rank really runs.
type Started struct {
	ID   job.RankID
	PID  int
	CPUs job.IntSet
}

// Exit tells how a rank ended, or why it did not start.
type Exit struct {
	ID      job.RankID
	Status  process.Status
	Stage   job.Stage
	Problem Problem
}

// Abort passes on MPI_Abort.
type Abort struct {
	ID   job.RankID
	Code int
	Text string
}

// Warning is a sentence of ours about a rank.
type Warning struct {
	ID   job.RankID
	Text string
}

// Waiting says that a rank of this world has entered a fence.
type Waiting int

// Output is a piece of what a rank wrote.
type Output struct {
	ID     job.RankID
	PID    int
	Stream job.Stream
	Data   []byte
	// Last says that the stream has ended.
	Last bool
	// Cost is the Credit to return for it.
	Cost int
}

// Credit lets a host send this much more Output.
type Credit int

// Input is a piece of the launcher's stdin. The next one waits for InputTaken.
type Input struct {
	Data []byte
	Last bool
}

// InputTaken asks for more Input, unless no rank on the host reads any longer.
type InputTaken struct{ Closed bool }

// Signal is passed on to the ranks.
type Signal syscall.Signal

// Interrupted says that an agent was itself told to end.
type Interrupted syscall.Signal

// Suspend stops the ranks or lets them go on. A suspended link may stay silent.
type Suspend bool

// Stop ends the ranks with this signal and, after the grace, SIGKILL.
type Stop syscall.Signal

// StopAfterTerm is the Stop for a SIGTERM from outside, with the longer grace.
const StopAfterTerm = -Stop(syscall.SIGTERM)

// Discard says that nobody reads the output any longer.
type Discard bool

// Ask requests an Answer.
type Ask struct {
	Number int
	Stacks bool
}

// Answer tells where a host's ranks stand.
type Answer struct {
	// Number is that of the Ask.
	Number   int
	Progress []job.Progress
	Stacks   []job.Stack
}

// End asks an agent to clean up.
type End bool

// Done is an agent's last message.
type Done struct {
	Progress []job.Progress
	// Ended names the programs that ranks had left running.
	Ended []string
	// LoadedMPI is as in job.Outcome.
	LoadedMPI string
}

type ping bool

// bulk reports whether a message must keep its place among the output. All others overtake it.
func (m Message) bulk() bool {
	switch m.Body.(type) {
	case Output, Input, Done:
		return true
	}
	return false
}
