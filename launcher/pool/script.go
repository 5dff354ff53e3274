package pool

import (
	"os"
	"slices"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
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

// An Ending is how a pool's command ended. Signal, unless 0, is one that asked it or the pool to.
type Ending struct {
	Status int
	Signal syscall.Signal
}

// RunCommand runs the script or shell of a shared pool with our own streams and terminal.
func RunCommand(sys machine.System, table *process.Table, spec process.Spec, received <-chan os.Signal) (end Ending, err error) {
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
		return end, problem.Err()
	}
	for {
		select {
		case <-child.Done():
			end.Status = child.Status().Shell()
			// A scheduler or the terminal may reach the command before it reaches us.
			if fatal := syscall.Signal(end.Status - job.StatusSignal); slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM}, fatal) {
				end.Signal = fatal
			}
			return end, nil
		case got := <-received:
			if signal, meaning := signals.MeaningOf(got); meaning == signals.End {
				end.Signal = signal
			}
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
