package placement

import (
	"cmp"
	"slices"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/mpi"
)

// shareIntelGPUs does what Intel's launcher does under I_MPI_OFFLOAD: it shares all of a host's tiles among
// its ranks, the near ones first.
func (p *placer) shareIntelGPUs() (shared bool, err error) {
	if p.in.Request.Dialect != job.DialectIntel {
		return false, nil
	}
	env := p.in.Env.With(p.in.Request.Programs[0].Env...)
	if !mpi.PinsIntelGPUs(env) {
		return false, nil
	}
	_, err = p.bindEach(p.byRank(), p.equalHosts(p.byRank()), func(host int, procs []*proc) (bool, error) {
		gpus := slices.DeleteFunc(slices.Clone(p.facts[host].GPUs), func(gpu job.GPU) bool { return gpu.Vendor != "intel" })
		if len(gpus) == 0 {
			return false, nil
		}
		chosen := chooseGPUs(gpus, procs, max(1, len(gpus)/len(procs)))
		giveTheRest(gpus, procs, chosen)
		for i, proc := range procs {
			var ids []string
			for _, index := range intset.New(chosen[i]...) {
				ids = append(ids, gpus[index].ID)
			}
			proc.setEnv(job.Env{"ZE_AFFINITY_MASK=" + strings.Join(ids, ",")})
		}
		return false, nil
	})
	return true, err
}

// giveTheRest adds each GPU that nobody has to the rank with the fewest among those near it.
func giveTheRest(gpus []job.GPU, ranks []*proc, chosen [][]int) {
	for index, gpu := range gpus {
		if slices.ContainsFunc(chosen, func(own []int) bool { return slices.Contains(own, index) }) {
			continue
		}
		distance := func(rank int) int {
			if slices.ContainsFunc(ranks[rank].binding.CPUs, gpu.Near.Has) {
				return 0
			}
			return 1
		}
		best := slices.MinFunc(count(len(ranks)), func(a, b int) int { return cmp.Or(distance(a)-distance(b), len(chosen[a])-len(chosen[b])) })
		chosen[best] = append(chosen[best], index)
	}
}
