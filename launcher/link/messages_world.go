package link

import (
	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/pmi"
)

func worldBodies() []any {
	return []any{Start{}, Started{}, Exits(nil), &pmi.Up{}, &pmi.Down{}}
}

// Start makes a world known, and starts its ranks on this host.
type Start struct {
	World *job.World
	Stdin job.RankChoice
	// OwnStdin hands the rank the agent's own stdin, in place of Input.
	OwnStdin              bool
	Terminal, MergeStderr bool
	// Screen describes the terminal of the user, if there is one.
	Screen Screen
	Tools  []job.Tool
	// Hold leaves the ranks stopped before their first instruction.
	Hold bool
	// Report asks for Started.
	Report bool
}

// Started tells where a rank really runs.
type Started struct {
	ID   job.RankID
	PID  int
	Path string
	CPUs intset.Set
}

// Exits tells how some ranks of one host ended, in that order.
type Exits []Exit
