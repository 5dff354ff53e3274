package placement

import (
	"slices"

	"mpishim/job"
)

// nearFirst lists a host's NUMA nodes by their distance from the network adapter of --map-by dist: its own,
// those of its socket, and the rest. It returns nil where that is not known.
func (p *placer) nearFirst(host int) []span {
	device := p.policy.NearDevice
	if device == "" || p.blind {
		return nil
	}
	ports := slices.DeleteFunc(slices.Clone(p.facts[host].Fabrics), func(port job.Port) bool { return device != "auto" && port.Device != device })
	ports = slices.CompactFunc(ports, func(a, b job.Port) bool { return a.Device == b.Device })
	if len(ports) != 1 || len(ports[0].Near) == 0 {
		warning := "--map-by dist: a host has no single adapter " + device + " of known place, so its ranks are mapped by slot"
		if !slices.Contains(p.warnings, warning) {
			p.warnings = append(p.warnings, warning)
		}
		return nil
	}
	t := p.trees[host]
	far := func(object span) int {
		if slices.ContainsFunc(t.set(object), ports[0].Near.Has) {
			return 0
		}
		return 1
	}
	distance := func(node span) int { return far(node) + far(t.within(job.LevelPackage, node)[0]) }
	return slices.SortedStableFunc(slices.Values(t.objects(job.LevelNUMA)), func(a, b span) int { return distance(a) - distance(b) })
}

// locateNear fills each NUMA node's CPUs before it goes on to the next, and then begins again.
func (p *placer) locateNear(host, program, ranks int, nodes []span) {
	var places []span
	for _, node := range nodes {
		places = append(places, slices.Repeat([]span{node}, max(1, p.fits(host, node)))...)
	}
	for range ranks {
		next := places[len(p.mapped[host])%len(places)]
		p.addProc(host, program).locale = next
	}
}
