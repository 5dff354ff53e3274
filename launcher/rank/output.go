package rank

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/poll"
)

const (
	// maxLastWords bounds what is read from a writer that we could not end.
	maxLastWords = 2 << 20
	// A stream that has carried floodSize gets a pipe of widePipe, so that its rank sleeps less often.
	// Only a few do, since Linux gives a user who holds 64 MiB of pipes no more than small ones.
	floodSize    = 4 << 20
	widePipe     = 256 << 10
	maxWidePipes = 16
	// smallPiece is the share of a buffer below which a piece is copied, and the buffer used again.
	smallPiece = 8
)

// An outputStream is one stream of one rank.
type outputStream struct {
	descriptor int
	piece      link.Output
	linger     linger
	// tail is the unfinished line that lingers.
	tail     []byte
	carried  int
	terminal bool
	// console, when set, marks a rank's own terminal, and is called at its end.
	console func()
}

// outputs reads what the ranks write, and sends it while the launcher gives credit. It reads only
// what it may send, so a rank costs no buffer.
type outputs struct {
	*window
	send   func(any)
	poller *poll.Loop

	mu   sync.Mutex
	open map[job.RankID][]*outputStream
	// starved holds the streams that were ready when there was no credit, and are not watched meanwhile.
	starved   []*outputStream
	lingering map[*outputStream]bool
	widened   int
	// ours lists the descriptors of this process that ranks write to themselves.
	ours []int
}

func newOutputs(poller *poll.Loop, window int, send func(any)) *outputs {
	o := &outputs{
		window: newWindow(window, poller.Wake), send: send, poller: poller,
		open: map[job.RankID][]*outputStream{}, lingering: map[*outputStream]bool{},
	}
	poller.AddChore(o.catchUp)
	return o
}

// add passes on a stream until it ends, and then closes it.
func (o *outputs) add(s *outputStream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.open[s.piece.ID] = append(o.open[s.piece.ID], s)
	o.watch(s)
}

func (o *outputs) watch(s *outputStream) {
	if err := o.poller.Watch(s.descriptor, func() bool { o.serve(s); return false }); err != nil {
		o.send(link.Warning{ID: s.piece.ID, Text: fmt.Sprintf("its %s cannot be read: %v", s.piece.Stream, err)})
		o.end(s) // the rank's next write fails
	}
}

func (o *outputs) serve(s *outputStream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case s.piece.Last:
	case len(o.starved) == 0 && o.hasRoom():
		o.pass(s)
	default:
		o.poller.Forget(s.descriptor)
		o.starved = append(o.starved, s)
	}
}

// catchUp serves the starved streams in turn, and the lines that have lingered enough.
func (o *outputs) catchUp(bool) (patience time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.starved) > 0 && o.hasRoom() {
		s := o.starved[0]
		if o.starved = o.starved[1:]; !s.piece.Last {
			o.pass(s)
		}
		if !s.piece.Last {
			o.watch(s)
		}
	}
	patience = poll.Forever
	for s := range o.lingering {
		if time.Until(s.linger.until) <= 0 {
			if !o.hasRoom() {
				return poll.Forever // credit wakes us
			}
			o.pass(s) // it reads first: the line's end may have come while we waited for credit
		}
		if o.lingering[s] {
			patience = min(patience, time.Until(s.linger.until))
		}
	}
	return patience
}

// pass reads from a stream once, sends what need not linger, and reports whether there may be more.
func (o *outputs) pass(s *outputStream) (more bool) {
	buffer := o.buffer()
	data, inBuffer := s.tail, len(s.tail) <= cap(buffer)/2
	if inBuffer {
		data = buffer[:len(s.tail)]
		copy(data, s.tail)
	} else {
		data = slices.Grow(data, cap(buffer))
	}
	fresh, ended := s.read(data[len(data):cap(data)])
	if ended {
		o.end(s)
		return false
	}
	o.count(s, fresh)
	data = data[:len(data)+fresh]
	whole := s.linger.sendable(data, fresh, time.Now())
	if s.tail = data; whole > 0 || inBuffer {
		s.tail = append([]byte(nil), data[whole:]...)
	}
	if delete(o.lingering, s); len(s.tail) > 0 {
		o.lingering[s] = true
	}
	switch data = data[:whole]; {
	case whole == 0:
	case s.console != nil:
		o.emit(s, forUsersTerminal(data), false)
	case inBuffer && whole < cap(buffer)/smallPiece:
		o.emit(s, bytes.Clone(data), false)
	default:
		o.emit(s, data, inBuffer)
	}
	return fresh > 0
}

// read takes what the stream has. A terminal gives it in small parts.
func (s *outputStream) read(buffer []byte) (total int, ended bool) {
	for {
		count, err := unix.Read(s.descriptor, buffer[total:])
		if count <= 0 {
			return total, total == 0 && err != unix.EAGAIN && err != unix.EINTR // a terminal ends with EIO
		}
		if total += count; !s.terminal || total == len(buffer) {
			return total, false
		}
	}
}

// count widens the pipe of a stream that has turned out to be a flood.
func (o *outputs) count(s *outputStream, fresh int) {
	before := s.carried
	if s.carried += fresh; before < floodSize && s.carried >= floodSize && !s.terminal && o.widened < maxWidePipes {
		o.widened++
		_, _ = unix.FcntlInt(uintptr(s.descriptor), unix.F_SETPIPE_SZ, widePipe)
	}
}

// forUsersTerminal undoes what the user's terminal will do, which is to return the carriage at each
// line feed. A full-screen program means a bare one as a step down.
func forUsersTerminal(data []byte) []byte {
	return []byte(strings.NewReplacer("\r\n", "\n", "\n", "\x1bD").Replace(string(data)))
}

func (o *outputs) emit(s *outputStream, data []byte, lend bool) {
	piece := s.piece
	piece.Data = data
	if piece.Cost, piece.Payload = o.spend(data, lend); piece.Cost > 0 {
		o.send(piece)
	}
}

// end sends a stream's last piece and closes it, unless that has been done.
func (o *outputs) end(s *outputStream) {
	if s.piece.Last {
		return
	}
	if s.piece.Last = true; s.carried > 0 {
		o.emit(s, s.tail, false)
	}
	delete(o.lingering, s)
	if s.console != nil {
		s.console()
	}
	id := s.piece.ID
	if o.open[id] = slices.DeleteFunc(o.open[id], func(other *outputStream) bool { return other == s }); len(o.open[id]) == 0 {
		delete(o.open, id)
	}
	o.poller.Forget(s.descriptor)
	_ = unix.Close(s.descriptor)
}

// held reports whether some process can still write to one of the streams.
func (o *outputs) held() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, streams := range o.open {
		if slices.ContainsFunc(streams, (*outputStream).held) {
			return true
		}
	}
	return false
}

func (o *outputs) heldOf(id job.RankID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.open[id], (*outputStream).held)
}

func (s *outputStream) held() bool {
	state := []unix.PollFd{{Fd: int32(s.descriptor)}}
	_, _ = unix.Poll(state, 0)
	return state[0].Revents&unix.POLLHUP == 0
}

func (o *outputs) share(descriptor int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ours = append(o.ours, descriptor)
}

func (o *outputs) shared() []int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.ours)
}

// drain sends what the streams still hold, without waiting for their writers. No more may be added.
func (o *outputs) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, streams := range o.open {
		for _, s := range slices.Clone(streams) {
			for limit, more := s.carried+maxLastWords, true; more && s.carried < limit; {
				more = o.pass(s)
			}
			o.end(s)
		}
	}
}
