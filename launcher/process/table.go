// Package process starts, signals and reaps every child of this program. There is one reaper, so
// nothing else may use os/exec or wait for a child.
package process

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

// A Table owns this program's children.
type Table struct {
	sigchld chan os.Signal
	stopped chan struct{}
	watch   sync.Once
	// onTerminal gives each child a session of its own: a background group that touched our terminal
	// would be stopped for good. Otherwise children stay in ours, by which a scheduler may account for them.
	onTerminal bool

	mu       sync.Mutex
	running  map[int]*Process
	starting int
	// allListed is told when starting falls to 0.
	allListed sync.Cond
	// early holds the statuses of children that ended before Start could list them.
	early map[int]ending
	// inherited lists the children that we had before AdoptOrphans and did not start.
	inherited map[int]bool
	// mixed says that not every orphan is firstJob's.
	mixed    bool
	firstJob int
}

// NewTable returns a table with no children. Close it to end its reaper.
func NewTable() *Table {
	t := &Table{
		sigchld: make(chan os.Signal, 1),
		stopped: make(chan struct{}),
		running: map[int]*Process{},
		early:   map[int]ending{},
	}
	t.allListed.L = &t.mu
	return t
}

// Close ends the reaper.
func (t *Table) Close() { close(t.stopped) }

// Prepare does ahead of time what the first Start would have to.
func (t *Table) Prepare() { t.watch.Do(t.prepare) }

func (t *Table) prepare() {
	if terminal, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
		t.onTerminal = true
		_ = syscall.Close(terminal)
	}
	signal.Notify(t.sigchld, syscall.SIGCHLD)
	go func() {
		for {
			select {
			case <-t.sigchld:
				t.reap()
			case <-t.stopped:
				return
			}
		}
	}()
}

// InForeground reports whether the keys of our terminal, if we have one, signal our process group.
func InForeground() bool {
	terminal, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(terminal) }()
	group, _ := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	return group == syscall.Getpgrp()
}

// reap collects every child that has ended, since SIGCHLD coalesces, and reports whether any is left.
func (t *Table) reap() (childrenLeft bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || pid == 0:
			return err == nil
		case status.Stopped(): // fork is about to let go of it
		case t.running[pid] != nil:
			t.running[pid].end(ending{statusOf(status), usageOf(&usage)})
			delete(t.running, pid)
		case t.starting > 0:
			t.early[pid] = ending{statusOf(status), usageOf(&usage)}
		}
	}
}

type ending struct {
	status Status
	usage  job.Usage
}

func usageOf(usage *syscall.Rusage) job.Usage {
	return job.Usage{
		User: time.Duration(usage.Utime.Nano()), System: time.Duration(usage.Stime.Nano()),
		PeakMemory: int64(usage.Maxrss) << 10,          //nolint:unconvert // it has 32 bits on some systems
		PageFaults: int64(usage.Minflt + usage.Majflt), //nolint:unconvert // the same
	}
}

// A Status is how a process ended.
type Status struct {
	Code       int
	Signal     syscall.Signal // 0 when it exited by itself
	DumpedCore bool
}

func statusOf(status syscall.WaitStatus) Status {
	if status.Signaled() {
		return Status{Signal: status.Signal(), DumpedCore: status.CoreDump()}
	}
	return Status{Code: status.ExitStatus()}
}

// Shell gives the status as a shell reports it.
func (s Status) Shell() int {
	if s.Signal != 0 {
		return job.StatusSignal + int(s.Signal)
	}
	return s.Code
}
