package agent

import (
	"cmp"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// rankStreams are the standard streams of a rank that is about to start.
type rankStreams struct {
	theirs []uintptr
	ends   []process.Ends
	// stdin is our end of it, or -1.
	stdin   int
	outputs []*outputStream
	// console says that stdin is to be the rank's controlling terminal.
	console bool
	failure error
}

func openStreams(l *launch, id job.RankID) (*rankStreams, error) {
	s := &rankStreams{stdin: -1, console: l.Screen.Console && l.Stdin.Has(id.Rank)}
	stdout := &outputStream{terminal: l.Terminal || s.console}
	switch {
	case s.console:
		stdout.descriptor = s.openConsole(l.Screen)
	case l.Terminal:
		s.openStdin(l, id)
		stdout.descriptor = s.open(process.TerminalEndsFromChild())
	default:
		s.openStdin(l, id)
		stdout.descriptor = s.open(process.EndsFromChild())
	}
	s.outputs = []*outputStream{stdout}
	merged := l.MergeStderr || s.console && l.Screen.Stderr
	if !merged {
		s.outputs = append(s.outputs, &outputStream{descriptor: s.open(process.EndsFromChild())})
	}
	if s.failure != nil {
		s.handOver(false)
		return nil, s.failure
	}
	if merged {
		s.theirs = append(s.theirs, s.theirs[syscall.Stdout])
	}
	if stdout.terminal {
		resize(stdout.descriptor, l.Screen.Size)
	}
	for _, output := range s.outputs {
		output.linger.alone = id.World == 0 && l.World.Size() == 1
	}
	return s, nil
}

// open makes one end the rank's next descriptor, and returns ours.
func (s *rankStreams) open(ends process.Ends, err error) int {
	if s.failure = cmp.Or(s.failure, err); err == nil {
		s.ends, s.theirs = append(s.ends, ends), append(s.theirs, uintptr(ends.Theirs))
	}
	return ends.Ours
}

func (s *rankStreams) openStdin(l *launch, id job.RankID) {
	switch {
	case !l.Stdin.Has(id.Rank):
		s.theirs = []uintptr{l.null.Fd()}
	case l.OwnStdin:
		s.theirs = []uintptr{uintptr(syscall.Stdin)}
	default:
		s.stdin = s.open(process.EndsToChild())
	}
}

// openConsole makes one terminal both stdin and stdout. We write and read through two descriptors,
// since each has an owner that closes it.
func (s *rankStreams) openConsole(screen link.Screen) (stdout int) {
	ends, err := process.TerminalEnds(func(modes *unix.Termios) {
		modes.Iflag |= unix.IUTF8
		modes.Cc[unix.VERASE], modes.Cc[unix.VINTR] = screen.Erase, screen.Interrupt
	})
	if s.stdin = s.open(ends, err); err != nil {
		return -1
	}
	s.theirs = append(s.theirs, uintptr(ends.Theirs))
	stdout, s.failure = unix.FcntlInt(uintptr(ends.Ours), unix.F_DUPFD_CLOEXEC, 0)
	s.ends = append(s.ends, process.Ends{Ours: stdout, Theirs: -1})
	return stdout
}

func resize(terminal int, size link.Size) {
	if size != (link.Size{}) {
		_ = unix.IoctlSetWinsize(terminal, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	}
}

// handOver closes the rank's ends, and ours too when it did not start.
func (s *rankStreams) handOver(started bool) {
	for _, ends := range s.ends {
		_ = unix.Close(ends.Theirs)
		if !started {
			_ = unix.Close(ends.Ours)
		}
	}
}

// serveStreams starts to pass on the streams of a rank that has started.
func (a *Agent) serveStreams(s *rankStreams, id job.RankID, pid int) {
	if s.stdin >= 0 {
		a.input.add(os.NewFile(uintptr(s.stdin), "stdin"))
	}
	if stdout := s.outputs[job.Stdout]; s.console {
		stdout.linger.eager, stdout.console = true, func() { a.send(link.InputTaken{Closed: true}) }
	}
	for stream, output := range s.outputs {
		output.piece = link.Output{ID: id, PID: pid, Stream: job.Stream(stream)}
		a.output.add(output)
	}
}
