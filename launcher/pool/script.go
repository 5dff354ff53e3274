package pool

import (
	"os"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
	"mpishim/launcher/signals"
)

const (
	// suspendTime lets the launches, which get Ctrl-Z along with us, stop their ranks through us.
	suspendTime = 500 * time.Millisecond
	// lastWordsTime is how long they get to say why they end, should we be killed.
	lastWordsTime = 2 * time.Second
)

// RunCommand runs the script or shell of a shared pool with our own streams and terminal, and returns its status.
func RunCommand(sys machine.System, table *process.Table, spec process.Spec, received <-chan os.Signal) (status int, err error) {
	cleaner := table.NewCleaner()
	cleaner.Patience = lastWordsTime
	_ = cleaner.Start(nil) // it is only for our own death
	defer cleaner.Dismiss()
	spec.Env, spec.Files, spec.Foreground, spec.Orphaned = spec.Env.With(cleaner.Mark()), []uintptr{0, 1, 2}, true, syscall.SIGHUP
	var child *process.Process
	if problem := rank.Execute(sys, spec, func(spec process.Spec) (err error) {
		child, err = table.Start(spec)
		return err
	}); problem.Status != 0 {
		return 0, problem.Err()
	}
	for {
		select {
		case <-child.Done():
			return child.Status().Shell(), nil
		case got := <-received:
			pass(child, got, received)
		}
	}
}

func pass(child *process.Process, got os.Signal, received <-chan os.Signal) {
	switch signal, meaning := signals.MeaningOf(got); {
	case (signal == syscall.SIGINT || signal == syscall.SIGQUIT) && process.InForeground(): // the terminal has sent it to all
	case meaning == signals.End, meaning == signals.Pass:
		_ = syscall.Kill(child.PID, signal)
	case meaning == signals.Suspend:
		time.Sleep(suspendTime)
		for _, next := range signals.StopUnlessResumed(received) {
			pass(child, next, received)
		}
	}
}
