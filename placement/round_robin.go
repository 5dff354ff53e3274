package placement

import (
	"slices"

	"mpishim/job"
)

// A block is so many consecutive ranks on one host.
type block struct{ host, ranks int }

// A cycle goes round its blocks without end.
type cycle struct {
	blocks []block
	// size is the number of ranks in one round.
	size int
	// The current block has had taken ranks.
	current, taken int
}

func (r *cycle) next() (host int) {
	if r.taken == r.blocks[r.current].ranks {
		r.current, r.taken = (r.current+1)%len(r.blocks), 0
	}
	r.taken++
	return r.blocks[r.current].host
}

// dealRoundRobin is the way of Hydra and Intel MPI: each host takes its count in turn, wrapping round,
// and a program goes on where the last one stopped.
func (p *placer) dealRoundRobin() error {
	cycles := make([]*cycle, len(p.lists))
	p.slots = 0
	for program, list := range p.listOf {
		fresh := cycles[list] == nil
		if fresh {
			var err error
			if cycles[list], err = p.cycleOf(list); err != nil {
				return err
			}
		}
		hosts := cycles[list]
		if fresh || list != commonList {
			hosts.current, hosts.taken = 0, 0
			p.slots += hosts.size
		}
		ranks := p.wanted(program)
		if ranks == 0 {
			ranks = hosts.size
		}
		if err := p.checkSize(ranks); err != nil {
			return err
		}
		p.procs = slices.Grow(p.procs, ranks)
		for size, i := hosts.size, 0; i < min(len(hosts.blocks), ranks); i++ {
			block := hosts.blocks[i]
			p.mapped[block.host] = slices.Grow(p.mapped[block.host], min(ranks, (ranks+size-1)/size*block.ranks))
		}
		for range ranks {
			p.procs = append(p.procs, p.addProc(hosts.next(), program))
		}
	}
	if p.layout.NoOversubscribe && len(p.procs) > p.slots {
		return shortOfSlots(len(p.procs), p.slots, p.fold(p.mentioned()))
	}
	return nil
}

func (p *placer) cycleOf(list int) (*cycle, error) {
	offers, err := p.offersOf(list)
	if err != nil {
		return nil, err
	}
	blocks := slices.DeleteFunc(p.blocksOf(p.lists[list]), func(t block) bool { return p.layout.NoLocal && t.host == p.local })
	if order := p.layout.HostOrder; order != 0 {
		slices.SortStableFunc(blocks, func(a, b block) int { return order * (a.ranks - b.ranks) })
	}
	if p.layout.RankMap != nil {
		hosts := blocks
		blocks = nil
		for _, index := range p.layout.RankMap {
			if index >= len(hosts) {
				return nil, job.Usagef("-rankmap names host %d, but there are only %d, counted from 0", index, len(hosts))
			}
			blocks = append(blocks, block{hosts[index].host, 1})
		}
	}
	if len(blocks) == 0 {
		return nil, job.Usagef("no slot is offered on %s; give a host a count above 0", p.fold(hostsOf(offers)))
	}
	hosts := &cycle{blocks: blocks}
	for _, block := range blocks {
		hosts.size += block.ranks
	}
	return hosts, nil
}

// blocksOf makes one block of neighbouring mentions of a host, but for those in Intel's -hosts.
func (p *placer) blocksOf(offers []offer) []block {
	intel := p.in.Request.Dialect == job.DialectIntel
	blocks := make([]block, 0, len(offers))
	for i, offer := range offers {
		slots, adds := p.blockLength(offer, i > 0 && offers[i-1].host == offer.host && offers[i-1].Slots == offer.Slots)
		switch ranks, last := p.slotCount(offer.host, slots), len(blocks)-1; {
		case ranks == 0:
		case last < 0 || blocks[last].host != offer.host || intel && offer.kind == job.HostsListed:
			blocks = append(blocks, block{offer.host, ranks})
		case adds:
			blocks[last].ranks += ranks
		}
	}
	return blocks
}

// blockLength gives the slots of one mention, and whether they add to those of the mention before.
// Intel MPI follows a machine file to the letter, and other counts only in a job of several programs;
// there it drops a line that repeats the one before.
func (p *placer) blockLength(o offer, repeated bool) (slots int, adds bool) {
	literal := o.kind == job.HostsMachineFile
	loose := p.in.Request.Dialect == job.DialectIntel && !literal && !o.Firm
	switch {
	case o.Counted && o.Slots == 0 && !loose:
		return 0, false
	case p.layout.PerHost != 0 && !literal:
		return p.layout.PerHost, false
	case loose && (len(p.listOf) == 1 || !o.Counted && o.kind == job.HostsListed):
		return job.Cores, false
	case o.Counted:
		return o.Slots, !loose || !repeated
	}
	return 1, !loose || !repeated
}

// slotCount turns job.Cores and job.Threads into a host's number.
func (p *placer) slotCount(host, slots int) int {
	if slots >= 0 {
		return slots
	}
	switch p.countedCores = true; {
	case p.blind && !p.unsurveyed && len(p.granted) > 0:
		return p.granted[host]
	case slots == job.Threads:
		return len(p.uncut[host].cpus)
	}
	if policy := p.layout.Policy; policy.CountThreads || policy.BindTo == job.LevelThread && !p.isVersion5() {
		return len(p.uncut[host].cpus)
	}
	return len(p.uncut[host].objects(job.LevelCore))
}

func shortOfSlots(ranks, slots int, hosts string) error {
	return job.Usagef("not enough slots: %d ranks were asked for, and %s can take %d; "+
		"ask for fewer, give more slots (--host NAME:N, or slots=N in a host file), or add --oversubscribe", ranks, hosts, slots)
}
