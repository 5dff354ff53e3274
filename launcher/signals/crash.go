package signals

import (
	"os"
	"slices"
	"syscall"
)

// crashSignals are those for which the Go runtime prints its goroutines. Of a fault signal we see only
// one that a process sent: a true fault of ours is still a panic.
func crashSignals() []os.Signal {
	return []os.Signal{
		syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL, syscall.SIGTRAP,
		syscall.SIGSYS, syscall.SIGSTKFLT,
	}
}

// DumpsCore reports whether a signal leaves a core file, where the limit allows one.
func DumpsCore(signal syscall.Signal) bool { return slices.Contains(crashSignals(), os.Signal(signal)) }
