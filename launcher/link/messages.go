// Package link carries messages along one edge of the agent tree.
//
//	parent                              agent
//	                              ◀──   Call        only when it calls back over TCP
//	Setup, or Redirect            ──▶
//	Branch                        ──▶               ssh: start these hosts too
//
//	and for each job, side by side:
//	Open                          ──▶
//	                              ◀──   Greeting    the host's facts
//	Start                         ──▶               once for each world
//	pmi.Down, Input, Credit, …    ◀─▶   pmi.Up, Output, Exit, …
//	Stop                          ──▶               only when the job fails
//	End                           ──▶               when every rank has exited
//	                              ◀──   Settled     only if ranks left something running,
//	Leave, or Stop                ──▶               and then what is to become of it
//	                              ◀──   Done        after the last Output
//
//	close                         ──▶               the agent ends its jobs and exits
package link

import (
	"slices"
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/pmi"
)

const (
	// AllHosts addresses a message to every agent.
	AllHosts = pmi.AllHosts
	// NoJob is the job of a message that concerns the whole pool.
	NoJob = 0
)

// A Message travels between the launcher and one host, or down to all.
type Message struct {
	// Host is the sender on the way up and the addressee on the way down.
	Host int
	// Job is the number that the pool gave it.
	Job  int
	Body any
}

// bodies lists every type that a Message may hold.
func bodies() []any {
	return slices.Concat([]any{Setup{}, Open{}, Warning{}, Logged{}, Poll(false), Tally{}, Ask{}, Answer{}}, reachBodies(), worldBodies(), streamBodies(), endingBodies(), poolBodies())
}

// Setup tells an agent its host number, in the message, and what holds for the whole pool.
type Setup struct {
	Fanout int
	// Connect is how long an agent may take to appear.
	Connect time.Duration
	Silence Silence
	// OpenFiles, unless 0, is the soft limit on them that the agent is to take.
	OpenFiles uint64
	// SignalsReachRanks says that a signal which the scheduler sends an agent also goes to its ranks.
	SignalsReachRanks bool
	LogLevel          string
}

// Open makes a job known, and asks for a Greeting.
type Open struct {
	Inheritance   job.Inheritance
	TaskVariables job.TaskVariables
	Limits        process.Limits
	// OwnLimits says that they differ from the pool's, so that the agent must not take them for itself.
	OwnLimits bool
	Programs  []job.Program
	// Probe says what to survey. The agent fills in its Programs.
	Probe  job.Probe
	Timing Timing
	// Window is how many bytes of output a host may send before it needs Credit.
	Window int
	// Tallies asks for a last Tally before Done.
	Tallies bool

	local *Greeting
}

// WithLocal adds the launcher's survey of its own host, which crosses no link.
func (o Open) WithLocal(survey *Greeting) Open {
	o.local = survey
	return o
}

// Local returns that survey, to an agent inside the launcher.
func (o Open) Local() *Greeting { return o.local }

// Warning is a sentence of ours about a rank.
type Warning struct {
	ID   job.RankID
	Text string
}

// Logged is a line of an agent's diagnostic log.
type Logged struct{ Line []byte }

// Poll requests a Tally from each host that has news.
type Poll bool

// A Tally counts a host's ranks of the first world that have started, connected and passed a fence.
type Tally struct {
	Started, Connected, Wired int
	// The times run from the arrival of Start until the latest of them did so.
	StartedAfter, ConnectedAfter, WiredAfter time.Duration
	// Fences is the most that one of them has entered. Only the last Tally has it.
	Fences int
}

// Ask requests an Answer.
type Ask struct {
	Number int
	Detail Detail
}

// A Detail is what an Ask is for.
type Detail int

// The details.
const (
	Stages    Detail = iota // Progress
	Processes               // their ids and paths
	Usage                   // Progress, and all about the Processes
	Stacks
)

// Answer tells where a host's ranks stand.
type Answer struct {
	// Number is that of the Ask.
	Number    int
	Progress  []job.Progress
	Processes []job.RankProcess
	Stacks    []job.Stack
}

// bulk reports whether a message must keep its place among the output. All others overtake it.
func (m Message) bulk() bool {
	switch m.Body.(type) {
	case Output, Input, Done:
		return true
	}
	return false
}
