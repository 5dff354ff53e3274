package pool

import (
	"slices"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// gatherTime is how long other hosts get to fail too, so that one message can name them all.
const gatherTime = 300 * time.Millisecond

// A request is a job's wait for some hosts.
type request struct {
	job     int
	awaited map[int]bool
	faults  job.HostFaults
	done    func(error)
	// stopTimer ends the count since a host was last heard of.
	stopTimer func()
}

// Reach starts an agent on each of the hosts that has none. It calls done, which must not wait, once
// all have greeted the job, or with what is wrong on those that cannot.
func (p *Pool) Reach(number int, hosts []int, done func(error)) {
	p.locked(func() {
		r := &request{job: number, awaited: map[int]bool{}, done: done, stopTimer: func() {}}
		p.requests = append(p.requests, r)
		var fresh []int
		for _, host := range hosts {
			switch state := p.hosts[host]; {
			case state.fault != "":
				r.faults.Add(p.Hosts[host].Name, job.StatusLaunch, state.fault)
			case !p.greeted[number][host]:
				if r.awaited[host] = true; !state.started {
					fresh = append(fresh, host)
				}
			}
		}
		if len(r.awaited) == 0 || len(r.faults) > 0 {
			p.finish(r)
			return
		}
		p.restartTimer(r)
		p.startAgents(fresh)
	})
}

func (p *Pool) finish(r *request) {
	if place := slices.Index(p.requests, r); place >= 0 {
		p.requests = slices.Delete(p.requests, place, place+1)
		r.stopTimer()
		r.done(r.faults.Err())
	}
}

// waitingFor lists the requests that await a host.
func (p *Pool) waitingFor(host int) []*request {
	return slices.DeleteFunc(slices.Clone(p.requests), func(r *request) bool { return !r.awaited[host] })
}

func (p *Pool) noteGreeting(number, host int, fault job.Problem) {
	p.heardOf(host)
	p.hosts[host].jobs++
	if greeted := p.greeted[number]; greeted != nil {
		greeted[host] = true
	}
	for _, r := range p.waitingFor(host) {
		if r.job != number {
			continue
		}
		if fault.Status != 0 {
			r.faults.Add(p.Hosts[host].Name, fault.Status, fault.Text)
		}
		p.strikeOff(r, host)
	}
}

func (p *Pool) strikeOff(r *request, host int) {
	if delete(r.awaited, host); len(r.awaited) == 0 {
		p.finish(r)
	} else {
		p.restartTimer(r)
	}
}

// fail gives up on one host, and soon after on the rest of the requests that need it.
func (p *Pool) fail(host int, text string) {
	p.starts.failed = true
	p.markUnusable(host, "cannot start an agent: "+text)
}

func (p *Pool) markUnusable(host int, fault string) {
	p.hosts[host].fault = fault
	p.heardOf(host)
	for _, r := range p.waitingFor(host) {
		if len(r.faults) == 0 {
			p.after(gatherTime, func() { p.finish(r) })
		}
		r.faults.Add(p.Hosts[host].Name, job.StatusLaunch, fault)
		p.strikeOff(r, host)
	}
}

// failAll is for a fault that is no single host's.
func (p *Pool) failAll(targets []link.Target, err error) {
	p.starts.failed = true
	for _, target := range targets {
		p.hosts[target.Host].fault = err.Error()
		p.heardOf(target.Host)
		for _, r := range p.waitingFor(target.Host) {
			r.faults.Add("", job.StatusOf(err), err.Error())
			p.finish(r)
		}
	}
}

func (p *Pool) lost(lost link.Lost) {
	for _, host := range lost.Hosts {
		if p.hosts[host].awaited {
			p.fail(host, lost.Text)
		} else {
			p.markUnusable(host, "its agent was lost: "+lost.Text)
		}
	}
}

// restartTimer fails the hosts that are still awaited when none has been heard of for too long.
func (p *Pool) restartTimer(r *request) {
	limit := p.Setup.Connect
	if p.Bootstrap.Commands == nil || p.starts.fellBack != nil {
		limit += limit / 2 // each ssh has a limit of its own, which gives the better message
	}
	r.stopTimer()
	r.stopTimer = p.after(limit, func() {
		for host := range p.hosts {
			if r.awaited[host] {
				r.faults.Add(p.Hosts[host].Name, job.StatusLaunch, "cannot start an agent: "+p.describeLate(host))
			}
		}
		p.finish(r)
	})
}
