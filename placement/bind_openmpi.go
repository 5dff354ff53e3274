package placement

import (
	"slices"

	"mpishim/job"
)

// bindByPolicy binds as Open MPI does. A default binding yields on a host that is short of CPUs.
func (p *placer) bindByPolicy() error {
	if p.policy.MapBy == "" {
		if err := p.locateDealt(); err != nil {
			return err
		}
	}
	if p.policy.BindTo == job.Unbound && p.listedCPUs == nil || p.oversubscribed && p.bindsByDefault() {
		return nil
	}
	_, err := p.bindEach(p.mapped, p.equalHosts(p.mapped), func(host int, procs []*proc) (bool, error) {
		if p.bindHost(p.trees[host], procs) {
			return false, nil
		}
		if !p.bindsByDefault() {
			return true, p.shortOfCPUs(p.hosts[host].Name, len(procs))
		}
		for _, proc := range procs {
			proc.setCPUs(nil)
		}
		return true, nil
	})
	return err
}

// locateDealt maps, within their hosts, ranks that were dealt without a policy.
func (p *placer) locateDealt() error {
	if err := p.keepToCPUSet(); err != nil {
		return err
	}
	p.policy = p.settle(len(p.procs))
	for host, procs := range p.mapped {
		t := p.trees[host]
		objects := t.objects(p.policy.MapBy)
		for i, proc := range procs {
			proc.locale = objects[i/max(p.policy.PerObject, 1)%len(objects)]
		}
		p.oversubscribed = p.oversubscribed || len(procs) > len(t.objects(p.unit()))
	}
	return nil
}

func (p *placer) bindHost(t *tree, procs []*proc) (fitted bool) {
	switch list := p.listedCPUs[t]; {
	case p.policy.Ordered && list != nil:
		for i, proc := range procs {
			proc.setCPUs(list[i%len(list)])
		}
		return len(procs) <= len(list) || p.policy.Overload
	case p.policy.BindTo == job.LevelHost || p.policy.BindTo == job.Unbound,
		list != nil && p.in.Request.Dialect.IsOpenMPI() && p.policy.CPUsPerRank == 1:
		for _, proc := range procs {
			proc.setCPUs(t.set(t.whole()))
		}
		return true
	case p.isVersion5():
		return p.bindFirstFree(t, procs)
	}
	return p.bindLeastUsed(t, procs)
}

// bindLeastUsed is Open MPI 4: a rank takes the least used object at its locale, and as many of the
// following ones as PE needs.
func (p *placer) bindLeastUsed(t *tree, procs []*proc) bool {
	objects := t.objects(p.policy.BindTo)
	load, room := make([]int, len(objects)), make([]int, len(objects))
	for i, object := range objects {
		room[i] = len(t.within(p.unit(), object))
	}
	for _, proc := range procs {
		if p.layout.Policy.MapBy != "" && p.policy.PerObject == 0 && p.fits(proc.host, proc.locale) == 0 {
			return false
		}
		first, end := t.reach(p.policy.BindTo, proc.locale)
		at := first + slices.Index(load[first:end], slices.Min(load[first:end]))
		if p.policy.BindTo == p.policy.MapBy && p.policy.PerObject == 0 {
			at = nearestWithRoom(load, room, at)
		}
		start := at
		for units := 0; units < p.policy.CPUsPerRank; at++ {
			if at == len(objects) {
				return false
			}
			if load[at]++; load[at] > room[at] && !p.policy.Overload {
				return false
			}
			units += room[at]
		}
		proc.setCPUs(t.set(join(objects[start:at])))
	}
	return true
}

// nearestWithRoom searches forwards from at, then backwards, and stays there when all are full.
func nearestWithRoom(load, room []int, at int) int {
	for i := at; i < len(load); i++ {
		if load[i] < room[i] {
			return i
		}
	}
	for i := at; i >= 0; i-- {
		if load[i] < room[i] {
			return i
		}
	}
	return at
}

// bindFirstFree is Open MPI 5: a rank uses up the first free CPUs at its locale, and is bound to the
// object that holds them. The CPUs of one rank never lie in two sockets.
func (p *placer) bindFirstFree(t *tree, procs []*proc) bool {
	used := make([]bool, len(t.objects(p.unit())))
	for _, proc := range procs {
		picked := p.takeFree(t, proc.locale, used)
		if picked == nil && p.policy.Overload {
			first, end := t.reach(p.unit(), proc.locale)
			clear(used[first:end])
			picked = p.takeFree(t, proc.locale, used)
		}
		switch {
		case picked == nil:
			return false
		case len(picked) > 1:
			proc.setCPUs(t.set(picked...))
		default:
			proc.setCPUs(t.set(t.within(p.policy.BindTo, picked[0])[0]))
		}
	}
	return true
}

func (p *placer) takeFree(t *tree, locale span, used []bool) []span {
	for _, socket := range t.parts(job.LevelPackage, locale) {
		if picked := t.take(p.unit(), socket, used, p.policy.CPUsPerRank); picked != nil {
			return picked
		}
	}
	return nil
}
