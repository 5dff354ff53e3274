package placement

import (
	"cmp"
	"errors"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// smallJob is the most ranks that Open MPI binds to a core each by default.
const smallJob = 2

func isObject(level job.Level) bool {
	return level != "" && !slices.Contains([]job.Level{job.BySlot, job.BySequence, job.ByFill, job.BySpan, job.Unbound, job.LevelHost}, level)
}

func (p *placer) isVersion5() bool { return p.in.Request.Dialect == job.DialectOpenMPI5 }

// unit is what Open MPI counts as a CPU.
func (p *placer) unit() job.Level {
	policy := p.layout.Policy
	if policy.CountThreads || policy.BindTo == job.LevelThread || policy.MapBy == job.LevelThread {
		return job.LevelThread
	}
	return job.LevelCore
}

// settle fills the policy's empty fields with the defaults for a job of so many ranks.
func (p *placer) settle(ranks int) job.Policy {
	asked := p.layout.Policy
	policy := asked
	policy.MapBy = cmp.Or(asked.MapBy, p.defaultMapping(ranks))
	policy.BindTo = cmp.Or(asked.BindTo, p.defaultBinding(policy.MapBy, ranks))
	policy.CPUsPerRank = max(asked.CPUsPerRank, 1)
	switch dialect := p.in.Request.Dialect; {
	case p.blind:
		policy.BindTo = job.Unbound
	case dialect == job.DialectOpenMPI4 && p.layout.Oversubscribe, !dialect.IsOpenMPI() && asked.CPUsPerRank == 0:
		policy.Overload = true
	}
	switch {
	case asked.RankBy != "":
	case policy.PerObject > 0:
		policy.RankBy = job.BySlot
	case !p.isVersion5() && (asked.MapBy != "" || asked.CPUsPerRank > 1), !isObject(policy.MapBy):
		policy.RankBy = policy.MapBy
	case !p.isVersion5():
		policy.RankBy = job.BySlot
	case policy.Span:
		policy.RankBy = job.BySpan
	default:
		policy.RankBy = job.ByFill
	}
	return policy
}

func (p *placer) defaultMapping(ranks int) job.Level {
	asked := p.layout.Policy
	switch {
	case !p.in.Request.Dialect.IsOpenMPI():
		return job.BySlot
	case !p.isVersion5() && (ranks > smallJob || asked.CPUsPerRank > 1):
		return job.LevelNUMA
	case !p.isVersion5():
		return p.unit()
	case asked.CPUsPerRank > 1 || asked.BindTo == job.Unbound || asked.CPUSet != nil:
		return job.BySlot
	case isObject(asked.BindTo):
		return asked.BindTo
	}
	return p.unit()
}

func (p *placer) defaultBinding(mapBy job.Level, ranks int) job.Level {
	asked := p.layout.Policy
	switch {
	case asked.CPUsPerRank > 0:
		return p.unit()
	case asked.CPUSet != nil:
		return job.LevelHost
	case !p.in.Request.Dialect.IsOpenMPI() && isObject(mapBy):
		return mapBy
	case !p.in.Request.Dialect.IsOpenMPI() || p.isVersion5() && p.layout.Oversubscribe:
		return job.Unbound
	case isObject(mapBy) && (p.isVersion5() || asked.PerObject == 0):
		return mapBy
	case ranks <= smallJob:
		return p.unit()
	}
	return job.LevelNUMA
}

// bindsByDefault says that the user asked for no binding, which therefore yields where CPUs are short.
func (p *placer) bindsByDefault() bool {
	asked := p.layout.Policy
	return asked.BindTo == "" && asked.CPUsPerRank == 0 && asked.CPUSet == nil
}

// errShortOfCPUs is behind every refusal to bind more ranks than there are CPUs for.
var errShortOfCPUs = errors.New("not enough CPUs")

// dealByPolicy is Open MPI's way: each program fills the free slots as the policy says.
func (p *placer) dealByPolicy() error {
	if err := p.keepToCPUSet(); err != nil {
		return err
	}
	if p.layout.Policy.MapBy == job.BySequence {
		return p.dealInSequence()
	}
	err := p.dealPrograms(false)
	if errors.Is(err, errShortOfCPUs) && p.bindsByDefault() {
		p.procs, p.mapped = nil, make([][]*proc, len(p.hosts))
		err = p.dealPrograms(true)
	}
	return err
}

func (p *placer) dealPrograms(unbound bool) error {
	lists, err := p.nodeLists()
	if err != nil {
		return err
	}
	total := 0
	for program := 0; program < len(p.listOf) && total <= smallJob; program++ {
		if !p.uncounted(program) {
			total += p.rankCount(program, lists[p.listOf[program]].nodes)
		}
	}
	if p.policy = p.settle(total); unbound {
		p.policy.BindTo = job.Unbound
	}
	p.located = nil
	// Numbering takes the hosts in the order of their first ranks.
	order, inUse := make([]int, len(p.hosts)), 0
	for program, list := range p.listOf {
		ranks := p.rankCount(program, lists[list].nodes)
		if err := p.checkSize(ranks); err != nil {
			return err
		}
		nodes, counts, err := p.shareOut(&lists[list], ranks)
		if err != nil {
			return err
		}
		var used []int
		for i, node := range nodes {
			if counts[i] == 0 {
				continue
			}
			if used = append(used, node.host); len(p.mapped[node.host]) == 0 {
				order[node.host], inUse = inUse, inUse+1
			}
			p.locate(node.host, program, counts[i])
			p.oversubscribed = p.oversubscribed || len(p.mapped[node.host]) > node.slots
		}
		slices.SortFunc(used, func(a, b int) int { return order[a] - order[b] })
		p.procs = slices.Grow(p.procs, ranks)
		p.number(used, program)
	}
	return nil
}

// uncounted holds for a program that Open MPI 4 takes to have no ranks as it chooses its defaults: one that
// fills a scheduler's allocation. However large, such a job gets a core for each rank.
func (p *placer) uncounted(program int) bool {
	return p.in.Request.Dialect == job.DialectOpenMPI4 && p.in.Allocation.Managed &&
		p.in.Request.Programs[program].Count == 0 && p.layout.PerHost == 0 && p.layout.Policy.PerObject == 0
}

// dealInSequence gives one rank to each line of the host file.
func (p *placer) dealInSequence() (err error) {
	next, lists := 0, make([][]offer, len(p.lists))
	for program, list := range p.listOf {
		if lists[list] == nil {
			if lists[list], err = p.offersOf(list); err != nil {
				return err
			}
		}
		if list != commonList {
			next = 0
		}
		offers := lists[list][min(next, len(lists[list])):]
		ranks := cmp.Or(p.in.Request.Programs[program].Count, len(offers))
		if ranks > len(offers) || ranks == 0 {
			return job.Usagef("mapping by seq needs a line of the host file for each rank, and has %d for %d", len(offers), max(ranks, 1))
		}
		if err := p.checkSize(ranks); err != nil {
			return err
		}
		for _, offer := range offers[:ranks] {
			p.procs = append(p.procs, p.addProc(offer.host, program))
		}
		next += ranks
	}
	return nil
}

// keepToCPUSet cuts every host's tree down to --cpu-set.
func (p *placer) keepToCPUSet() error {
	list := p.layout.Policy.CPUSet
	if list == nil || p.blind || p.listedCPUs != nil {
		return nil
	}
	cut := map[*tree]*tree{}
	p.listedCPUs = map[*tree][]intset.Set{}
	for host, full := range p.trees {
		if cut[full] == nil {
			units := full.objects(p.unit())
			var picked []span
			var sets []intset.Set
			for _, index := range list {
				if index >= len(units) {
					return job.Usagef("the CPU list names %s %d, but the job has only %d on %s, counted from 0",
						p.unit(), index, len(units), p.hosts[host].Name)
				}
				picked, sets = append(picked, units[index]), append(sets, full.set(units[index]))
			}
			cut[full] = full.only(full.set(picked...).Has)
			p.listedCPUs[cut[full]] = sets
		}
		p.trees[host] = cut[full]
	}
	return nil
}
