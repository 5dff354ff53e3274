package process

import (
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/internal/intset"
	"mpishim/job"
)

// Inherited fills a gap in Spec.Files: the child gets that descriptor only if we were ourselves
// given it, as by "exec 3>log" in a job script.
func Inherited(descriptor int) uintptr {
	if flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
		return ^uintptr(0)
	}
	return uintptr(descriptor)
}

// A Spec describes a child.
type Spec struct {
	Path string
	Argv []string
	Env  job.Env
	Dir  string
	// Files are the descriptors that become the child's 0, 1, 2 and so on.
	Files  []uintptr
	CPUs   intset.Set
	Memory job.MemoryPolicy
	// Console makes Files[0] the controlling terminal of the child, in a session of its own.
	Console bool
	// Blocked is the child's signal mask.
	Blocked []syscall.Signal
	// Hold leaves the child stopped before its first instruction, until SIGCONT.
	Hold bool
	// Foreground keeps the child in our process group, where the terminal is its as much as ours.
	// It needs Orphaned.
	Foreground bool
	// Orphaned is the signal that the child gets when we die. When it is 0, the child's whole
	// process group is killed.
	Orphaned syscall.Signal

	// outlives leaves the child alone when we die, and keeps it out of our session, which a scheduler may kill.
	outlives bool
}

// ThroughShell runs a script that lacks "#!" as a shell or execvp(3) would.
func (s Spec) ThroughShell() Spec {
	s.Path, s.Argv = "/bin/sh", append([]string{"sh", s.Path}, s.Argv[1:]...)
	return s
}

// A Process is a child that leads a process group of its own.
type Process struct {
	PID int

	done     chan struct{}
	ending   ending
	lifeline *lifeline
	release  sync.Once
}

// Start runs a child in a new process group. The caller must Release it.
func (t *Table) Start(spec Spec) (*Process, error) {
	t.Prepare()
	child := &Process{done: make(chan struct{})}
	if spec.Orphaned == 0 && !spec.outlives {
		var err error
		if child.lifeline, err = newLifeline(); err != nil {
			return nil, err
		}
	}

	t.mu.Lock()
	t.starting++
	t.mu.Unlock()
	pid, err := fork(spec, t.onTerminal && !spec.Foreground || spec.Console || spec.outlives)
	child.PID = pid
	t.list(child, err == nil)

	if err == nil && child.lifeline != nil {
		err = child.lifeline.tie(pid)
	}
	if err != nil {
		child.Release()
		return nil, err
	}
	return child, nil
}

func (t *Table) list(child *Process, started bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if how, ended := t.early[child.PID]; ended || !started {
		child.end(how)
	} else {
		t.running[child.PID] = child
	}
	if t.starting--; t.starting == 0 {
		clear(t.early)
		t.allListed.Broadcast()
	}
}

func (p *Process) end(how ending) {
	p.ending = how
	close(p.done)
}

// Done is closed when the child has been reaped.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status waits for the child and tells how it ended.
func (p *Process) Status() Status {
	<-p.done
	return p.ending.status
}

// Usage waits for the child and tells what it used.
func (p *Process) Usage() job.Usage {
	<-p.done
	return p.ending.usage
}

// Wait reports whether the child ends within the limit.
func (p *Process) Wait(limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-p.done:
		return true
	case <-timer.C:
		return p.ended()
	}
}

func (p *Process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal signals the child's group. Once the child is reaped its number may be another's, and
// nothing is sent.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.ended() && syscall.Kill(-p.PID, signal) != nil {
		_ = syscall.Kill(p.PID, signal) // it has left its group
	}
}

// Descendants lists the processes below a child that still runs.
func (p *Process) Descendants() []int {
	if p.ended() {
		return nil
	}
	return Family(p.PID)[1:]
}

// GroupEmpty reports whether the child and all that stayed in its group are gone.
func (p *Process) GroupEmpty() bool { return syscall.Kill(-p.PID, 0) != nil }

// Release kills the child if it still runs, and what is left of its group unless Spec.Orphaned was set.
func (p *Process) Release() {
	p.release.Do(func() {
		p.Signal(syscall.SIGKILL)
		if p.lifeline != nil {
			p.lifeline.cut()
		}
	})
}

// Untie takes the place of Release for a child that has ended, and lets the rest of its group outlive us.
func (p *Process) Untie() {
	p.release.Do(func() {
		if p.lifeline != nil {
			p.lifeline.untie()
		}
	})
}
