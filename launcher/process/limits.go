package process

import (
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

// Limits are the settings of a job script's shell that its ranks should have on every host.
type Limits struct {
	Umask int
	Soft  map[int]uint64
	// Nice is added to the niceness.
	Nice int
}

// hostBound lists the limits that ranks have only by inheritance, as one host's may not suit another.
func hostBound() []int { return []int{unix.RLIMIT_CPU, unix.RLIMIT_NPROC} }

// CurrentLimits reads ours, but for that on open files: see OpenFileLimit. It must not run beside code
// that creates files.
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

// OpenFileLimit returns the soft limit on open files that we were started with, or 0 if it cannot be
// told. Go raises its own to one below the hard limit, and shows the old value only to children.
func (t *Table) OpenFileLimit() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur != limit.Max-1 {
		return limit.Cur
	}
	said, _ := t.Run(job.Command{Argv: []string{"/bin/sh", "-c", "ulimit -Sn"}})
	soft, _ := strconv.ParseUint(strings.TrimSpace(string(said)), 10, 64)
	return soft
}

// WithOpenFiles adds a limit on open files, unless it is 0. Whoever applies it is bound by it too.
func (l Limits) WithOpenFiles(soft uint64) Limits {
	if soft > 0 {
		all := map[int]uint64{unix.RLIMIT_NOFILE: soft}
		maps.Copy(all, l.Soft)
		l.Soft = all
	}
	return l
}

// InPool adds what ranks inherit from a launcher that starts them itself, as one in a pool does not.
func (l Limits) InPool(openFiles uint64) Limits {
	l.Soft, l.Nice = maps.Clone(l.Soft), niceness()
	for _, resource := range hostBound() {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			l.Soft[resource] = limit.Cur
		}
	}
	return l.WithOpenFiles(openFiles)
}

// Beside keeps, of what InPool has added but for open files, only what the script has changed since it started the pool.
func (l Limits) Beside(pool Limits) Limits {
	l.Soft, l.Nice = maps.Clone(l.Soft), l.Nice-pool.Nice
	for _, resource := range hostBound() {
		if l.Soft[resource] == pool.Soft[resource] {
			delete(l.Soft, resource)
		}
	}
	return l
}

func niceness() int {
	const kernelZero = 20 // the system call counts down from there
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	return kernelZero - priority
}

// SpareFiles counts how many more we may open.
func SpareFiles() int {
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, math.MaxInt32)) - len(OpenFiles(os.Getpid()))
}

// LimitOpenFiles sets the soft limit on open files, for us and our children, unless it is 0.
func LimitOpenFiles(soft uint64) {
	if soft > 0 {
		setSoft(unix.RLIMIT_NOFILE, soft)
	}
}

// Equal compares two sets of limits.
func (l Limits) Equal(other Limits) bool {
	return l.Umask == other.Umask && l.Nice == other.Nice && maps.Equal(l.Soft, other.Soft)
}

// Apply makes them ours, as far as this host's hard limits allow.
func (l Limits) Apply() {
	syscall.Umask(l.Umask)
	for resource, soft := range l.Soft {
		setSoft(resource, soft)
	}
	if l.Nice != 0 {
		runtime.LockOSThread() // niceness belongs to the thread, which is to exec
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, niceness()+l.Nice)
	}
}

func setSoft(resource int, soft uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return
	}
	if resource == unix.RLIMIT_MEMLOCK {
		// A login host's small limit would break RDMA on a compute host.
		soft = max(soft, limit.Cur)
	}
	limit.Cur = min(soft, limit.Max)
	_ = unix.Setrlimit(resource, &limit)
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
