package agent

import (
	"cmp"
	"os"
	"syscall"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// rankStreams are the standard streams of a rank that is about to start.
type rankStreams struct {
	theirs  []uintptr
	pipes   []process.Pipe
	stdin   *os.File
	outputs []*os.File
	// console says that stdin is to be the rank's controlling terminal.
	console bool
}

func openStreams(l *launch, id job.RankID) (*rankStreams, error) {
	s := &rankStreams{}
	var failure error
	open := func(newPipe func() (process.Pipe, error)) *os.File {
		pipe, err := newPipe()
		if failure = cmp.Or(failure, err); err == nil {
			s.pipes, s.theirs = append(s.pipes, pipe), append(s.theirs, pipe.Theirs)
		}
		return pipe.Ours
	}
	switch {
	case !l.Stdin.Has(id.Rank):
		s.theirs = []uintptr{l.null.Fd()}
	case l.OwnStdin:
		s.theirs = []uintptr{uintptr(syscall.Stdin)}
	default:
		s.stdin = open(process.PipeToChild)
	}
	stdout := process.PipeFromChild
	if l.Terminal {
		stdout = process.TerminalFromChild
	}
	s.outputs = []*os.File{open(stdout)}
	if !l.MergeStderr {
		s.outputs = append(s.outputs, open(process.PipeFromChild))
	}
	if failure != nil {
		s.handOver(false)
		return nil, failure
	}
	if l.MergeStderr {
		s.theirs = append(s.theirs, s.theirs[1])
	}
	return s, nil
}

// handOver closes the rank's ends, and ours too when it did not start.
func (s *rankStreams) handOver(started bool) {
	for _, pipe := range s.pipes {
		pipe.CloseTheirs()
		if !started {
			_ = pipe.Ours.Close()
		}
	}
}

// serveStreams starts to pass on the streams of a rank that has started.
func (a *Agent) serveStreams(s *rankStreams, id job.RankID, pid int) {
	if s.stdin != nil {
		a.input.add(s.stdin)
	}
	for stream, file := range s.outputs {
		a.output.pump(file, link.Output{ID: id, PID: pid, Stream: job.Stream(stream)})
	}
}
