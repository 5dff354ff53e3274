package placement

import (
	"fmt"
	"slices"

	"mpishim/job"
)

// Spawn lays out a new world in the slots that the running ranks leave free. The entries of lists are
// the hosts that each of spawn.Programs asks for, as dialect.SpawnHosts reads them. The new ranks are
// not bound, since the running ones may hold every core.
func Spawn(in Input, hosts []job.Host, facts []*job.Facts, running []job.Rank, spawn job.Spawn, lists []job.HostList) (job.Placement, error) {
	p, err := placerFor(in, hosts, facts)
	if err != nil {
		return job.Placement{}, err
	}
	order, slots := p.standingSlots()
	used := make([]int, len(hosts))
	for _, rank := range running {
		used[rank.Host]++
	}
	var placement job.Placement
	for program, asked := range spawn.Programs {
		if asked.Count < 1 || asked.Count > job.MaxRanks-len(placement.Ranks) {
			return job.Placement{}, fmt.Errorf("cannot spawn %d ranks; the count must be from 1 to %d", asked.Count, job.MaxRanks)
		}
		candidates := order
		if program < len(lists) && len(lists[program].Entries) > 0 {
			if candidates, err = p.spawnBlocks(lists[program]); err != nil {
				return job.Placement{}, err
			}
		}
		chosen, err := p.spawnOn(candidates, slots, used, asked.Count)
		if err != nil {
			return job.Placement{}, err
		}
		for _, host := range chosen {
			placement.Ranks = append(placement.Ranks, job.Rank{Host: host, Program: program})
		}
	}
	total := 0
	for _, count := range slots {
		total += count
	}
	placement.Universe = max(p.layout.Universe, total, len(placement.Ranks))
	return placement, nil
}

// standingSlots gives the job's hosts in the dialect's order, and each one's slots.
func (p *placer) standingSlots() (order []block, slots []int) {
	slots = make([]int, len(p.hosts))
	for _, offers := range p.lists {
		blocks := p.blocksOf(offers)
		if p.in.Request.Dialect.IsOpenMPI() {
			blocks = nil
			for _, node := range p.nodesOf(offers) {
				blocks = append(blocks, block{node.host, node.own})
			}
		}
		blocks = slices.DeleteFunc(blocks, func(t block) bool { return slots[t.host] > 0 || t.host == p.local && p.layout.NoLocal })
		for _, block := range blocks {
			order, slots[block.host] = append(order, block), slots[block.host]+block.ranks
		}
	}
	return order, slots
}

// spawnBlocks reads a spawn's hosts. One without a count may fill its free slots.
func (p *placer) spawnBlocks(list job.HostList) ([]block, error) {
	var blocks []block
	for _, entry := range list.Entries {
		host, err := p.resolve(entry.Name, list.Source, true)
		if err != nil {
			return nil, fmt.Errorf("%w; name it among mpirun's hosts", err)
		}
		ranks := 1
		if entry.Counted {
			ranks = p.slotCount(host, entry.Slots)
		}
		if ranks > 0 {
			blocks = append(blocks, block{host, ranks})
		}
	}
	return blocks, nil
}

// spawnOn goes round the blocks, first over free slots only.
func (p *placer) spawnOn(blocks []block, slots, used []int, ranks int) ([]int, error) {
	var chosen []int
	for open := slices.Clone(blocks); len(chosen) < ranks && len(open) > 0; {
		open = slices.DeleteFunc(open, func(t block) bool {
			for range min(t.ranks, slots[t.host]-used[t.host], ranks-len(chosen)) {
				chosen, used[t.host] = append(chosen, t.host), used[t.host]+1
			}
			return used[t.host] >= slots[t.host]
		})
	}
	if len(chosen) < ranks && (!p.mayOversubscribe() || len(blocks) == 0) {
		return nil, fmt.Errorf("not enough slots to spawn %d ranks: %d are free; give mpirun more slots, or --oversubscribe", ranks, len(chosen))
	}
	// Go on where the wrapping of earlier ranks stopped: at the block with the least excess.
	hosts := cycle{blocks: blocks}
	for i, block := range blocks {
		if least := blocks[hosts.current].host; used[block.host]-slots[block.host] < used[least]-slots[least] {
			hosts.current = i
		}
	}
	for len(chosen) < ranks {
		host := hosts.next()
		chosen, used[host] = append(chosen, host), used[host]+1
	}
	return chosen, nil
}
