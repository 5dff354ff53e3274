package launcher

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
)

type reachState struct {
	reaching bool
	reachErr error
	// hostsWanted counts the hosts that have been asked for.
	hostsWanted int
}

// Reach brings the hosts into the job. It returns every host's greeting, or nil for those not reached.
// After Ctrl-Z it returns only once the job is resumed, so that no rank starts in between.
func (j *Job) Reach(hosts []int) ([]*link.Greeting, error) {
	j.reach(hosts)
	j.until(func() bool { return !j.reaching && !j.life.Suspended() || j.life.Ending() })
	switch {
	case j.life.Ending():
		return nil, &Ended{j.life.Outcome()}
	case j.reachErr != nil:
		return nil, j.reachErr
	}
	return j.greetings(), nil
}

// Ended is the error of a job that a signal or its time limit ended before any rank had started.
type Ended struct{ Outcome job.Outcome }

func (*Ended) Error() string { return "the job was ended before it started" }

func (j *Job) reach(hosts []int) {
	j.reaching = true
	j.hostsWanted += len(hosts)
	j.pool.Reach(j.number, hosts, func(err error) {
		j.inbox.Put(func() {
			j.reaching, j.reachErr = false, err
			j.advanceSpawns()
		})
	})
}

func (j *Job) greeted(host int, greeting link.Greeting) {
	j.hosts[host].greeting, j.hosts[host].reached = &greeting, time.Now()
	j.step(lifecycle.HostJoined{Host: host, InProcess: j.pool.InProcess(host)})
	for _, start := range j.starts {
		j.send(host, start)
	}
}

func (j *Job) greetings() []*link.Greeting {
	greetings := make([]*link.Greeting, len(j.hosts))
	for host, state := range j.hosts {
		greetings[host] = state.greeting
	}
	return greetings
}
