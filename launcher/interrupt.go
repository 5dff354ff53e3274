package launcher

import (
	"os"
	"sync"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/signals"
)

// lastWait is how long a host that does not answer can hold up Ctrl-Z, or a second Ctrl-C.
const lastWait = 2 * time.Second

func (j *Job) signalled(received os.Signal) {
	switch number, meaning := signals.MeaningOf(received); meaning {
	case signals.End:
		if first := j.ending.interruptedAt; first.IsZero() {
			j.ending.interruptedAt = time.Now()
		} else if number == syscall.SIGINT && time.Since(first) > signals.SecondPress {
			j.killAll()
		}
		j.interrupted(int(number), "")
	case signals.Pass:
		j.send(link.AllHosts, link.Signal(number))
	case signals.Suspend:
		j.suspend()
	case signals.Resume:
		if j.suspended {
			j.suspended = false
			j.send(link.AllHosts, link.Suspend(false))
			j.advanceSpawns()
		} else {
			j.ending.earlyResumeAt = time.Now()
		}
	case signals.Ignore:
	}
}

// suspend stops the ranks and then us. An agent's answer shows that it has dealt with what came before.
func (j *Job) suspend() {
	if time.Since(j.ending.earlyResumeAt) < signals.Overtaking {
		j.ending.earlyResumeAt = time.Time{}
		return
	}
	j.send(link.AllHosts, link.Suspend(true))
	j.suspended = true
	j.ending.suspensions++
	this := j.ending.suspensions
	stop := sync.OnceFunc(func() {
		if j.suspended && j.ending.suspensions == this {
			signals.StopUnlessResumed(j.signals, j.signalled)
		}
	})
	j.ask(link.Ask{}, func(link.Answer) { stop() })
	j.after(lastWait, stop)
}

// killAll waits neither for the grace, nor for a silent host, nor for a stalled reader.
func (j *Job) killAll() {
	j.send(link.AllHosts, link.Stop(syscall.SIGKILL))
	j.after(lastWait, func() {
		j.discardOutput()
		var silent []int
		for host, state := range j.hosts {
			if state.live() && !state.inProcess {
				silent = append(silent, host)
			}
		}
		if len(silent) > 0 {
			j.lost(link.Lost{Hosts: silent})
		}
	})
}

// interrupted ends the job for a signal that we got, or that the agent on host did.
func (j *Job) interrupted(signal int, host string) {
	j.record(job.Failure{Kind: job.FailedInterrupt, Code: signal, Host: host})
	how := link.Stop(signal)
	if syscall.Signal(signal) == syscall.SIGTERM {
		how = link.StopAfterTerm
	}
	j.stopAnew(how)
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
