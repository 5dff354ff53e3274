package job

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/intset"
)

// A Stream is a rank's standard output or error.
type Stream int

// The streams, usable as indexes.
const (
	Stdout Stream = iota
	Stderr
)

func (s Stream) String() string { return [...]string{"stdout", "stderr"}[s] }

// Output says how the ranks' output is shown.
type Output struct {
	// Prefix goes before each line.
	Prefix Pattern
	// Files names, for each stream, the file that gets a rank's output.
	Files [2]Pattern
	// CopyToTerminal shows output that goes to Files on the launcher's streams too.
	CopyToTerminal bool
	MergeStderr    bool
	// XMLRoot, when set, asks for Open MPI's XML form, inside an element of this name.
	XMLRoot string
	// Only, unless empty, lists the ranks whose output is shown.
	Only intset.Set
	// Terminal makes each rank's stdout a pseudo-terminal, so that C's stdio flushes every line.
	Terminal bool
	Console  Console
}

// Shows reports whether a stream of the ranks goes to the launcher's.
func (o Output) Shows(stream Stream) bool { return o.Files[stream] == "" || o.CopyToTerminal }

// Unchanged reports whether a rank's stdout goes to the launcher's alone, byte for byte.
func (o Output) Unchanged(rank int) bool {
	return o.Prefix == "" && o.XMLRoot == "" && o.Files[Stdout] == "" && (len(o.Only) == 0 || o.Only.Has(rank))
}

// A Console says whether the one rank that reads the user's terminal gets every key, Ctrl-C included.
type Console string

// The choices. ConsoleAuto goes by the rank's command line.
const (
	ConsoleAuto Console = ""
	ConsoleYes  Console = "yes"
	ConsoleNo   Console = "no"
)

// A Pattern is text with these escapes:
//
//	%r rank                      %h host             %t seconds since the launch
//	%R rank, padded with zeros   %p host's number    %c time as "Fri Jan 16 09:30:00 2026"
//	%g world, from 0             %P process id       %d time as "2026-01-16 09:30:00"
//	%j world, from 1             %s stdout, stderr   %% a percent sign
//	%n world's name
type Pattern string

// An Origin is where and when a piece of output was written.
type Origin struct {
	World      *World
	Rank       int
	PID        int
	Stream     Stream
	Start, Now time.Time
}

// Expand replaces the escapes.
func (p Pattern) Expand(from Origin) string {
	var text strings.Builder
	for i := 0; i < len(p); i++ {
		if p[i] != '%' || i+1 == len(p) {
			text.WriteByte(p[i])
			continue
		}
		i++
		text.WriteString(from.escape(p[i]))
	}
	return text.String()
}

func (o Origin) escape(letter byte) string {
	switch letter {
	case 'r':
		return strconv.Itoa(o.Rank)
	case 'R':
		return fmt.Sprintf("%0*d", len(strconv.Itoa(o.World.Size())), o.Rank)
	case 'g':
		return strconv.Itoa(o.World.ID)
	case 'j':
		return strconv.Itoa(o.World.ID + 1)
	case 'n':
		return o.World.Name
	case 'h':
		return o.World.HostOf(o.Rank).Name
	case 'p':
		return strconv.Itoa(o.World.HostIndex(o.Rank))
	case 'P':
		return strconv.Itoa(o.PID)
	case 's':
		return o.Stream.String()
	case 't':
		return fmt.Sprintf("%f", o.Now.Sub(o.Start).Seconds())
	case 'c':
		return o.Now.Format(time.ANSIC)
	case 'd':
		return o.Now.Format(time.DateTime)
	}
	return string(letter)
}
