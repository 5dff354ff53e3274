// Package pool holds the hosts that have been reached: their agents and the links to them. Any number
// of jobs can run on one pool, which passes their messages on and knows nothing of their ranks.
package pool

import (
	"maps"
	"slices"
	"sync"
	"time"

	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/awake"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/tree"
)

// Options is what a Pool is handed.
type Options struct {
	agent.Tools
	Setup link.Setup
	// Hosts lists all that may be reached. Messages name a host by its index.
	Hosts     []job.Host
	Bootstrap job.Bootstrap
	Network   job.Reach
	// OpenFileLimit gives the soft one that we were started with, or 0.
	OpenFileLimit func() uint64
	// Self is the path of this binary, which must be the same on every host.
	Self string
	// MustBeInstalled forbids sending a copy of Self, as another launcher will run it by its path.
	MustBeInstalled bool
}

// A Pool is safe for concurrent use. The caller must Close it.
type Pool struct {
	Options
	node *tree.Node

	// jobsMu guards the jobs apart from the rest, so that their messages never wait for a host to be reached.
	jobsMu  sync.RWMutex
	jobs    map[int]func(link.Message)
	lastJob int

	mu     sync.Mutex
	closed bool
	// stranded says that some agent never appeared, so that its command may never end.
	stranded bool
	hosts    []hostState
	local    []*agent.Agent
	relay    *process.Helper
	requests []*request
	// greeted holds the hosts that have greeted each job.
	greeted map[int]map[int]bool
	starts  startState
}

type hostState struct {
	// started says that its agent has been started, and awaited that it has yet to be heard of.
	started, awaited bool
	inProcess        bool
	// jobs counts those that it has greeted and is not done with.
	jobs int
	// direct says that the launcher ran its ssh itself.
	direct bool
	// complaint gives what the scheduler's command for it has said so far.
	complaint func() string
	// fault is why it cannot be used.
	fault string
}

// NotUp is the body of a message from the pool itself: this host, the first of its kind, is awaited for so long.
type NotUp struct{ Limit time.Duration }

// CommandKilled is the body of a message from the pool itself: the scheduler's command that started
// this host's agent got SIGKILL.
type CommandKilled struct{ Text string }

// New returns a pool that has reached no host yet.
func New(options Options) *Pool {
	p := &Pool{
		Options: options, hosts: make([]hostState, len(options.Hosts)),
		jobs: map[int]func(link.Message){}, greeted: map[int]map[int]bool{},
	}
	p.node = tree.New(tree.Config{Setup: p.Setup, Up: p.fromHost, Processes: p.Processes, Env: p.System.Env, Log: p.Log})
	return p
}

// Open makes a job known to every host, now or when it is reached, and returns the job's number.
// deliver gets its messages and those for all jobs, on any goroutine, and must not wait.
func (p *Pool) Open(open link.Open, deliver func(link.Message)) (number int) {
	number = p.register(deliver)
	p.Send(link.Message{Host: link.AllHosts, Job: number, Body: open})
	return number
}

func (p *Pool) register(deliver func(link.Message)) (number int) {
	p.jobsMu.Lock()
	p.lastJob++
	number, p.jobs[p.lastJob] = p.lastJob, deliver
	p.jobsMu.Unlock()
	p.mu.Lock()
	p.greeted[number] = map[int]bool{}
	p.mu.Unlock()
	return number
}

// AddHosts takes a longer list of the hosts that may be reached.
func (p *Pool) AddHosts(hosts []job.Host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Hosts, p.hosts = hosts, append(p.hosts, make([]hostState, len(hosts)-len(p.hosts))...)
}

// Send passes a message on to its host, or to all.
func (p *Pool) Send(m link.Message) { p.node.Send(m) }

// Forget drops a job that has had its End or Abandon.
func (p *Pool) Forget(number int) {
	p.jobsMu.Lock()
	delete(p.jobs, number)
	p.jobsMu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.greeted, number)
	p.requests = slices.DeleteFunc(p.requests, func(r *request) bool {
		if r.job == number {
			r.stopTimer()
		}
		return r.job == number
	})
}

// InProcess reports whether a host's agent runs inside the launcher.
func (p *Pool) InProcess(host int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hosts[host].inProcess
}

// Close ends whatever still runs, and returns when nothing of the pool is left.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.stranded = slices.ContainsFunc(p.hosts, func(h hostState) bool { return h.awaited }) || p.starts.failed
	p.stopAwaitingCalls()
	p.mu.Unlock()
	p.node.Close()
	for _, local := range p.local {
		local.Abandon()
	}
	for _, local := range p.local {
		local.AwaitCleanUp()
	}
	p.endRelay()
	p.node.Wait()
}

// fromHost takes a message on any goroutine.
func (p *Pool) fromHost(m link.Message) {
	switch body := m.Body.(type) {
	case link.Logged:
		p.Log.Pass(body.Line)
	case link.Unreached:
		p.locked(func() { p.unreached(m.Host, body) })
	case link.Greeting:
		p.deliver(m) // first, so that the job has it when it hears that its hosts are reached
		p.locked(func() { p.noteGreeting(m.Job, m.Host, body.Fault) })
	case link.Done:
		p.locked(func() { p.hosts[m.Host].jobs-- })
		p.deliver(m)
	case link.Lost:
		p.deliver(m)
		p.locked(func() { p.lost(body) })
	default:
		p.deliver(m)
	}
}

func (p *Pool) deliver(m link.Message) {
	p.jobsMu.RLock()
	defer p.jobsMu.RUnlock()
	if m.Job == link.NoJob {
		for deliver := range maps.Values(p.jobs) {
			deliver(m)
		}
	} else if deliver := p.jobs[m.Job]; deliver != nil {
		deliver(m)
	}
}

// locked runs act under the lock, unless the pool has closed.
func (p *Pool) locked(act func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		act()
	}
}

func (p *Pool) after(delay time.Duration, act func()) (stop func()) {
	return awake.AfterFunc(delay, func() { p.locked(act) })
}
