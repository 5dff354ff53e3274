package preflight

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

// Everything in this file runs before the runtime: it may not allocate, grow the stack or panic.

const (
	// leastFiles covers the runtime's poller and its view of the cgroup, and a file or two of ours.
	leastFiles = 8
	// leastProcesses is the number of threads that a launcher or agent may come to need.
	leastProcesses = 20
	// ampleProcesses is more than one host's ranks are likely to start.
	ampleProcesses = 1024
	// The runtime reserves some 800 MiB of address space, of which 80 MiB count as data.
	leastAddressSpace = 900 << 20
	leastData         = 96 << 20
	// It also reserves 512 MiB that it can do without, even where that leaves nothing for its heap.
	modestAddressSpace, ampleAddressSpace = 1 << 30, 3 << 29
)

// hook lets entry call check directly. A call by name would pass through a wrapper that needs the runtime.
var hook = check //nolint:unused // entry uses it

//go:nosplit
func check() {
	if !canOpenFiles(leastFiles) {
		refuse("mpishim: the limit on open files leaves too few to start; raise the hard limit, ulimit -Hn\n")
	}
	holdClosedStreams()
	found.openFiles = limitOn(unix.RLIMIT_NOFILE).Cur
	if limitOn(unix.RLIMIT_DATA).Cur < leastData {
		refuse("mpishim: the launcher needs a data segment of 96 MiB; raise ulimit -d, or set it for the ranks alone in a wrapper script\n")
	}
	if limit := limitOn(unix.RLIMIT_AS); limit.Cur < leastAddressSpace {
		refuse("mpishim: the launcher needs 900 MiB of address space; raise ulimit -v, or set it for the ranks alone in a wrapper script\n")
	} else if limit.Cur > modestAddressSpace && limit.Cur < ampleAddressSpace {
		found.addressSpace = limit
		setLimit(unix.RLIMIT_AS, syscall.Rlimit{Cur: modestAddressSpace, Max: limit.Max})
	}
	found.fewProcesses = !canStartProcesses(ampleProcesses)
	if found.fewProcesses && !canStartProcesses(leastProcesses) {
		refuse("mpishim: the limit on processes leaves fewer than the 20 threads that the launcher needs; end some of your processes, or raise ulimit -u\n")
	}
}

// holdClosedStreams puts /dev/null in the place of each closed stream, for reading only, so that a write
// still fails. The runtime would open it for writing too, and nothing could tell that from Python's DEVNULL.
//
//go:nosplit
func holdClosedStreams() {
	const path = "/dev/null\x00"
	for descriptor := range uintptr(3) {
		if isClosed(descriptor) {
			_, _, _ = syscall.RawSyscall(unix.SYS_OPENAT, 0, uintptr(unsafe.Pointer(unsafe.StringData(path))), unix.O_RDONLY)
		}
	}
}

//go:nosplit
func isClosed(descriptor uintptr) bool {
	_, _, errno := syscall.RawSyscall(unix.SYS_FCNTL, descriptor, unix.F_GETFD, 0)
	return errno == unix.EBADF
}

// canOpenFiles goes by the hard limit, to which the runtime raises the soft one.
//
//go:nosplit
func canOpenFiles(count int) bool {
	hard := limitOn(unix.RLIMIT_NOFILE).Max
	for descriptor := uint64(3); descriptor < hard && count > 0; descriptor++ {
		if isClosed(uintptr(descriptor)) {
			count--
		}
	}
	return count == 0
}

// canStartProcesses reports whether the user may have so many more processes or threads. Only the
// kernel knows how many they have, so where it matters we try one fork under a limit that is lower by count.
//
//go:nosplit
func canStartProcesses(count uint64) bool {
	limit := limitOn(unix.RLIMIT_NPROC)
	var system unix.Sysinfo_t
	_, _, _ = syscall.RawSyscall(unix.SYS_SYSINFO, uintptr(unsafe.Pointer(&system)), 0, 0)
	if limit.Cur >= uint64(system.Procs)+count {
		return true
	}
	setLimit(unix.RLIMIT_NPROC, syscall.Rlimit{Cur: limit.Cur - min(limit.Cur, count-1), Max: limit.Max})
	child, _, errno := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	if errno == 0 && child == 0 {
		exit(0)
	}
	if errno == 0 {
		_, _, _ = syscall.RawSyscall(unix.SYS_WAIT4, child, 0, 0)
	}
	setLimit(unix.RLIMIT_NPROC, limit)
	return errno != unix.EAGAIN
}

//go:nosplit
func limitOn(resource uintptr) syscall.Rlimit {
	limit := syscall.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, resource, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit
}

//go:nosplit
func setLimit(resource uintptr, limit syscall.Rlimit) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, resource, uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
}

//go:nosplit
func refuse(message string) {
	_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, 2, uintptr(unsafe.Pointer(unsafe.StringData(message))), uintptr(len(message)))
	exit(job.StatusLaunch)
}

//go:nosplit
func exit(status uintptr) { _, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, status, 0, 0) }
