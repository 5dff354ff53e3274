package lifecycle

import (
	"mpishim/job"
	"mpishim/launcher/link"
)

// survive notes a failure that a fault-tolerant job goes on after.
func (m *Machine) survive(failure job.Failure) {
	if !m.stop.begun {
		m.outcome.Survived = append(m.outcome.Survived, failure)
	}
}

// judgeSurvival counts those after all, if no rank lived to finish.
func (m *Machine) judgeSurvival() {
	if !m.ranks.anyFinished && !m.Failed() {
		m.outcome.Failures, m.outcome.Survived = m.outcome.Survived, nil
	}
}

func (e HostsOutlived) happen(m *Machine) {
	if m.stop.begun || m.phase < running || e.WithPool {
		HostsLost(e).happen(m)
		return
	}
	for _, host := range e.Hosts {
		if m.hosts.remove(host) {
			m.survive(m.lossOf(host, link.Lost(e)))
			m.do(GoOnWithout{host, m.giveUpRanks(host)})
		}
	}
}
