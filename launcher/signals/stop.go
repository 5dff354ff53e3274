package signals

import (
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// handOverTime lets a signal that the kernel has delivered reach its channel.
const handOverTime = 100 * time.Millisecond

// StopUnlessResumed stops this process, unless a SIGCONT has come, after which no other might. It
// returns the signals that it had to take from received.
func StopUnlessResumed(received <-chan os.Signal) (taken []os.Signal) {
	runtime.LockOSThread()
	var before unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, setOf(syscall.SIGTTIN), &before)
	// SIGCONT and SIGTTIN make the kernel drop each other. So a waiting SIGCONT is taken first, and
	// a later one shows without delay, by the SIGTTIN's absence.
	resumed := takePending(syscall.SIGCONT)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), syscall.SIGTTIN)
	if resumed {
		taken = append(taken, syscall.SIGCONT)
	}
	for time.Sleep(handOverTime); len(received) > 0; {
		signal := <-received
		taken, resumed = append(taken, signal), resumed || signal == syscall.SIGCONT
	}
	if takePending(syscall.SIGTTIN) && !resumed {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	runtime.UnlockOSThread()
	return slices.DeleteFunc(taken, func(signal os.Signal) bool { return signal == syscall.SIGTSTP })
}

func setOf(signal syscall.Signal) *unix.Sigset_t {
	var set unix.Sigset_t
	set.Val[0] = 1 << (signal - 1)
	return &set
}

// takePending takes a signal that the kernel has yet to deliver, and reports whether there was one.
func takePending(signal syscall.Signal) bool {
	const kernelSetSize = 8
	var noWait unix.Timespec
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(setOf(signal))), 0, uintptr(unsafe.Pointer(&noWait)), kernelSetSize, 0, 0)
	return errno == 0
}
