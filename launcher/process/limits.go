package process

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// Limits are the settings of a job script's shell that its ranks should have on every host. The
// limit on open files is not among them: Go changes its own at start and hides the old value.
type Limits struct {
	Umask int
	Soft  map[int]uint64
}

// CurrentLimits reads ours. It must not run beside code that creates files.
func CurrentLimits() Limits {
	limits := Limits{Umask: syscall.Umask(0o077), Soft: map[int]uint64{}}
	syscall.Umask(limits.Umask)
	for _, resource := range []int{unix.RLIMIT_STACK, unix.RLIMIT_CORE, unix.RLIMIT_FSIZE, unix.RLIMIT_DATA, unix.RLIMIT_AS, unix.RLIMIT_MEMLOCK} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			limits.Soft[resource] = limit.Cur
		}
	}
	return limits
}

// Apply makes them ours, as far as this host's hard limits allow.
func (l Limits) Apply() {
	syscall.Umask(l.Umask)
	for resource, soft := range l.Soft {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil {
			continue
		}
		if resource == unix.RLIMIT_MEMLOCK {
			// A login host's small limit would break RDMA on a compute host.
			soft = max(soft, limit.Cur)
		}
		limit.Cur = min(soft, limit.Max)
		_ = unix.Setrlimit(resource, &limit)
	}
}

// ReserveFiles makes sure that we may have so many files open. It also grows the descriptor table
// in one step: in a program with threads, each doubling waits milliseconds for the kernel's RCU.
func ReserveFiles(count int) error {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < uint64(count) {
		return fmt.Errorf("the agent needs %d open files, and may have %d; raise the hard limit, ulimit -Hn", count, limit.Cur)
	}
	go func() {
		if highest, err := unix.FcntlInt(uintptr(syscall.Stderr), unix.F_DUPFD_CLOEXEC, count-1); err == nil {
			_ = unix.Close(highest)
		}
	}()
	return nil
}
