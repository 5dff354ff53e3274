package placement

import (
	"fmt"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// pinAsIntel gives each rank one domain of its host, as Intel MPI 2021 does.
func (p *placer) pinAsIntel() error {
	if !p.layout.AnyPin(func(pin job.Pinning) bool { return !pin.Off }) {
		return nil
	}
	type shape struct {
		tree           *tree
		ranks, program int
	}
	known := map[shape][]intset.Set{}
	_, err := p.bindEach(p.byRank(), p.equalHosts(p.byRank()), func(host int, procs []*proc) (_ bool, err error) {
		key := shape{p.trees[host], len(procs), procs[0].program}
		pin, differs := p.layout.OtherPins[key.program]
		if !differs {
			pin, key.program = p.layout.Pin, 0
		}
		if pin.Off {
			return false, nil
		}
		if known[key] == nil {
			if known[key], err = p.intelDomains(pin, host, len(procs)); err != nil {
				return false, err
			}
		}
		for i, proc := range procs {
			proc.setCPUs(known[key][i%len(known[key])])
		}
		return false, nil
	})
	return err
}

// intelDomains lists a host's domains in the order of its ranks. There may be fewer than ranks.
func (p *placer) intelDomains(pin job.Pinning, host, ranks int) ([]intset.Set, error) {
	t := p.trees[host].only(func(id int) bool { return !pin.Exclude.Has(id) })
	if len(t.cpus) == 0 {
		return nil, job.Usagef("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST leaves no CPU on %s", p.hosts[host].Name)
	}
	if listed := t.only(pin.List.Has); len(listed.cpus) > 0 {
		t = listed
	} else if listed := p.trees[host].only(pin.List.Has); len(listed.cpus) > 0 {
		t = listed
	} else if pin.List != nil {
		p.warnings = append(p.warnings, fmt.Sprint(p.outside("I_MPI_PIN_PROCESSOR_LIST", pin.List, host), "; as with Intel's launcher, the ranks get those"))
	}
	if pin.Cell == job.LevelCore && ranks <= len(t.objects(job.LevelCore)) {
		t = t.only(t.set(firstThreads(t)...).Has)
	}
	t = t.byLowestCPU()
	var sets []intset.Set
	for _, mask := range pin.Masks {
		if sets = append(sets, shared(mask, t.set(t.whole()))); len(sets[len(sets)-1]) == 0 {
			return nil, p.outside("I_MPI_PIN_DOMAIN", mask, host)
		}
	}
	if sets != nil {
		return sets, nil
	}
	var domains [][]span
	if pin.Size > 0 {
		domains = sizedDomains(t, min(pin.Size, len(t.cpus)), ranks, pin.Order)
	} else {
		domains = slices.Collect(slices.Chunk(treeDomains(t, pin, ranks), 1))
	}
	for _, domain := range domains {
		cpus := t.set(domain...)
		if pin.Cell == job.LevelCore || pin.Cell == "" && (pin.OneCPUEach || pin.List != nil && pin.Domain != "") {
			cpus = shared(cpus, t.set(firstThreads(t)...))
		}
		if len(cpus) == 0 {
			cpus = t.set(domain...)
		}
		sets = append(sets, cpus)
	}
	return sets, nil
}

func firstThreads(t *tree) []span {
	threads := slices.Clone(t.objects(job.LevelCore))
	for i := range threads {
		threads[i].to = threads[i].from + 1
	}
	return threads
}

func treeDomains(t *tree, pin job.Pinning, ranks int) []span {
	cores := t.objects(job.LevelCore)
	switch {
	case pin.OneCPUEach:
		return listedDomains(t, pin.Cell, ranks)
	case pin.Domain != "":
		return choose(t, ranks, pin.Order, func(region span) []span { return t.within(pin.Domain, region) })
	case ranks > len(t.cpus):
		return cores
	}
	return evenDomains(t, ranks, pin.Order)
}

// listedDomains serves a processor list: the ranks take the largest objects of which there are enough.
func listedDomains(t *tree, cell job.Level, ranks int) []span {
	if cell != "" {
		return t.objects(cell)
	}
	for _, level := range []job.Level{job.LevelPackage, job.LevelNUMA, job.LevelL3, job.LevelCore, job.LevelThread} {
		if objects := t.objects(level); len(objects) >= ranks {
			return objects
		}
	}
	return t.objects(job.LevelCore)
}

// sizedDomains cuts domains of so many hardware threads. When they do not fit they run on round the host.
func sizedDomains(t *tree, size, ranks int, order string) [][]span {
	cut := func(region span) (domains []span) {
		for from := region.from; from+size <= region.to; from += size {
			domains = append(domains, span{from, from + size})
		}
		return domains
	}
	if ranks*size <= len(t.cpus) {
		return slices.Collect(slices.Chunk(choose(t, ranks, order, cut), 1))
	}
	domains := make([][]span, min(ranks, len(t.cpus)))
	for i := range domains {
		domains[i] = wrapped(t.objects(job.LevelThread), i*size, size)
	}
	return domains
}

// choose picks a domain for each rank among those that a region holds. The default order, bunch,
// shares the ranks among the sockets and packs them there.
func choose(t *tree, ranks int, order string, domainsIn func(span) []span) []span {
	all := domainsIn(t.whole())
	cores := len(t.objects(job.LevelCore))
	if order == "compact" || ranks > len(all) || ranks == len(all) && (order != "scatter" || ranks >= cores) {
		return all
	}
	regions, shares := bunches(t, ranks, !spreads(order))
	var chosen [][]span
	for i, region := range regions {
		domains, share := domainsIn(region), shares[i]
		if len(domains) < share {
			return all
		}
		if !spreads(order) {
			chosen = append(chosen, domains[:share])
			continue
		}
		var apart []span
		for _, part := range spreadOut(t, region, share) {
			at, _ := slices.BinarySearchFunc(domains, part.from+1, func(domain span, from int) int { return domain.to - from })
			apart = append(apart, domains[min(at, len(domains)-1)])
		}
		if len(slices.Compact(slices.Clone(apart))) < share {
			apart = domains[:share]
		}
		chosen = append(chosen, apart)
	}
	return inOrder(chosen, order)
}

// bunches shares ranks among the sockets. With byNUMA it goes on to the NUMA nodes, when that comes
// out even or the ranks would not fit on one socket.
func bunches(t *tree, ranks int, byNUMA bool) (regions []span, shares []int) {
	sockets := t.objects(job.LevelPackage)
	crowded := ranks*len(sockets) > len(t.objects(job.LevelCore))
	for i, socket := range sockets {
		parts := []span{socket}
		if byNUMA && (crowded || ranks%len(t.objects(job.LevelNUMA)) == 0) {
			parts = t.parts(job.LevelNUMA, socket)
		}
		for j, part := range parts {
			regions, shares = append(regions, part), append(shares, portion(portion(ranks, len(sockets), i), len(parts), j))
		}
	}
	return regions, shares
}

func spreads(order string) bool { return order == "spread" || order == "scatter" }

// inOrder lists the sockets' domains one socket after another, or for scatter one from each in turn.
func inOrder(sockets [][]span, order string) []span {
	if order != "scatter" {
		return slices.Concat(sockets...)
	}
	var domains []span
	for i := range len(sockets[0]) {
		for _, socket := range sockets {
			if i < len(socket) {
				domains = append(domains, socket[i])
			}
		}
	}
	return domains
}

// evenDomains shares a host among its ranks: first the sockets, the lower ones getting more ranks.
func evenDomains(t *tree, ranks int, order string) []span {
	sockets := t.objects(job.LevelPackage)
	if order == "compact" {
		return divide(t, t.whole(), ranks, []job.Level{job.LevelCore})
	}
	if ranks <= len(sockets) {
		return group(sockets, ranks)
	}
	var shares [][]span
	for i, socket := range sockets {
		share := portion(ranks, len(sockets), i)
		if share > socket.size() { // a cgroup left the sockets unequal
			return divide(t, t.whole(), ranks, []job.Level{job.LevelCore})
		}
		if spreads(order) {
			shares = append(shares, spreadOut(t, socket, share))
		} else {
			shares = append(shares, divide(t, socket, share, []job.Level{job.LevelNUMA, job.LevelL3, job.LevelCore}))
		}
	}
	if ranks >= len(t.objects(job.LevelCore)) {
		order = ""
	}
	return inOrder(shares, order)
}

// divide cuts a region into one domain a rank, along the first of the levels that has enough objects
// or that takes the ranks evenly. The first domains are the larger.
func divide(t *tree, region span, ranks int, levels []job.Level) []span {
	if len(levels) == 0 {
		return group(t.parts(job.LevelThread, region), ranks)
	}
	level := levels[0]
	parts := t.parts(level, region)
	if ranks <= len(parts) {
		return group(parts, ranks)
	}
	crowded := level == job.LevelNUMA && len(t.objects(job.LevelPackage)) > 1 && 2*ranks > len(t.within(job.LevelCore, region))
	if ranks%len(parts) != 0 && level != job.LevelCore && !crowded {
		return divide(t, region, ranks, levels[1:])
	}
	var domains []span
	for i, part := range parts {
		share := portion(ranks, len(parts), i)
		if level == job.LevelCore {
			share = portion(ranks, len(parts), len(parts)-1-i)
		}
		if share > part.size() {
			return divide(t, region, ranks, levels[1:])
		}
		domains = append(domains, divide(t, part, share, levels[1:])...)
	}
	return domains
}

// spreadOut cuts a socket into domains whose starts lie as far apart as they can.
func spreadOut(t *tree, region span, ranks int) []span {
	for _, level := range []job.Level{job.LevelNUMA, job.LevelL3, job.LevelCore, job.LevelThread} {
		parts := t.parts(level, region)
		var domains []span
		switch {
		case ranks <= len(parts):
			for i := range ranks {
				domains = append(domains, join(parts[i*len(parts)/ranks:(i+1)*len(parts)/ranks]))
			}
			return domains
		case len(parts) > 1:
			for i, part := range parts {
				domains = append(domains, spreadOut(t, part, portion(ranks, len(parts), i))...)
			}
			return domains
		}
	}
	return slices.Repeat([]span{region}, ranks)
}
