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
	// Data is lent: the memory is used again once the Payload is released.
	Data []byte
	// Last says that the stream has ended.
	Last bool
	// Cost is the Credit to return for it.
	Cost    int
	Payload Payload
}

// Credit lets a host send this much more Output.
type Credit int

// Input is a piece of the launcher's stdin, which InputTaken answers, or else a Resize.
type Input struct {
	Data []byte
	Last bool
	// Offer says that Data is still in the launcher's stdin, and stays there but for what the rank reads.
	Offer bool
	// Resize is the new size of the rank's console.
	Resize  Size
	Payload Payload
}

// InputTaken asks for more Input, unless no rank on the host reads any longer.
type InputTaken struct {
	Closed bool
	// Read is how much of an Offer the rank has read.
	Read int
}

// Discard says that nobody reads the output any longer.
type Discard bool

// A Screen is the user's terminal, as far as the ranks' pseudo-terminals take after it.
type Screen struct {
	Size Size
	// Console gives the one rank that reads stdin a terminal of its own for it, which gets every key.
	Console bool
	// Stderr puts that rank's stderr on the same terminal.
	Stderr bool
	// Erase and Interrupt are the user's keys for these.
	Erase, Interrupt byte
}

// A Size is that of a terminal, or zero when it is not known.
type Size struct{ Rows, Columns uint16 }
