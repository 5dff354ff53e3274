package placement

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/job"
)

// A SpawnRequest is a spawn with its info keys read.
type SpawnRequest struct {
	job.Spawn
	// Lists holds the hosts that each program asks for, and Policy, unless nil, how to map and bind them all.
	Lists  []job.HostList
	Policy *job.Policy
}

// WithSpawnHosts returns the job's hosts and, after them, those that a spawn adds. An allocation takes none.
func WithSpawnHosts(in Input, hosts []job.Host, spawn SpawnRequest) ([]job.Host, error) {
	known := newHostIndex(in)
	for _, host := range hosts {
		known.enter(host)
	}
	for program, list := range spawn.Lists {
		if len(in.Allocation.Shares) > 0 || in.Request.Dialect.IsOpenMPI() && !spawn.Programs[program].AddsHosts {
			continue
		}
		for _, entry := range list.Entries {
			if _, found := known.find(entry.Name); found || strings.HasPrefix(entry.Name, "+") {
				continue
			}
			added, err := known.addNew(entry.Name)
			if err != nil {
				return nil, err
			}
			known.hosts[added].User = entry.User
		}
	}
	return known.hosts, nil
}

// Spawn lays out a new world in the slots that the running ranks leave free. Unless its Policy says so the new
// ranks are not bound, since the running ones may hold every core.
func Spawn(in Input, hosts []job.Host, facts []*job.Facts, running []job.Rank, spawn SpawnRequest) (job.Placement, error) {
	p, err := placerFor(in, hosts, facts)
	if err != nil {
		return job.Placement{}, err
	}
	order, slots := p.standingSlots()
	used, total, ranks := make([]int, len(hosts)), 0, 0
	for _, count := range slots {
		total += count
	}
	for _, rank := range running {
		used[rank.Host]++
	}
	candidates := make([][]block, len(spawn.Programs))
	for program, asked := range spawn.Programs {
		if ranks += asked.Count; asked.Count < 1 || asked.Count > job.MaxRanks || ranks > job.MaxRanks {
			return job.Placement{}, fmt.Errorf("cannot spawn %d ranks; the count must be from 1 to %d", asked.Count, job.MaxRanks)
		}
		if candidates[program] = order; len(spawn.Lists[program].Entries) > 0 {
			if candidates[program], err = p.spawnBlocks(spawn.Lists[program], slots); err != nil {
				return job.Placement{}, err
			}
		}
	}
	universe := p.universe(max(total, ranks))
	lay := p.spawnInSlots
	if spawn.Policy != nil {
		lay = p.spawnByPolicy
	}
	placement, err := lay(spawn, candidates, slots, used)
	placement.Universe = universe
	return placement, err
}

func (p *placer) spawnInSlots(spawn SpawnRequest, candidates [][]block, slots, used []int) (_ job.Placement, err error) {
	var named cycle
	var ranks []job.Rank
	for program, asked := range spawn.Programs {
		var chosen []int
		if len(spawn.Lists[program].Entries) == 0 || p.in.Request.Dialect.IsOpenMPI() || len(candidates[program]) == 0 {
			if chosen, err = p.spawnOn(candidates[program], slots, used, asked.Count); err != nil {
				return job.Placement{}, err
			}
		}
		// Hydra goes round the hosts that the key names, whatever runs there.
		if !slices.Equal(named.blocks, candidates[program]) {
			named = cycle{blocks: candidates[program]}
		}
		for len(chosen) < asked.Count {
			chosen = append(chosen, named.next())
			used[chosen[len(chosen)-1]]++
		}
		for _, host := range chosen {
			ranks = append(ranks, job.Rank{Host: host, Program: program})
		}
	}
	return job.Placement{RankMap: job.NewRankMap(ranks, p.hosts)}, nil
}

// spawnByPolicy lays the children out as a job of their own, whose hosts have only their free slots.
func (p *placer) spawnByPolicy(spawn SpawnRequest, candidates [][]block, slots, used []int) (job.Placement, error) {
	p.layout = job.Layout{Policy: *spawn.Policy, Oversubscribe: p.mayOversubscribe()}
	if !p.in.Request.Dialect.IsOpenMPI() {
		p.in.Request.Dialect = job.DialectOpenMPI5
	}
	p.in.Request.Layout, p.in.Request.Programs, p.in.GPUsPerRank = p.layout, nil, 0
	p.granted, p.rankHosts, p.lists, p.listOf = nil, nil, make([][]offer, 1), nil
	for program, asked := range spawn.Programs {
		var offers []offer
		for _, candidate := range candidates[program] {
			free := slots[candidate.host] - used[candidate.host]
			if p.layout.Oversubscribe {
				free = max(free, 1)
			}
			if free > 0 && !slices.ContainsFunc(offers, func(o offer) bool { return o.host == candidate.host }) {
				offers = append(offers, offer{candidate.host, &job.HostEntry{Slots: free, Counted: true, Firm: true}, job.HostsFile})
			}
		}
		if offers == nil {
			return job.Placement{}, noSlots(asked.Count, 0)
		}
		p.in.Request.Programs = append(p.in.Request.Programs, job.Program{Argv: asked.Argv, Count: asked.Count})
		p.listOf, p.lists = append(p.listOf, len(p.lists)), append(p.lists, offers)
	}
	return p.place()
}

func noSlots(ranks, free int) error {
	return fmt.Errorf("not enough slots to spawn %d ranks: %d are free; give mpirun more slots, or --oversubscribe", ranks, free)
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

// spawnBlocks reads a spawn's hosts. One without a count may fill its free slots. A host that had no slots,
// as one that a spawn has added, gets its count or else its cores.
func (p *placer) spawnBlocks(list job.HostList, slots []int) ([]block, error) {
	var blocks []block
	for _, entry := range list.Entries {
		host, err := p.resolve(entry.Name, list.Source, true)
		if err != nil {
			if len(p.granted) == 0 {
				err = fmt.Errorf("%w; name it among mpirun's hosts, or in the key add-host", err)
			}
			return nil, err
		}
		ranks := 1
		if entry.Counted {
			ranks = p.slotCount(host, entry.Slots)
		}
		if slots[host] == 0 && entry.Counted {
			slots[host] = ranks
		} else if slots[host] == 0 {
			slots[host] = p.slotCount(host, job.Cores)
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
		return nil, noSlots(ranks, len(chosen))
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
