package link

import "mpishim/job"

func streamBodies() []any {
	return []any{Output{}, Credit(0), Input{}, InputTaken{}, Discard(false)}
}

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

// Discard says that nobody reads the output any longer.
type Discard bool

// A Screen is the user's terminal, as far as the ranks' pseudo-terminals take after it.
type Screen struct {
	Rows, Columns uint16
	// Console gives the one rank that reads stdin a terminal of its own for it, which gets every key.
	Console bool
	// Stderr puts that rank's stderr on the same terminal.
	Stderr bool
}
