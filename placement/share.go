package placement

import (
	"fmt"
	"math"
	"slices"

	"mpishim/job"
)

const unlimited = math.MaxInt32

// share decides how many of a program's ranks each of its nodes gets.
func (p *placer) share(nodes []node, ranks int) ([]int, error) {
	slots := 0
	free, most, strides := make([]int, len(nodes)), make([]int, len(nodes)), slices.Repeat([]int{1}, len(nodes))
	for i, node := range nodes {
		most[i] = min(p.roomOnCPUs(node.host), p.roomBelowMost(node))
		free[i] = min(p.freeSlots(node), most[i])
		slots += p.freeSlots(node)
		if p.policy.Span {
			strides[i] = len(p.trees[node.host].objects(p.policy.MapBy))
		}
	}
	if ranks > slots && !p.mayOversubscribe() {
		return nil, shortOfSlots(ranks, slots, p.foldNodes(nodes))
	}
	if p.policy.PerObject > 0 || p.policy.HostLimit > 0 {
		return p.shareByQuota(nodes, ranks)
	}
	counts, left := make([]int, len(nodes)), ranks
	switch across := p.policy.MapBy == job.LevelHost || p.policy.Span && isObject(p.policy.MapBy); {
	case across && ranks > slots:
	case across && !p.isVersion5() && !p.policy.Span:
		left = addInShares(counts, free, left)
	case across:
		left = addInRounds(counts, free, strides, left)
	default:
		for i := range counts {
			counts[i] = min(free[i], left)
			left -= counts[i]
		}
	}
	if p.mayOversubscribe() {
		left = addInRounds(counts, most, strides, left)
	}
	switch {
	case left == 0:
		return counts, nil
	case slices.ContainsFunc(nodes, func(n node) bool { return p.roomOnCPUs(n.host) < p.roomBelowMost(n) }):
		return nil, p.shortOfCPUs(p.foldNodes(nodes), ranks)
	}
	return nil, job.Usagef("not enough slots: %d ranks were asked for, and max_slots lets %s take %d", ranks, p.foldNodes(nodes), ranks-left)
}

// addInRounds gives each place its stride in turn, up to its limit, and returns what is left over.
func addInRounds(counts, limits, strides []int, left int) int {
	for open := count(len(counts)); left > 0 && len(open) > 0; {
		open = slices.DeleteFunc(open, func(i int) bool {
			taken := max(0, min(strides[i], limits[i]-counts[i], left))
			counts[i], left = counts[i]+taken, left-taken
			return counts[i] >= limits[i]
		})
	}
	return left
}

// addInShares is Open MPI 4's mapping by node. Each pass divides what is left among as many places as
// took ranks in the pass before, which favours the first ones when slots are uneven.
func addInShares(counts, limits []int, left int) int {
	for takers := len(counts); left > 0 && takers > 0; {
		total, parts := left, takers
		takers = 0
		for i := range counts {
			if counts[i] < limits[i] {
				taken := min(max(1, portion(total, parts, takers)), limits[i]-counts[i], left)
				counts[i], left, takers = counts[i]+taken, left-taken, takers+1
			}
		}
	}
	return left
}

func (p *placer) shareByQuota(nodes []node, ranks int) ([]int, error) {
	counts, left := make([]int, len(nodes)), ranks
	for i, node := range nodes {
		free := p.freeSlots(node)
		if !p.takesQuota(node) && !p.mayOversubscribe() {
			continue
		}
		if counts[i] = min(p.quota(node.host), left); p.isVersion5() && !p.mayOversubscribe() {
			counts[i] = min(counts[i], free)
		}
		left -= counts[i]
		if counts[i] > free && !p.mayOversubscribe() || counts[i] > p.roomBelowMost(node) {
			return nil, shortOfSlots(counts[i], free, p.hosts[node.host].Name)
		}
	}
	if limit := p.policy.HostLimit; limit > 0 { // beside --map-by, -npernode wraps round
		free := make([]int, len(nodes))
		for i, node := range nodes {
			free[i] = p.freeSlots(node)
		}
		left = addInRounds(counts, free, slices.Repeat([]int{limit}, len(nodes)), left)
	}
	if left > 0 {
		return nil, job.Usagef("%d ranks were asked for, but the count per %s puts only %d on %s; lower -n or add hosts",
			ranks, objectName(p.policy.MapBy), ranks-left, p.foldNodes(nodes))
	}
	return counts, nil
}

// takesQuota is false for a full host. Open MPI 5 also passes over one that has neither the slots nor
// the cores for its quota.
func (p *placer) takesQuota(n node) bool {
	free := p.freeSlots(n)
	tooSmall := p.isVersion5() && p.policy.BindTo != job.Unbound && p.quota(n.host) > max(free, p.fits(n.host, p.trees[n.host].whole()))
	return free > 0 && !tooSmall
}

func (p *placer) roomBelowMost(n node) int {
	if n.most == 0 {
		return unlimited
	}
	return max(0, n.most-len(p.mapped[n.host]))
}

// countsCPUs holds where Open MPI 5 moves on to the next object or host once the CPUs run out.
func (p *placer) countsCPUs() bool {
	return p.isVersion5() && p.policy.BindTo != job.Unbound && !p.policy.Overload && (isObject(p.policy.MapBy) || !p.bindsByDefault())
}

// fits is the number of ranks that an object's CPUs can hold.
func (p *placer) fits(host int, object span) int {
	return len(p.trees[host].within(p.unit(), object)) / p.policy.CPUsPerRank
}

// A roomKey holds all that decides how many ranks fit on an empty host.
type roomKey struct {
	tree    *tree
	level   job.Level
	perRank int
}

func (p *placer) roomOnCPUs(host int) int {
	if !p.countsCPUs() {
		return unlimited
	}
	room := -len(p.mapped[host])
	if p.listedCPUs != nil && p.policy.CPUsPerRank == 1 { // each program may use the whole list
		room = 0
	}
	key := roomKey{p.trees[host], p.policy.MapBy, p.policy.CPUsPerRank}
	if _, known := p.rooms[key]; !known {
		for _, object := range p.trees[host].objects(p.policy.MapBy) {
			p.rooms[key] += p.fits(host, object)
		}
	}
	return max(0, room+p.rooms[key])
}

// locate adds a program's ranks to a host, each on one object of the mapping.
func (p *placer) locate(host, program, ranks int) {
	isFirst := len(p.mapped[host]) == 0
	p.mapped[host] = slices.Grow(p.mapped[host], ranks)
	if isFirst && len(p.located) == ranks && p.trees[p.located[0].host] == p.trees[host] {
		for _, model := range p.located {
			p.addProc(host, program).locale = model.locale
		}
		return
	}
	if p.locateAfresh(host, program, ranks); isFirst {
		p.located = p.mapped[host]
	}
}

func (p *placer) locateAfresh(host, program, ranks int) {
	if nodes := p.nearFirst(host); nodes != nil {
		p.locateNear(host, program, ranks, nodes)
		return
	}
	objects := p.trees[host].objects(p.policy.MapBy)
	next := len(p.mapped[host])
	load := map[span]int{}
	if p.countsCPUs() {
		for _, earlier := range p.mapped[host] {
			load[earlier.locale]++
		}
	}
	if p.isVersion5() || p.policy.PerObject > 0 {
		next = 0
	}
	// With ppr an object takes its whole count at once.
	for batch := max(p.policy.PerObject, 1); ranks > 0; ranks -= batch {
		var object span
		for range objects {
			object, next = objects[next%len(objects)], next+1
			if !p.countsCPUs() || load[object]+batch <= p.fits(host, object) {
				break
			}
		}
		for range min(batch, ranks) {
			p.addProc(host, program).locale = object
		}
		load[object] += batch
	}
}

func (p *placer) foldNodes(nodes []node) string {
	hosts := make([]int, len(nodes))
	for i, node := range nodes {
		hosts[i] = node.host
	}
	if len(hosts) == 0 {
		return "the hosts"
	}
	return p.fold(hosts)
}

func (p *placer) shortOfCPUs(hosts string, ranks int) error {
	need := fmt.Sprintf("%d ranks cannot each have a %s of their own", ranks, p.unit())
	remedy := fmt.Sprintf("ask for fewer, or use --bind-to none or --bind-to %s:overload-allowed", p.unit())
	if p.policy.CPUsPerRank > 1 {
		remedy = "ask for fewer ranks on a host, or a smaller PE"
		need = fmt.Sprintf("%d ranks cannot each have %d %ss of their own", ranks, p.policy.CPUsPerRank, p.unit())
	}
	if isObject(p.policy.MapBy) && p.layout.Policy.MapBy != "" {
		need += " within one " + objectName(p.policy.MapBy)
	} else if p.isVersion5() && p.policy.CPUsPerRank > 1 {
		need += " within one socket"
	}
	return job.Usagef("%w on %s: %s; %s", errShortOfCPUs, hosts, need, remedy)
}

func objectName(level job.Level) string {
	switch {
	case level == job.LevelPackage:
		return "socket"
	case isObject(level):
		return string(level)
	}
	return "host"
}
