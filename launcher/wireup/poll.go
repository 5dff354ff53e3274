package wireup

import (
	"encoding/binary"
	"errors"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxEvents is how many connections are served before the lock is let go.
	maxEvents = 64
	// longestHold is how long the poller keeps a processor from other goroutines while it waits for the next request.
	longestHold = 5 * time.Millisecond
)

// A poller waits for all of a host's connections at once. A goroutine for each would cost a stack for
// every rank, and for every request a switch and a read that finds nothing.
type poller struct {
	set, stopper int
}

func newPoller() (*poller, error) {
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &poller{set: set}
	if p.stopper, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
		err = p.control(unix.EPOLL_CTL_ADD, p.stopper, unix.EPOLLIN)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *poller) control(operation, descriptor int, events uint32) error {
	return unix.EpollCtl(p.set, operation, descriptor, &unix.EpollEvent{Events: events, Fd: int32(descriptor)}) //nolint:gosec // a C int
}

// run hands what is ready to serve, which says how long to wait for more and whether to go on.
func (p *poller) run(serve func([]unix.EpollEvent) (time.Duration, bool)) {
	events := make([]unix.EpollEvent, maxEvents)
	mayHold, busy := runtime.GOMAXPROCS(0) > 1, false
	for patience, goOn := -time.Millisecond, true; goOn; {
		count, err := p.wait(events, patience, busy && mayHold)
		if busy = count > 0; err == nil {
			patience, goOn = serve(events[:count])
		}
	}
}

// wait is epoll_wait. With hold, its first moments are hidden from Go's scheduler, whose monitor would
// otherwise take our processor away between two requests, and so itself wake every 20 µs.
func (p *poller) wait(events []unix.EpollEvent, patience time.Duration, hold bool) (int, error) {
	if hold {
		first := longestHold
		if patience >= 0 {
			first = min(first, patience)
		}
		count, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.set),
			uintptr(unsafe.Pointer(unsafe.SliceData(events))), uintptr(len(events)), uintptr(first.Milliseconds()), 0, 0) //nolint:gosec // as x/sys does
		if errno != 0 {
			return 0, errno
		}
		if count > 0 || first == patience {
			return int(count), nil
		}
	}
	return unix.EpollWait(p.set, events, int(patience.Milliseconds()))
}

// wake makes run call serve.
func (p *poller) wake() {
	_, _ = unix.Write(p.stopper, binary.NativeEndian.AppendUint64(nil, 1)) // it cannot overflow
}

func (p *poller) close() {
	_, _ = unix.Close(p.set), unix.Close(p.stopper) // they hold no data
}

// transfer is recv or send. It cannot block, so the scheduler need not hear of it.
func transfer(call uintptr, descriptor int, data []byte) (int, error) {
	for {
		length, _, errno := unix.RawSyscall6(call, uintptr(descriptor),
			uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0) //nolint:gosec // as x/sys does
		switch {
		case errno == 0:
			return int(length), nil
		case !errors.Is(errno, unix.EINTR):
			return 0, errno
		}
	}
}
