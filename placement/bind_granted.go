package placement

import (
	"mpishim/internal/intset"
)

// bindAsGranted gives each rank the CPUs that the scheduler has chosen for it. It reports false, and binds
// none, where some host has more ranks than the scheduler planned for.
func (p *placer) bindAsGranted() bool {
	lists := make([][]intset.Set, len(p.hosts))
	for name, list := range p.in.Allocation.RankCPUs {
		if host, found := p.find(name); found {
			lists[host] = list
		}
	}
	for host, procs := range p.byRank() {
		if len(procs) > len(lists[host]) {
			return false
		}
	}
	for host, procs := range p.byRank() {
		for i, proc := range procs {
			proc.setCPUs(lists[host][i]) // the agent may have only one slot's, so its survey is no bound
		}
	}
	return true
}
