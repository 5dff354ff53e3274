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

// nodesOfPrograms lists each program's hosts. Open MPI 5 adds up the slots that several programs'
// --host give one host, and Open MPI 4 does not.
func (p *placer) nodesOfPrograms() ([][]node, error) {
	lists := make([][]node, len(p.own))
	slots := make([]int, len(p.hosts))
	for _, adding := range []bool{true, false} {
		for program := range lists {
			if adding != (len(p.own[program]) > 0 && p.own[program][0].kind == job.HostsListed && p.isVersion5()) {
				continue
			}
			offers, err := p.offersTo(program)
			if err != nil {
				return nil, err
			}
			lists[program] = p.localFirst(p.nodesOf(offers), program)
			for _, node := range lists[program] {
				if adding {
					slots[node.host] += node.own
				}
				slots[node.host] = max(slots[node.host], node.own)
			}
		}
	}
	for program, list := range lists {
		for i := range list {
			if list[i].slots = slots[list[i].host]; len(p.own[program]) == 0 {
				list[i].own = list[i].slots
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
	mentions := map[int]int{}
	for _, offer := range offers {
		mentions[offer.host]++
	}
	var nodes []node
	places := map[int]int{}
	for _, offer := range offers {
		slots := 1
		switch bare := offer.kind != job.HostsListed && mentions[offer.host] == 1; {
		case offer.Counted:
			slots = p.slotCount(offer.host, offer.Slots)
		case bare && len(p.granted) > 0:
			slots = p.granted[offer.host]
		case bare:
			slots = p.slotCount(offer.host, job.Cores)
		}
		if _, known := places[offer.host]; !known {
			places[offer.host], nodes = len(nodes), append(nodes, node{host: offer.host})
		}
		node := &nodes[places[offer.host]]
		node.own, node.most = node.own+slots, node.most+offer.MaxSlots
		if len(p.granted) > 0 {
			node.own = min(node.own, p.granted[offer.host])
		}
	}
	return slices.DeleteFunc(nodes, func(n node) bool { return n.own == 0 })
}

// localFirst begins with the launcher's host, as Open MPI 4 always does, and version 5 for a program
// that has no list of its own.
func (p *placer) localFirst(nodes []node, program int) []node {
	moves := p.in.Request.Dialect == job.DialectOpenMPI4 || p.isVersion5() && len(p.own[program]) == 0
	if at := slices.IndexFunc(nodes, func(n node) bool { return n.host == p.local }); at > 0 && moves {
		local := nodes[at]
		copy(nodes[1:], nodes[:at])
		nodes[0] = local
	}
	return nodes
}

// fromFirstFree turns the list round to where Open MPI 4 starts a later program: the first host with a
// free slot, or else the last of those least oversubscribed.
func (p *placer) fromFirstFree(nodes []node) []node {
	if p.isVersion5() || len(nodes) == 0 {
		return nodes
	}
	excess := func(at int) int { return len(p.mapped[nodes[at].host]) - nodes[at].slots }
	start := 0
	for at := 1; at < len(nodes) && excess(start) >= 0; at++ {
		if excess(at) <= excess(start) {
			start = at
		}
	}
	if excess(start) >= 0 && excess(len(nodes)-1) >= excess(0) {
		start = 0
	}
	return slices.Concat(nodes[start:], nodes[:start])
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
