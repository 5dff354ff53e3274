package agent

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/launcher/link"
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

// outputs reads what the ranks write, and sends it while the launcher gives credit. One goroutine
// serves all streams, and reads only what it may send, so a rank costs neither stack nor buffer.
type outputs struct {
	*window
	send     func(any)
	pump     sync.WaitGroup
	draining atomic.Bool

	mu   sync.Mutex
	open map[int]*outputStream
	// poller is an epoll set of the open streams, for which the runtime can wait in turn.
	poller *os.File
	set    int

	// These belong to the pump.
	lingering map[*outputStream]bool
	widened   int
}

func newOutputs(window int, send func(any)) *outputs {
	return &outputs{window: newWindow(window), send: send, open: map[int]*outputStream{}, lingering: map[*outputStream]bool{}}
}

// add passes on a stream until it ends, and then closes it.
func (o *outputs) add(s *outputStream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.startPump()
	if err == nil {
		err = unix.EpollCtl(o.set, unix.EPOLL_CTL_ADD, s.descriptor, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.descriptor)})
	}
	if err != nil {
		_ = unix.Close(s.descriptor) // the rank's next write fails
		o.send(link.Warning{ID: s.piece.ID, Text: fmt.Sprintf("its %s cannot be read: %v", s.piece.Stream, err)})
		return
	}
	o.open[s.descriptor] = s
}

func (o *outputs) startPump() (err error) {
	if o.poller != nil {
		return nil
	}
	if o.set, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	_, _ = unix.FcntlInt(uintptr(o.set), unix.F_SETFL, unix.O_NONBLOCK)
	o.poller = os.NewFile(uintptr(o.set), "outputs")
	o.pump.Go(o.run)
	return nil
}

func (o *outputs) run() {
	events := make([]unix.EpollEvent, 64)
	for !o.draining.Load() {
		for _, event := range o.await(events) {
			o.mu.Lock()
			s := o.open[int(event.Fd)]
			o.mu.Unlock()
			o.pass(s)
		}
		now := time.Now()
		for s := range o.lingering {
			if !now.Before(s.linger.until) {
				o.pass(s) // it reads first: the line's end may have come while we waited for credit
			}
		}
	}
	for _, s := range o.stillOpen() {
		limit, more := s.carried+maxLastWords, true
		for more && s.carried < limit {
			more = o.pass(s)
		}
		o.end(s)
	}
}

func (o *outputs) stillOpen() []*outputStream {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.open))
}

// await returns the streams that can be read, or none when a line has lingered enough.
func (o *outputs) await(events []unix.EpollEvent) []unix.EpollEvent {
	count := 0
	look := func(uintptr) bool {
		count, _ = unix.EpollWait(o.set, events, 0)
		return count > 0 || o.draining.Load()
	}
	if !look(0) {
		var first time.Time
		for s := range o.lingering {
			if first.IsZero() || s.linger.until.Before(first) {
				first = s.linger.until
			}
		}
		_ = o.poller.SetReadDeadline(first)
		if raw, err := o.poller.SyscallConn(); err == nil {
			_ = raw.Read(look)
		}
	}
	return events[:max(count, 0)]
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
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.open, s.descriptor)
	// Closing alone would leave it in the set while a rank that is being forked holds a copy.
	_ = unix.EpollCtl(o.set, unix.EPOLL_CTL_DEL, s.descriptor, nil)
	_ = unix.Close(s.descriptor)
}

// held reports whether some process can still write to one of the streams.
func (o *outputs) held() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for descriptor := range o.open {
		state := []unix.PollFd{{Fd: int32(descriptor)}}
		if _, _ = unix.Poll(state, 0); state[0].Revents&unix.POLLHUP == 0 {
			return true
		}
	}
	return false
}

// drain sends what the streams still hold, without waiting for their writers. No more may be added.
func (o *outputs) drain() {
	if o.poller == nil {
		return
	}
	o.draining.Store(true)
	_ = o.poller.SetReadDeadline(time.Now())
	o.pump.Wait()
	_ = o.poller.Close()
}
