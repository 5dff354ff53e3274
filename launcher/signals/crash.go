package signals

import (
	"os"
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
