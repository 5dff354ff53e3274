package launcher

import (
	"os"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/signals"
)

const (
	// secondPress tells another Ctrl-C from the copy that a wrapper such as timeout passes on.
	secondPress = 200 * time.Millisecond
	// suspendDelay lets the links carry Suspend before we stop.
	suspendDelay = 100 * time.Millisecond
)

func (j *Job) signalled(received os.Signal) {
	switch number, meaning := signals.MeaningOf(received); meaning {
	case signals.End:
		if first := j.ending.interruptedAt; first.IsZero() {
			j.ending.interruptedAt = time.Now()
		} else if number == syscall.SIGINT && time.Since(first) > secondPress {
			j.send(link.AllHosts, link.Stop(syscall.SIGKILL))
		}
		j.interrupted(int(number), "")
	case signals.Pass:
		j.send(link.AllHosts, link.Signal(number))
	case signals.Suspend:
		j.send(link.AllHosts, link.Suspend(true))
		j.suspended = true
		j.after(suspendDelay, func() {
			if j.suspended {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			}
		})
	case signals.Resume:
		if j.suspended {
			j.suspended = false
			j.send(link.AllHosts, link.Suspend(false))
		}
	case signals.Ignore:
	}
}

// interrupted ends the job for a signal that we got, or that the agent on host did.
func (j *Job) interrupted(signal int, host string) {
	j.record(job.Failure{Kind: job.FailedInterrupt, Code: signal, Host: host})
	switch stop := link.Stop(signal); syscall.Signal(signal) {
	case syscall.SIGTERM:
		j.stop(link.StopAfterTerm)
	case syscall.SIGHUP:
		// Ranks on some hosts may have been started to ignore it.
		j.stop(link.Stop(syscall.SIGTERM))
	default:
		j.stop(stop)
	}
	j.losePatience()
}

func (j *Job) timedOut() {
	end := func() {
		j.fail(job.Failure{Kind: job.FailedTimeout, Text: j.Request.Timeout.String()})
		j.losePatience()
	}
	if !j.Request.StackTraces || j.ending.stopping || j.ending.running == 0 {
		end()
		return
	}
	j.ask(link.Ask{Stacks: true}, func(all link.Answer) {
		j.outcome.Stacks = all.Stacks
		end()
	})
}
