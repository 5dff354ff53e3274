package placement

import (
	"cmp"
	"slices"

	"mpishim/job"
)

// A node is a host as Open MPI sees it for one program: all its mentions added up.
type node struct {
	host int
	// slots is the host's over all programs, and own is what this program's list gives it.
	slots, own int
	// most, unless 0, bounds oversubscription.
	most int
}

// A nodeList is the hosts of one list, which many programs may share.
type nodeList struct {
	nodes []node
	// open leaves out the nodes that earlier programs were found to have filled.
	open []node
}

// nodeLists has an entry for each list that is in use. Open MPI 5 adds up the slots that several
// programs' --host give one host, and Open MPI 4 does not.
func (p *placer) nodeLists() ([]nodeList, error) {
	lists := make([]nodeList, len(p.lists))
	added, slots := make([]int, len(p.hosts)), make([]int, len(p.hosts))
	for _, list := range p.usedLists() {
		offers, err := p.offersOf(list)
		if err != nil {
			return nil, err
		}
		lists[list].nodes = p.localFirst(p.nodesOf(offers), list)
		for _, node := range lists[list].nodes {
			if list != commonList && offers[0].kind == job.HostsListed && p.isVersion5() {
				added[node.host] += node.own
			}
			slots[node.host] = max(slots[node.host], added[node.host], node.own)
		}
	}
	for list := range lists {
		nodes := lists[list].nodes
		for i := range nodes {
			if nodes[i].slots = slots[nodes[i].host]; list == commonList {
				nodes[i].own = nodes[i].slots
			}
		}
	}
	p.slots = 0
	for _, count := range slots {
		p.slots += count
	}
	return lists, nil
}

// nodesOf merges the mentions of each host. A bare name is one slot, but in a host file a host that
// is named only once has a slot for each core.
func (p *placer) nodesOf(offers []offer) []node {
	if p.tallies == nil {
		p.tallies = make([]tally, len(p.hosts))
	}
	for _, offer := range offers {
		p.tallies[offer.host].mentions++
	}
	nodes := make([]node, 0, len(offers))
	for _, offer := range offers {
		slots, tally := 1, &p.tallies[offer.host]
		switch bare := offer.kind != job.HostsListed && tally.mentions == 1; {
		case offer.Counted:
			slots = p.slotCount(offer.host, offer.Slots)
		case bare && len(p.granted) > 0:
			slots = p.granted[offer.host]
		case bare:
			slots = p.defaultSlots(offer.host)
		}
		if tally.place == 0 {
			nodes = append(nodes, node{host: offer.host})
			tally.place = len(nodes)
		}
		node := &nodes[tally.place-1]
		node.own, node.most = node.own+slots, node.most+offer.MaxSlots
		if len(p.granted) > 0 {
			node.own = min(node.own, p.granted[offer.host])
		}
	}
	for _, node := range nodes {
		p.tallies[node.host] = tally{}
	}
	return slices.DeleteFunc(nodes, func(n node) bool { return n.own == 0 })
}

func (p *placer) defaultSlots(host int) int {
	if level := p.layout.DefaultSlotsOf; level != "" {
		p.countedCores = true
		return len(p.uncut[host].objects(level))
	}
	return p.slotCount(host, cmp.Or(p.layout.DefaultSlots, job.Cores))
}

// A tally is how often one list names a host, and the host's place in it, from 1.
type tally struct{ mentions, place int }

// localFirst begins with the launcher's host, as Open MPI 4 always does, and version 5 for a program
// that has no list of its own.
func (p *placer) localFirst(nodes []node, list int) []node {
	moves := p.in.Request.Dialect == job.DialectOpenMPI4 || p.isVersion5() && list == commonList
	if at := slices.IndexFunc(nodes, func(n node) bool { return n.host == p.local }); at > 0 && moves {
		local := nodes[at]
		copy(nodes[1:], nodes[:at])
		nodes[0] = local
	}
	return nodes
}

func (p *placer) freeSlots(n node) int { return max(0, min(n.own, n.slots-len(p.mapped[n.host]))) }

// mayOversubscribe is Hydra's default, and Open MPI's only on request.
func (p *placer) mayOversubscribe() bool {
	return p.layout.Oversubscribe || !p.in.Request.Dialect.IsOpenMPI() && !p.layout.NoOversubscribe
}

// quota is the ranks that ppr or -npernode puts on a host, or 0 without them.
func (p *placer) quota(host int) int {
	policy := p.layout.Policy
	return cmp.Or(policy.HostLimit, policy.PerObject*len(p.trees[host].objects(policy.MapBy)))
}

// rankCount is a program's -n, or what the policy makes of its hosts.
func (p *placer) rankCount(program int, nodes []node) int {
	if wanted := p.wanted(program); wanted > 0 {
		return wanted
	}
	policy := p.layout.Policy
	quota, slots, fitting := 0, 0, 0
	for _, node := range nodes {
		quota, slots = quota+p.quota(node.host), slots+p.freeSlots(node)
		fitting += len(p.trees[node.host].objects(p.unit())) / max(policy.CPUsPerRank, 1)
	}
	switch {
	case quota > 0:
		return quota
	case p.isVersion5() && policy.CPUSet != nil:
		return len(policy.CPUSet) / max(policy.CPUsPerRank, 1)
	case p.isVersion5() && policy.CPUsPerRank > 1 && !p.blind:
		return min(slots, max(fitting, 1))
	}
	return slots
}
