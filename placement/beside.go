package placement

import (
	"cmp"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/slots"
)

// Capacities tells what each host has to share among launches.
func Capacities(in Input, hosts []job.Host, facts []*job.Facts) ([]slots.Capacity, error) {
	// What the hosts offer does not depend on the launch that asks.
	in.Request = job.Request{Dialect: job.DialectOpenMPI4, Programs: make([]job.Program, 1), Layout: job.Layout{Hosts: in.Request.Layout.Hosts}}
	p, err := placerFor(in, hosts, facts)
	if err != nil {
		return nil, err
	}
	capacities := make([]slots.Capacity, len(hosts))
	last := -1 // a run of equal hosts is worked out once
	for _, node := range p.nodesOf(p.lists[commonList]) {
		if last < 0 || facts[last] != facts[node.host] || capacities[last].Slots != node.own {
			last, capacities[node.host] = node.host, capacityOf(facts[node.host], node.own)
		}
		capacities[node.host] = capacities[last]
	}
	return capacities, nil
}

func capacityOf(facts *job.Facts, slotCount int) slots.Capacity {
	gpus := oneVendor(facts.GPUs)
	capacity := slots.Capacity{Slots: slotCount, GPUs: len(gpus)}
	if len(gpus) == 0 {
		return capacity
	}
	cores := coresOf(facts)
	for _, gpu := range gpus {
		first := max(0, slices.IndexFunc(cores, func(core span) bool { return gpu.Near.Has(facts.Topology.CPUs[core.from].ID) }))
		// The first slot that begins at that core or later: see partOf.
		capacity.Near = append(capacity.Near, min((first*slotCount+len(cores)-1)/max(1, len(cores)), max(0, slotCount-1)))
	}
	return capacity
}

// A Launch is a layout that is to run beside others. Alone is what Place made of the other fields.
type Launch struct {
	Input
	Hosts      []job.Host
	Facts      []*job.Facts
	Capacities []slots.Capacity
	Alone      job.Placement
}

// Demand tells what the launch needs.
func (l Launch) Demand() slots.Demand {
	demand := slots.Demand{Freedom: l.freedom(), GPUsPerRank: cmp.Or(l.GPUsPerRank, l.Request.Layout.GPUsPerRank)}
	places := map[int]int{}
	for _, rank := range l.Alone.All() {
		if _, seen := places[rank.Host]; !seen {
			places[rank.Host], demand.Blocks = len(demand.Blocks), append(demand.Blocks, slots.Block{Host: rank.Host})
		}
		demand.Blocks[places[rank.Host]].Ranks++
	}
	if local := slices.IndexFunc(l.Hosts, func(host job.Host) bool { return host.Local }); local >= 0 && l.Request.Layout.NoLocal {
		demand.Avoid = intset.Set{local}
	}
	cores := max(1, l.Request.Layout.Policy.CPUsPerRank)
	for _, program := range l.Request.Programs {
		if count := l.threadsOf(program); !count.ofHardware { // a scheduler's slot already has its threads
			cores = max(cores, count.threads)
		}
	}
	first := demand.Blocks[0].Host
	inSlot := max(1, len(coresOf(l.Facts[first]))/max(1, l.Capacities[first].Slots))
	demand.SlotsPerRank = (cores + inSlot - 1) / inSlot
	return demand
}

func (l Launch) freedom() slots.Freedom {
	layout, policy := l.Request.Layout, l.Request.Layout.Policy
	fills := slices.ContainsFunc(l.Request.Programs, func(program job.Program) bool { return program.Count == 0 })
	switch {
	case l.Request.NamesHosts(), fills, layout.RankMap != nil, layout.HostOrder != 0, policy.MapBy == job.BySequence:
		return slots.TheseHosts
	case layout.PerHost != 0, policy.MapBy == job.LevelHost, policy.PerObject > 0, policy.HostLimit > 0, policy.Span, policy.RankBy != "",
		len(l.Allocation.Shares) == 0: // what a host file's bare names offer depends on the dialect
		return slots.AnyHosts
	}
	return slots.Anywhere
}

// Within lays the launch out in what it was granted. Its ranks get the CPUs of their slots, unless
// the command line names CPUs or its binding needs more.
func (l Launch) Within(grant slots.Grant) (job.Placement, error) {
	in, used, moved := l.Input, count(len(l.Hosts)), l.freedom() != slots.TheseHosts
	if moved {
		// The grant is a small allocation, in which no host is ours and so comes first.
		in.Hostname, in.OwnAddress, in.Request.Layout.NoLocal, used = "", nil, false, nil
		in.Allocation.OwnName, in.Allocation.Shares = "", nil
		for _, share := range grant {
			used = append(used, share.Host)
			in.Allocation.Shares = append(in.Allocation.Shares, job.Share{Host: l.Hosts[share.Host].Name, Slots: share.Ranks})
		}
	}
	ownCPUs := !namesCPUs(in.Request.Layout)
	placed, err := l.placeOn(in, used, grant, ownCPUs)
	if err != nil || isBound(l.Alone) && !isBound(placed) {
		placed, err = l.placeOn(coreByCore(in, moved), used, grant, ownCPUs)
	}
	if err != nil {
		placed, err = l.placeOn(in, used, grant, false)
	}
	ranks := placed.Ranks()
	for i := range ranks {
		ranks[i].Host = used[ranks[i].Host]
	}
	placed.RankMap, placed.Universe = job.NewRankMap(ranks, l.Hosts), l.Alone.Universe
	return placed, err
}

func isBound(placed job.Placement) bool {
	return !placed.AnyBinding(func(binding job.Binding) bool { return len(binding.CPUs) == 0 })
}

// coreByCore is for slots that lie too unevenly on the sockets for the mapping that was asked for.
func coreByCore(in Input, moved bool) Input {
	switch policy := &in.Request.Layout.Policy; {
	case policy.MapBy == job.LevelHost && policy.PerObject == 0:
		policy.BindTo = cmp.Or(policy.BindTo, job.LevelCore)
	case policy.MapBy == job.LevelHost && moved, policy.PerObject == 0 && (policy.MapBy == "" || isObject(policy.MapBy)):
		policy.MapBy, policy.PerObject = job.LevelCore, 0
	}
	return in
}

func (l Launch) placeOn(in Input, used []int, grant slots.Grant, ownCPUs bool) (job.Placement, error) {
	granted := slices.Clone(l.Facts)
	for _, share := range grant {
		granted[share.Host] = partOf(l.Facts[share.Host], l.Capacities[share.Host], share, ownCPUs)
	}
	hosts, facts := make([]job.Host, len(used)), make([]*job.Facts, len(used))
	for i, host := range used {
		hosts[i], facts[i] = l.Hosts[host], granted[host]
	}
	return Place(in, hosts, facts)
}

func namesCPUs(layout job.Layout) bool {
	return len(layout.RankFile) > 0 || layout.Policy.CPUSet != nil || layout.Hydra.User != nil ||
		layout.AnyPin(func(pin job.Pinning) bool { return pin.Masks != nil || pin.List != nil }) ||
		layout.PerHost < 0 // the cores give the number of ranks
}

// partOf cuts a host down to a share. Of S slots, the k-th has the k-th S-th of the cores.
func partOf(whole *job.Facts, capacity slots.Capacity, share slots.Share, ownCPUs bool) *job.Facts {
	part := *whole
	if cores := coresOf(whole); ownCPUs && len(share.Slots) > 0 && len(cores) >= capacity.Slots {
		part.Topology.CPUs = nil
		for _, slot := range intset.New(share.Slots...) {
			for _, core := range cores[slot*len(cores)/capacity.Slots : (slot+1)*len(cores)/capacity.Slots] {
				part.Topology.CPUs = append(part.Topology.CPUs, whole.Topology.CPUs[core.from:core.to]...)
			}
		}
	}
	if gpus := oneVendor(whole.GPUs); len(share.GPUs) > 0 && len(gpus) == capacity.GPUs {
		part.GPUs = nil
		for _, gpu := range intset.New(share.GPUs...) {
			part.GPUs = append(part.GPUs, gpus[gpu])
		}
	}
	return &part
}

func coresOf(facts *job.Facts) []span { return newTree(facts.Topology.CPUs).objects(job.LevelCore) }
