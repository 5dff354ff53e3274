package placement

import (
	"slices"

	"mpishim/job"
)

// Thousands of small programs may share one list of thousands of hosts. Each program therefore looks
// only at as many hosts as it has ranks, wherever that gives the layout that the whole list would.

// shareOut decides which nodes of a list get a program's ranks, and how many each.
func (p *placer) shareOut(list *nodeList, ranks int) (nodes []node, counts []int, err error) {
	if ranks < len(list.nodes) {
		if nodes = p.candidates(list, ranks); nodes != nil {
			if counts, err = p.share(nodes, ranks); err == nil {
				return nodes, counts, nil
			}
		}
	}
	start := p.firstFree(list.nodes)
	nodes = slices.Concat(list.nodes[start:], list.nodes[:start])
	counts, err = p.share(nodes, ranks)
	return nodes, counts, err
}

// candidates returns the nodes outside which no rank can land, or nil if it cannot tell.
func (p *placer) candidates(list *nodeList, ranks int) []node {
	byQuota := p.policy.PerObject > 0 || p.policy.HostLimit > 0
	switch {
	case byQuota && p.mayOversubscribe():
		return p.firstOf(list.nodes, ranks, func(node) bool { return true })
	case byQuota:
		if open := list.firstOpen(ranks, p.takesQuota); len(open) == ranks {
			return open
		}
		return nil
	}
	room := func(n node) int { return min(p.roomOnCPUs(n.host), p.roomBelowMost(n)) }
	open, free := list.firstOpen(ranks, func(n node) bool { return min(p.freeSlots(n), room(n)) > 0 }), 0
	for _, node := range open {
		free += min(p.freeSlots(node), room(node))
	}
	switch {
	case free >= ranks && (len(open) == ranks || p.policy.MapBy != job.LevelHost): // by node, full hosts count in the shares
		return open
	case free == 0:
		return p.firstOf(list.nodes, ranks, func(n node) bool { return room(n) > 0 })
	}
	return nil
}

// firstOpen returns the first count nodes that are open, and forgets the others among them for good.
func (l *nodeList) firstOpen(count int, isOpen func(node) bool) []node {
	if l.open == nil {
		l.open = slices.Clone(l.nodes)
	}
	var found []node
	seen := 0
	for ; seen < len(l.open) && len(found) < count; seen++ {
		if isOpen(l.open[seen]) {
			found = append(found, l.open[seen])
		}
	}
	l.open = l.open[seen-len(found):]
	copy(l.open, found)
	return found
}

// firstOf returns the first count nodes that fit, from where the program starts.
func (p *placer) firstOf(nodes []node, count int, fits func(node) bool) (found []node) {
	for i, start := 0, p.firstFree(nodes); i < len(nodes) && len(found) < count; i++ {
		if node := nodes[(start+i)%len(nodes)]; fits(node) {
			found = append(found, node)
		}
	}
	return found
}

// firstFree is where Open MPI 4 starts a later program: at the first host with a free slot, or else
// at the last of those least oversubscribed.
func (p *placer) firstFree(nodes []node) int {
	if p.isVersion5() || len(nodes) == 0 {
		return 0
	}
	excess := func(at int) int { return len(p.mapped[nodes[at].host]) - nodes[at].slots }
	start, least := 0, excess(0)
	for at := 1; at < len(nodes) && least >= 0; at++ {
		if excess(at) <= least {
			start, least = at, excess(at)
		}
	}
	if least >= 0 && excess(len(nodes)-1) >= excess(0) {
		return 0
	}
	return start
}
