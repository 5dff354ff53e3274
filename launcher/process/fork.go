package process

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"mpishim/internal/intset"
	"mpishim/job"
)

// maxCPUs is the largest NR_CPUS that Linux can be built with.
const maxCPUs = 8192

// fork starts the child from a thread that has, for the moment, the affinity, memory policy and
// signal mask that the child must inherit. The thread is always unlocked again: if it ended, the
// child would get its parent-death signal.
func fork(spec Spec, ownSession bool) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var wanted, ours unix.Sigset_t
	for _, signal := range spec.Blocked {
		wanted.Val[0] |= 1 << (signal - 1)
	}
	if unix.PthreadSigmask(unix.SIG_SETMASK, &wanted, &ours) == nil && ours != wanted {
		defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &ours, nil) }()
	}
	if len(spec.CPUs) > 0 {
		before := make(bitmask, maxCPUs/64)
		if err := errors.Join(before.affinity(unix.SYS_SCHED_GETAFFINITY), maskOf(spec.CPUs).affinity(unix.SYS_SCHED_SETAFFINITY)); err != nil {
			return 0, fmt.Errorf("cannot bind to CPUs %s: %s", spec.CPUs, err.Error())
		}
		defer func() { _ = before.affinity(unix.SYS_SCHED_SETAFFINITY) }()
	}
	if spec.Memory.Mode != job.MemoryDefault {
		restore, err := setMemoryPolicy(spec.Memory)
		if err != nil {
			return 0, fmt.Errorf("cannot bind memory to NUMA nodes %s: %s", spec.Memory.Nodes, err.Error())
		}
		defer restore()
	}
	orphaned := cmp.Or(spec.Orphaned, syscall.SIGKILL)
	if spec.outlives {
		orphaned = 0
	}
	pid, err := syscall.ForkExec(spec.Path, spec.Argv, &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   spec.Env,
		Files: spec.Files,
		Sys:   &syscall.SysProcAttr{Setsid: ownSession, Setpgid: !ownSession && !spec.Foreground, Setctty: spec.Console, Pdeathsig: orphaned, Ptrace: spec.Hold},
	})
	if err == nil && spec.Hold {
		leaveStopped(pid)
	}
	return pid, err
}

// leaveStopped lets go of a child that this thread traces, so that a debugger can attach. That is
// refused until the child has come to the trap after its exec, and for good if it has been killed.
func leaveStopped(pid int) {
	for StatOf(pid).Parent >= 0 {
		if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(pid), 0, uintptr(unix.SIGSTOP), 0, 0); errno != unix.ESRCH {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// A bitmask is a set of CPUs or nodes as the kernel takes it. unix.CPUSet stops at 1024.
type bitmask []uint64

func maskOf(set intset.Set) bitmask {
	mask := make(bitmask, slices.Max(append([]int{0}, set...))/64+1)
	for _, number := range set {
		mask[number/64] |= 1 << (number % 64)
	}
	return mask
}

// affinity gets or sets the calling thread's CPUs.
func (m bitmask) affinity(call uintptr) error {
	if _, _, errno := unix.RawSyscall(call, 0, uintptr(len(m)*8), uintptr(unsafe.Pointer(&m[0]))); errno != 0 {
		return errno
	}
	return nil
}

// policy sets the calling thread's memory policy. The kernel reads one bit fewer than it is told.
func (m bitmask) policy(mode int32) error {
	if _, _, errno := unix.RawSyscall(unix.SYS_SET_MEMPOLICY, uintptr(mode), uintptr(unsafe.Pointer(&m[0])), uintptr(len(m)*64+1)); errno != 0 {
		return errno
	}
	return nil
}

func setMemoryPolicy(policy job.MemoryPolicy) (restore func(), err error) {
	const maxNodes = 1024
	var mode int32
	nodes := make(bitmask, maxNodes/64)
	_, _, errno := unix.RawSyscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&mode)), uintptr(unsafe.Pointer(&nodes[0])), maxNodes, 0, 0, 0)
	if errno == unix.ENOSYS {
		return func() {}, nil // a kernel without NUMA has one node, so every policy already holds
	}
	if errno != 0 {
		return nil, errno
	}
	return func() { _ = nodes.policy(mode) }, maskOf(policy.Nodes).policy(int32(policy.Mode))
}
