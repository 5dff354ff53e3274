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
			if candidates, err = p.spawnTurns(lists[program]); err != nil {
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
func (p *placer) standingSlots() (order []turn, slots []int) {
	slots = make([]int, len(p.hosts))
	for _, offers := range p.lists {
		turns := p.turnsOf(offers)
		if p.in.Request.Dialect.IsOpenMPI() {
			turns = nil
			for _, node := range p.nodesOf(offers) {
				turns = append(turns, turn{node.host, node.own})
			}
		}
		turns = slices.DeleteFunc(turns, func(t turn) bool { return slots[t.host] > 0 || t.host == p.local && p.layout.NoLocal })
		for _, turn := range turns {
			order, slots[turn.host] = append(order, turn), slots[turn.host]+turn.ranks
		}
	}
	return order, slots
}

// spawnTurns reads a spawn's hosts. One without a count may fill its free slots.
func (p *placer) spawnTurns(list job.HostList) ([]turn, error) {
	var turns []turn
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
			turns = append(turns, turn{host, ranks})
		}
	}
	return turns, nil
}

// spawnOn goes round the turns, first over free slots only.
func (p *placer) spawnOn(turns []turn, slots, used []int, ranks int) ([]int, error) {
	var chosen []int
	for open := slices.Clone(turns); len(chosen) < ranks && len(open) > 0; {
		open = slices.DeleteFunc(open, func(t turn) bool {
			for range min(t.ranks, slots[t.host]-used[t.host], ranks-len(chosen)) {
				chosen, used[t.host] = append(chosen, t.host), used[t.host]+1
			}
			return used[t.host] >= slots[t.host]
		})
	}
	if len(chosen) < ranks && (!p.mayOversubscribe() || len(turns) == 0) {
		return nil, fmt.Errorf("not enough slots to spawn %d ranks: %d are free; give mpirun more slots, or --oversubscribe", ranks, len(chosen))
	}
	// Go on where the wrapping of earlier ranks stopped: at the turn with the least excess.
	hosts := rota{turns: turns}
	for i, turn := range turns {
		if least := turns[hosts.current].host; used[turn.host]-slots[turn.host] < used[least]-slots[least] {
			hosts.current = i
		}
	}
	for len(chosen) < ranks {
		host := hosts.next()
		chosen, used[host] = append(chosen, host), used[host]+1
	}
	return chosen, nil
}
