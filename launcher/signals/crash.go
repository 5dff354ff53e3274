package signals

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// watched says that Watch has taken the signals over. Like their handlers, it belongs to the whole process.
var watched atomic.Bool

// crashSignals are those for which the Go runtime prints its goroutines. Of a fault signal we see only
// one that a process sent: a true fault of ours is still a panic.
func crashSignals() []os.Signal {
	return []os.Signal{
		syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL, syscall.SIGTRAP,
		syscall.SIGSYS, syscall.SIGSTKFLT,
	}
}

// OnCrashSignal has end called, on another goroutine, for such a signal that comes before any Watch.
func OnCrashSignal(end func(syscall.Signal)) {
	go func() {
		received := make(chan os.Signal, 1)
		signal.Notify(received, crashSignals()...)
		if number, _ := MeaningOf(<-received); !watched.Load() {
			end(number)
		}
	}()
}
