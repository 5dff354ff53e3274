package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// RaiseUnlessEnded returns a function that sends this process a signal, unless it has by then had one that
// ends a job. A second SIGINT would kill the ranks at once. A SIGHUP that nohup has us ignore becomes SIGTERM.
func RaiseUnlessEnded() func(syscall.Signal) {
	had, nohup := make(chan os.Signal, 1), signal.Ignored(syscall.SIGHUP)
	if signal.Notify(had, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT); !nohup {
		signal.Notify(had, syscall.SIGHUP)
	}
	return func(number syscall.Signal) {
		if number == syscall.SIGHUP && nohup {
			number = syscall.SIGTERM
		}
		if len(had) == 0 {
			_ = syscall.Kill(os.Getpid(), number)
		}
	}
}
