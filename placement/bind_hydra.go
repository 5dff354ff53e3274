package placement

import (
	"cmp"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// hostBindings gathers the "binding=" of host files.
func (p *placer) hostBindings() map[int]job.HydraBinding {
	bindings := map[int]job.HydraBinding{}
	for _, offers := range p.lists {
		for _, offer := range offers {
			if offer.Binding != nil && offer.Binding.IsSet() {
				bindings[offer.host] = *offer.Binding
			}
		}
	}
	return bindings
}

// bindAsHydra binds each host's ranks in turn, and wraps round when the objects run out.
func (p *placer) bindAsHydra(hostBindings map[int]job.HydraBinding) error {
	sameAs := p.equalHosts(p.byRank())
	for host, original := range sameAs {
		if hostBindings[host].IsSet() || hostBindings[original].IsSet() {
			sameAs[host] = host
		}
	}
	_, err := p.bindEach(p.byRank(), sameAs, func(host int, procs []*proc) (bool, error) {
		binding, own := hostBindings[host]
		if !own {
			binding = p.layout.Hydra
		}
		return false, p.bindHydraHost(host, procs, binding)
	})
	return err
}

func (p *placer) bindHydraHost(host int, procs []*proc, binding job.HydraBinding) error {
	t := p.trees[host]
	usable, gpus := t.set(t.whole()), p.facts[host].GPUs
	if binding.NearGPU && len(gpus) == 0 {
		return job.Usagef("-bind-to gpu: the job has no GPU on %s", p.hosts[host].Name)
	}
	for i, proc := range procs {
		switch {
		case binding.RoundRobin:
			width := min(max(1, binding.ToCount), len(usable))
			cpus := make([]int, width)
			for j := range cpus {
				cpus[j] = usable[(i*width+j)%len(usable)]
			}
			proc.setCPUs(intset.New(cpus...))
		case binding.NearGPU:
			proc.setCPUs(shared(gpus[i%len(gpus)].Near, usable))
		case i < len(binding.User):
			if proc.setCPUs(shared(binding.User[i], usable)); len(proc.binding.CPUs) == 0 {
				return p.outside("the binding's list", binding.User[i], host)
			}
		case binding.To != "" && binding.To != job.Unbound:
			proc.setCPUs(hydraObjects(t, binding, i))
		}
	}
	return nil
}

func (p *placer) outside(option string, cpus intset.Set, host int) error {
	t := p.trees[host]
	return job.Usagef("%s names the CPUs %s, but on %s the job may use only %s", option, cpus, p.hosts[host].Name, t.set(t.whole()))
}

// hydraObjects gives the CPUs of a host's rank-th rank. Ranks step over the domains of -map-by. Where
// a domain is wider than a binding, each pass takes the next objects inside it.
func hydraObjects(t *tree, binding job.HydraBinding, rank int) intset.Set {
	targets, steps := t.objects(binding.To), t.objects(cmp.Or(binding.By, binding.To))
	width := min(binding.ToCount, len(targets))
	stride := min(cmp.Or(binding.ByCount, width), len(steps))
	domain := wrapped(steps, rank*stride, stride)
	if width*len(steps) >= stride*len(targets) {
		first, _ := t.reach(binding.To, domain[0])
		return t.set(wrapped(targets, first, width)...)
	}
	var inside []span
	for _, step := range domain {
		inside = append(inside, t.within(binding.To, step)...)
	}
	inside = slices.Compact(inside)
	domains := len(steps) / gcd(len(steps), stride)
	return t.set(wrapped(inside, rank/domains*width, width)...)
}

// wrapped takes length objects from start on, going round the end.
func wrapped(objects []span, start, length int) []span {
	taken := make([]span, length)
	for i := range taken {
		taken[i] = objects[(start+i)%len(objects)]
	}
	return taken
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
