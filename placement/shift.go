package placement

import (
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// Shift moves one host's ranks off the CPUs in taken, while there are free ones. Ranks that share a
// binding move together, onto as many cores as they had. Where that many are not free, they give up
// the taken cores if at least half remain, and one for each of them.
func Shift(topology job.Topology, planned []intset.Set, taken intset.Set) []intset.Set {
	if len(taken) == 0 {
		return planned
	}
	t := newTree(topology.CPUs)
	cores := t.objects(job.LevelCore)
	sharers, busy := map[string]int{}, make([]bool, len(cores))
	for _, cpus := range planned {
		sharers[cpus.String()]++
	}
	ours := intset.New(slices.Concat(planned...)...)
	for i, core := range cores {
		busy[i] = slices.ContainsFunc(t.set(core), func(id int) bool { return taken.Has(id) || ours.Has(id) })
	}
	shifted, moved := slices.Clone(planned), map[string]intset.Set{}
	for i, cpus := range planned {
		if !slices.ContainsFunc(cpus, taken.Has) {
			continue
		}
		key := cpus.String()
		if moved[key] == nil {
			moved[key] = moveOff(t, cpus, taken, busy, sharers[key])
		}
		shifted[i] = moved[key]
	}
	return shifted
}

// moveOff finds a new place for one binding, and marks its cores busy.
func moveOff(t *tree, cpus, taken intset.Set, busy []bool, ranks int) intset.Set {
	cores := t.objects(job.LevelCore)
	var had int
	var kept []span
	for _, core := range cores {
		if slices.ContainsFunc(t.set(core), cpus.Has) {
			if had++; !slices.ContainsFunc(t.set(core), taken.Has) {
				kept = append(kept, core)
			}
		}
	}
	for _, region := range slices.Concat(t.objects(job.LevelNUMA), t.objects(job.LevelPackage)) {
		if found := t.take(job.LevelCore, region, busy, had); found != nil {
			return t.set(found...)
		}
	}
	if found := t.take(job.LevelCore, t.whole(), busy, had-len(kept)); found != nil {
		return t.set(append(found, kept...)...)
	}
	if len(kept) >= ranks && 2*len(kept) >= had {
		return shared(cpus, t.set(kept...))
	}
	return cpus
}
