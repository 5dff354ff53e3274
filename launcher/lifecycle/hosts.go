package lifecycle

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

const (
	// linkWait is how long a killed command's agents get to show that they were killed themselves.
	linkWait = 300 * time.Millisecond
	// stepWait is how much later than its ranks an agent may be found dead, when a scheduler kills them all.
	stepWait = time.Second
	// lastWait is how long a host that does not answer can hold up Ctrl-Z, or a job that is ending.
	lastWait = 2 * time.Second
)

type hosts struct {
	states []hostState
	// live and settled count the hosts in those states.
	live, settled int
	// released says that the settled hosts have been told to leave the leftovers running.
	released bool
	ended    NameEnded
}

type hostState struct {
	// live says that its agent listens to us.
	live, settled, silent, inProcess bool
}

// HostsAdded holds all the job's hosts, after a spawn has named new ones.
type HostsAdded []job.Host

func (e HostsAdded) happen(m *Machine) {
	m.config.Hosts, m.hosts.states = e, append(m.hosts.states, make([]hostState, len(e)-len(m.hosts.states))...)
}

func (e HostJoined) happen(m *Machine) {
	if m.phase > cleaning {
		return
	}
	m.hosts.states[e.Host] = hostState{live: true, inProcess: e.InProcess}
	m.hosts.live++
}

// Live reports whether a host has joined, and is neither done nor lost.
func (m *Machine) Live(host int) bool { return m.hosts.states[host].live }

func (h *hosts) remove(host int) (wasLive bool) {
	state := h.states[host]
	if h.states[host] = (hostState{}); state.live {
		h.live--
	}
	if state.settled {
		h.settled--
	}
	return state.live
}

func (e HostSettled) happen(m *Machine) {
	if state := &m.hosts.states[e]; state.live && !state.settled {
		state.settled = true
		m.hosts.settled++
	}
}

func (e HostDone) happen(m *Machine) {
	m.hosts.remove(e.Host)
	for _, rank := range e.Progress {
		m.noteProgress(rank)
	}
	m.outcome.Sighting = cmp.Or(m.outcome.Sighting, e.Sighting)
	if ended := &m.hosts.ended; len(e.Ended) > 0 {
		ended.Hosts, ended.Programs = append(ended.Hosts, m.config.Hosts[e.Host].Name), append(ended.Programs, e.Ended...)
	}
}

// dismissHosts lets leftovers stay only once no host is left at which the job could still fail.
func (m *Machine) dismissHosts() {
	switch h := &m.hosts; {
	case h.live == 0:
		if m.phase = flushing; len(h.ended.Hosts) > 0 {
			m.do(h.ended)
		}
		m.do(FlushOutput{})
	case h.live == h.settled && !h.released && !m.Failed():
		h.released = true
		m.tellHosts(link.Leave(true))
	}
}

func (e HostsLost) happen(m *Machine) {
	anyLive := false
	for _, host := range e.Hosts {
		anyLive = m.hosts.remove(host) || anyLive
	}
	if !anyLive {
		return
	}
	m.failHost(m.lossOf(e.Hosts[0], link.Lost(e)))
	for _, host := range e.Hosts {
		m.giveUpRanks(host)
	}
}

// giveUpRanks returns those that were still running.
func (m *Machine) giveUpRanks(host int) (lost []job.RankID) {
	for _, world := range m.ranks.worlds {
		for _, rank := range world.RanksOn(host) {
			if m.ranks.noteExit(world, rank, job.StatusLaunch) {
				lost = append(lost, job.RankID{World: world.ID, Rank: rank})
			}
		}
	}
	return lost
}

// The links of a killed command may live on, but whoever killed it meant the job.
func (e CommandKilled) happen(m *Machine) {
	m.after(linkWait, func() { // a killed agent gives that status too, and its link names the right host
		if m.Live(e.Host) && m.phase <= running {
			m.failHost(m.lossOf(e.Host, link.Lost{Text: e.Text}))
		}
	})
}

func (m *Machine) lossOf(host int, lost link.Lost) job.Failure {
	if lost.WithPool {
		return job.Failure{Kind: job.FailedPool, Text: lost.Text}
	}
	return job.Failure{Kind: job.FailedHost, Host: m.config.Hosts[host].Name, Text: lost.Text}
}

func (m *Machine) failHost(failure job.Failure) {
	if first := m.outcome.Failures; len(first) > 0 && wasKilled(first[0]) && m.now-m.stop.failedAt < stepWait {
		m.outcome.Failures = []job.Failure{failure}
	} else {
		m.record(failure)
	}
	// Without that host nobody can write a checkpoint, so a long grace is cut short.
	m.stopRanks(link.Stop{Signal: syscall.SIGTERM, Echoed: true, Grace: m.config.Timing.ShortGrace()}, true)
}

func wasKilled(f job.Failure) bool {
	killed := f.Status() == job.StatusSignal+int(syscall.SIGKILL)
	return killed && (f.Kind == job.FailedSignal || f.Kind == job.FailedExit) && f.Memory == job.NoMemoryKill
}

// A silent host may only be suspended, and a healthy job waits for it. One that is ending does not.
func (e HostsSilent) happen(m *Machine) {
	for _, host := range e.Hosts {
		m.hosts.states[host].silent = e.For > 0
	}
	m.giveUpSilentHosts()
}

func (m *Machine) giveUpSilentHosts() {
	isSilent := func(state hostState) bool { return state.silent }
	if m.stop.begun && m.stop.grace != link.Unbounded && slices.ContainsFunc(m.hosts.states, isSilent) {
		m.after(lastWait, func() { m.giveUpHosts(isSilent) })
	}
}

func (m *Machine) giveUpHosts(chosen func(hostState) bool) {
	var lost HostsLost
	for host, state := range m.hosts.states {
		if state.live && chosen(state) {
			lost.Hosts = append(lost.Hosts, host)
		}
	}
	lost.happen(m)
}
