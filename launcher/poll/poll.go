// Package poll waits for all of a job's descriptors on a host at once: the ranks' output and their
// PMI sockets. A goroutine for each would cost a stack for every rank, and for every request a switch
// and a read that finds nothing.
package poll

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// Forever is the patience of a Chore that has nothing to do.
	Forever time.Duration = 1<<63 - 1
	// maxEvents is how many descriptors are served between two rounds of chores.
	maxEvents = 64
	// longestHold is how long the loop keeps a processor from other goroutines while it waits for the next request.
	longestHold = 5 * time.Millisecond
)

// A Handler serves a descriptor that may be ready, and must not wait. It reports whether an answer
// of ours has made the next event imminent.
type Handler func() (imminent bool)

// A Chore runs after each round of events, which with lull had none, and says how soon it must run again.
type Chore func(lull bool) (patience time.Duration)

// A Loop is one epoll set and its goroutine, which the first Watch starts. The zero value is ready,
// and it is safe for concurrent use.
type Loop struct {
	running sync.WaitGroup

	mu         sync.Mutex
	set, waker int
	handlers   map[int]Handler // nil until it runs
	chores     []Chore
	closed     bool
}

// AddChore has a chore run from now on.
func (l *Loop) AddChore(chore Chore) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chores = append(l.chores, chore)
}

// Watch calls the handler whenever the descriptor can be read, until Forget.
func (l *Loop) Watch(descriptor int, handler Handler) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.start()
	if err == nil {
		err = l.control(unix.EPOLL_CTL_ADD, descriptor, unix.EPOLLIN)
	}
	if err == nil {
		l.handlers[descriptor] = handler
	}
	return err
}

// Await changes the events for which a descriptor is watched.
func (l *Loop) Await(descriptor int, events uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handlers[descriptor] != nil {
		_ = l.control(unix.EPOLL_CTL_MOD, descriptor, events) // it is in the set
	}
}

// Forget must come before a descriptor is closed: a child between its fork and its exec holds a copy,
// which would keep it in the set. Its handler may still be called once.
func (l *Loop) Forget(descriptor int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handlers[descriptor] != nil {
		delete(l.handlers, descriptor)
		_ = l.control(unix.EPOLL_CTL_DEL, descriptor, 0) // it is in the set
	}
}

// Wake has the chores run.
func (l *Loop) Wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handlers != nil {
		_, _ = unix.Write(l.waker, binary.NativeEndian.AppendUint64(nil, 1)) // it cannot overflow
	}
}

// Close returns when no handler or chore runs any longer.
func (l *Loop) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.Wake()
	l.running.Wait()
}

func (l *Loop) start() (err error) {
	switch {
	case l.closed:
		return fs.ErrClosed
	case l.handlers != nil:
		return nil
	}
	if l.set, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	if l.waker, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
		err = l.control(unix.EPOLL_CTL_ADD, l.waker, unix.EPOLLIN|unix.EPOLLET) // so it need never be read
	}
	if err != nil {
		return errors.Join(err, l.release())
	}
	l.handlers = map[int]Handler{}
	l.running.Go(l.run)
	return nil
}

func (l *Loop) release() error {
	l.handlers = nil
	return errors.Join(unix.Close(l.set), unix.Close(l.waker))
}

func (l *Loop) control(operation, descriptor int, events uint32) error {
	return unix.EpollCtl(l.set, operation, descriptor, &unix.EpollEvent{Events: events, Fd: int32(descriptor)}) //nolint:gosec // a C int
}

func (l *Loop) run() {
	events, handlers := make([]unix.EpollEvent, maxEvents), make([]Handler, 0, maxEvents)
	mayHold, imminent := runtime.GOMAXPROCS(0) > 1, false
	for patience := Forever; ; {
		count, err := l.wait(events, patience, imminent && mayHold)
		if imminent = false; err != nil {
			continue // a signal
		}
		l.mu.Lock()
		if l.closed {
			_ = l.release() // they hold no data
			l.mu.Unlock()
			return
		}
		handlers = handlers[:0]
		for _, event := range events[:count] {
			if handler := l.handlers[int(event.Fd)]; handler != nil {
				handlers = append(handlers, handler)
			}
		}
		chores := l.chores
		l.mu.Unlock()
		for _, handler := range handlers {
			imminent = handler() || imminent
		}
		patience = Forever
		for _, chore := range chores {
			patience = min(patience, chore(count == 0))
		}
	}
}

// wait is epoll_wait. With hold, its first moments are hidden from Go's scheduler, whose monitor would
// otherwise take our processor away between two requests, and so itself wake every 20 µs.
func (l *Loop) wait(events []unix.EpollEvent, patience time.Duration, hold bool) (int, error) {
	if hold {
		first := min(patience, longestHold)
		count, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(l.set),
			uintptr(unsafe.Pointer(unsafe.SliceData(events))), uintptr(len(events)), uintptr(milliseconds(first)), 0, 0) //nolint:gosec // as x/sys does
		if errno != 0 {
			return 0, errno
		}
		if count > 0 || first == patience {
			return int(count), nil
		}
	}
	return unix.EpollWait(l.set, events, milliseconds(patience))
}

func milliseconds(patience time.Duration) int {
	if patience == Forever {
		return -1
	}
	return int(max(patience+time.Millisecond-1, 0).Milliseconds())
}
