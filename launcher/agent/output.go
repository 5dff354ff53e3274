package agent

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"mpishim/launcher/link"
)

// A line that is sent in pieces holds up the launcher's stream, so its end is awaited here first:
// for an instant after a short write such as a prompt, and longer after a full block of stdio, which
// ends in mid-line by chance.
const (
	promptLinger = 10 * time.Millisecond
	blockLinger  = 500 * time.Millisecond
	blockSize    = 1 << 10
	maxLinger    = 256 << 10

	readSize = 64 << 10
	// pieceCost stands for the memory that a piece of output takes beyond its bytes.
	pieceCost = 128
	// maxLastWords bounds what is read from a writer that we could not end.
	maxLastWords = 2 << 20
)

// outputs reads what the ranks write, and sends it while the launcher gives credit.
type outputs struct {
	send    func(any)
	window  int
	credits *semaphore.Weighted
	wanted  context.Context
	discard context.CancelFunc
	buffers sync.Pool

	pumps    sync.WaitGroup
	draining atomic.Bool
	mu       sync.Mutex
	open     map[*os.File]bool
}

func newOutputs(window int, send func(any)) *outputs {
	o := &outputs{send: send, window: window, credits: semaphore.NewWeighted(int64(window)), open: map[*os.File]bool{}}
	o.wanted, o.discard = context.WithCancel(context.Background())
	o.buffers.New = func() any { return new([readSize]byte) }
	return o
}

func (o *outputs) credit(amount int) { o.credits.Release(int64(amount)) }

// pump passes on one stream until it ends, and closes it.
func (o *outputs) pump(file *os.File, piece link.Output) {
	o.mu.Lock()
	o.open[file] = true
	o.mu.Unlock()
	o.pumps.Go(func() {
		o.copy(file, piece)
		o.mu.Lock()
		delete(o.open, file)
		o.mu.Unlock()
		_ = file.Close()
	})
}

func (o *outputs) copy(file *os.File, piece link.Output) {
	var (
		tail      []byte
		flushAt   time.Time
		wrote     bool
		lastWords int
	)
	for lastWords < maxLastWords {
		data, err := o.read(file, tail, flushAt)
		fresh := len(data) - len(tail)
		if o.draining.Load() {
			lastWords += fresh
		}
		if tail = data; err != nil {
			break
		}
		whole := 0 // only the fresh bytes can hold a line's end
		if end := bytes.LastIndexByte(data[len(data)-fresh:], '\n'); end >= 0 {
			whole = len(data) - fresh + end + 1
		}
		switch {
		case fresh == 0 || len(data)-whole >= maxLinger:
			whole = len(data)
		case fresh >= blockSize:
			flushAt = time.Now().Add(blockLinger)
		case whole > 0 || fresh == len(data):
			flushAt = time.Now().Add(promptLinger)
		}
		if whole > 0 {
			piece.Data, tail, wrote = data[:whole], bytes.Clone(data[whole:]), true
			o.emit(piece)
		}
	}
	if wrote || len(tail) > 0 {
		piece.Data, piece.Last = tail, true
		o.emit(piece)
	}
}

// read appends what the stream has to tail. With a tail, it waits only until flushAt. A buffer is
// held only during the system call, so idle ranks cost none.
func (o *outputs) read(file *os.File, tail []byte, flushAt time.Time) ([]byte, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return tail, err
	}
	var failure error
	attempt := func(descriptor uintptr) bool {
		buffer, _ := o.buffers.Get().(*[readSize]byte)
		defer o.buffers.Put(buffer)
		count, err := syscall.Read(int(descriptor), buffer[:])
		switch {
		case count > 0:
			tail = append(tail, buffer[:count]...)
		case errors.Is(err, syscall.EAGAIN) && !o.draining.Load():
			return false
		default:
			failure = os.ErrClosed // end of file, or a terminal's EIO
		}
		return true
	}
	if len(tail) == 0 {
		flushAt = time.Time{}
	}
	_ = file.SetReadDeadline(flushAt)
	if raw.Read(attempt) != nil {
		// The deadline may have passed while we waited for credit, with the line's end long there.
		_ = raw.Control(func(descriptor uintptr) { attempt(descriptor) })
	}
	return tail, failure
}

func (o *outputs) emit(piece link.Output) {
	piece.Cost = min(len(piece.Data)+pieceCost, o.window)
	if o.credits.Acquire(o.wanted, int64(piece.Cost)) == nil {
		o.send(piece)
	}
}

// held reports whether some process can still write to one of the streams.
func (o *outputs) held() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := false
	for file := range o.open {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(descriptor uintptr) {
				state := []unix.PollFd{{Fd: int32(descriptor)}}
				_, _ = unix.Poll(state, 0)
				held = held || state[0].Revents&unix.POLLHUP == 0
			})
		}
	}
	return held
}

// drain sends what the streams still hold, without waiting for their writers.
func (o *outputs) drain() {
	o.draining.Store(true)
	o.mu.Lock()
	for file := range o.open {
		_ = file.SetReadDeadline(time.Now())
	}
	o.mu.Unlock()
	o.pumps.Wait()
	o.discard()
}
