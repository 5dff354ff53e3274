package rank

import (
	"cmp"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// Streams says what a rank gets for its standard streams.
type Streams struct {
	Stdin          Source
	Stdout, Stderr Destination
	// Null is a descriptor of /dev/null.
	Null uintptr
	// Screen is what its terminals take after.
	Screen link.Screen
	// Alone says that no other rank's lines could mix with its own. Tagged says that the rest of a line
	// which is sent in pieces would lack its tag.
	Alone, Tagged bool
}

// A Source is where a rank's stdin comes from.
type Source int

// The sources.
const (
	FromNull    Source = iota
	FromOurs           // this process's own
	FromPipe           // Group.Feed
	FromConsole        // the same, through a controlling terminal that is its stdout too
)

// A Destination is where a rank's stdout or stderr goes.
type Destination int

// The destinations.
const (
	ToPipe     Destination = iota // Config.Send
	ToTerminal                    // the same, through a pseudo-terminal
	ToOurs                        // this process's own
	ToStdout                      // wherever its stdout goes
)

// openStreams are the standard streams of a rank that is about to start.
type openStreams struct {
	Streams
	theirs []uintptr
	ends   []process.Ends
	// stdin is our end of it, or -1.
	stdin   int
	outputs []*outputStream
	failure error
}

func (choice Streams) open() (*openStreams, error) {
	s := &openStreams{Streams: choice, stdin: -1}
	switch s.Stdin {
	case FromNull:
		s.theirs = []uintptr{s.Null}
	case FromOurs:
		s.theirs = []uintptr{uintptr(syscall.Stdin)}
	case FromPipe:
		s.stdin = s.take(process.EndsToChild())
	case FromConsole:
		s.openConsole()
	}
	if s.Stdin != FromConsole {
		s.openOutput(job.Stdout, s.Stdout)
	}
	if s.failure == nil {
		s.openOutput(job.Stderr, s.Stderr)
	}
	if s.failure != nil {
		s.handOver(false)
		return nil, s.failure
	}
	return s, nil
}

// take makes one end the rank's next descriptor, and returns ours.
func (s *openStreams) take(ends process.Ends, err error) int {
	if s.failure = cmp.Or(s.failure, err); err == nil {
		s.ends, s.theirs = append(s.ends, ends), append(s.theirs, uintptr(ends.Theirs))
	}
	return ends.Ours
}

func (s *openStreams) openOutput(stream job.Stream, to Destination) {
	switch to {
	case ToPipe:
		s.addOutput(stream, s.take(process.EndsFromChild()), false)
	case ToTerminal:
		s.addOutput(stream, s.take(process.TerminalEndsFromChild()), true)
	case ToOurs:
		s.theirs = append(s.theirs, uintptr(len(s.theirs)))
	case ToStdout:
		s.theirs = append(s.theirs, s.theirs[syscall.Stdout])
	}
}

func (s *openStreams) addOutput(stream job.Stream, descriptor int, terminal bool) {
	if terminal && s.failure == nil {
		resize(descriptor, s.Screen.Size)
	}
	s.outputs = append(s.outputs, &outputStream{
		descriptor: descriptor, terminal: terminal, piece: link.Output{Stream: stream}, linger: linger{alone: s.Alone, tagged: s.Tagged},
	})
}

// openConsole makes one terminal both stdin and stdout. We write and read through two descriptors,
// since each has an owner that closes it.
func (s *openStreams) openConsole() {
	ends, err := process.TerminalEnds(func(modes *unix.Termios) {
		modes.Iflag |= unix.IUTF8
		modes.Cc[unix.VERASE], modes.Cc[unix.VINTR] = s.Screen.Erase, s.Screen.Interrupt
	})
	if s.stdin = s.take(ends, err); err != nil {
		return
	}
	var stdout int
	stdout, s.failure = unix.FcntlInt(uintptr(ends.Ours), unix.F_DUPFD_CLOEXEC, 0)
	s.theirs, s.ends = append(s.theirs, uintptr(ends.Theirs)), append(s.ends, process.Ends{Ours: stdout, Theirs: -1})
	s.addOutput(job.Stdout, stdout, true)
}

func resize(terminal int, size link.Size) {
	if size != (link.Size{}) {
		_ = unix.IoctlSetWinsize(terminal, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	}
}

// ourPipes lists the outputs that only this rank will write to.
func (s *openStreams) ourPipes() (descriptors []uintptr) {
	for _, output := range s.outputs {
		descriptors = append(descriptors, uintptr(output.descriptor))
	}
	return descriptors
}

// handOver closes the rank's ends, and ours too when it did not start.
func (s *openStreams) handOver(started bool) {
	for _, ends := range s.ends {
		_ = unix.Close(ends.Theirs)
		if !started {
			_ = unix.Close(ends.Ours)
		}
	}
}

// serve starts to pass on the streams of a rank that has started.
func (g *Group) serve(s *openStreams, id job.RankID, pid int) {
	if s.stdin >= 0 {
		g.input.add(os.NewFile(uintptr(s.stdin), "stdin"))
	}
	if s.Stdin == FromConsole {
		stdout := s.outputs[0]
		stdout.linger.eager, stdout.console = true, func() { g.Send(link.InputTaken{Closed: true}) }
	}
	for _, output := range s.outputs {
		output.piece.ID, output.piece.PID = id, pid
		g.output.add(output)
	}
	for descriptor, to := range map[int]Destination{syscall.Stdout: s.Stdout, syscall.Stderr: s.Stderr} {
		if to == ToOurs {
			g.output.share(descriptor)
		}
	}
}
