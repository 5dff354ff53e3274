package placement

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// giveGPUs shows each rank perRank of its host's GPUs.
func (p *placer) giveGPUs(perRank int) error {
	// We count by PCI address, and CUDA by speed. Numbers that were handed to us keep their meaning.
	numbers := func(env job.Env) bool { return env.Has("CUDA_DEVICE_ORDER") || env.Has("CUDA_VISIBLE_DEVICES") }
	numbered := numbers(p.in.Env) || slices.ContainsFunc(p.in.Request.Programs, func(program job.Program) bool { return numbers(program.Env) })
	sharing, err := p.bindEach(p.byRank(), p.equalHosts(p.byRank()), func(host int, procs []*proc) (bool, error) {
		gpus := oneVendor(p.facts[host].GPUs)
		if len(gpus) < perRank {
			return true, fmt.Errorf("each rank is to get %d of the GPUs on %s, but the job has %d there; ask the scheduler for more, or lower the count",
				perRank, p.hosts[host].Name, len(gpus))
		}
		for i, chosen := range chooseGPUs(gpus, procs, perRank) {
			procs[i].setEnv(p.visibleGPUs(gpus, chosen, numbered))
		}
		return len(procs)*perRank > len(gpus), nil
	})
	if len(sharing) > 0 {
		p.warnings = append(p.warnings, fmt.Sprintf("ranks share GPUs on %s, where the job has too few to give each rank %d of its own", p.fold(sharing), perRank))
	}
	return err
}

// oneVendor keeps a host's accelerators apart from a display adapter of another make.
func oneVendor(gpus []job.GPU) []job.GPU {
	for _, vendor := range []string{"nvidia", "amd", "intel"} {
		if same := slices.DeleteFunc(slices.Clone(gpus), func(gpu job.GPU) bool { return gpu.Vendor != vendor }); len(same) > 0 {
			return same
		}
	}
	return nil
}

// chooseGPUs loads the GPUs evenly. Every rank first takes what is near it, and only then what is left.
func chooseGPUs(gpus []job.GPU, ranks []*proc, perRank int) [][]int {
	chosen, load := make([][]int, len(ranks)), make([]int, len(gpus))
	fair := (len(ranks)*perRank + len(gpus) - 1) / len(gpus)
	for _, nearOnly := range []bool{true, false} {
		for i, proc := range ranks {
			for len(chosen[i]) < perRank {
				best := -1
				for index, gpu := range gpus {
					eligible := !nearOnly || load[index] < fair && slices.ContainsFunc(proc.binding.CPUs, gpu.Near.Has)
					if eligible && !slices.Contains(chosen[i], index) && (best < 0 || load[index] < load[best]) {
						best = index
					}
				}
				if best < 0 {
					break
				}
				chosen[i], load[best] = append(chosen[i], best), load[best]+1
			}
		}
	}
	return chosen
}

func (p *placer) visibleGPUs(gpus []job.GPU, chosen []int, numbered bool) job.Env {
	var ids []string
	for _, index := range intset.New(chosen...) {
		ids = append(ids, gpus[index].ID)
	}
	switch list := strings.Join(ids, ","); gpus[0].Vendor {
	case "nvidia":
		env := job.Env{"CUDA_VISIBLE_DEVICES=" + list}
		if !numbered {
			env = append(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID")
		}
		return env
	case "intel":
		return job.Env{"ZE_AFFINITY_MASK=" + list}
	default:
		env := job.Env{"ROCR_VISIBLE_DEVICES=" + list}
		// HIP filters again by these, counting within what ROCm shows.
		for _, name := range []string{"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"} {
			if p.in.Env.Has(name) {
				env = append(env, name+"="+strings.ReplaceAll(strings.Trim(fmt.Sprint(count(len(ids))), "[]"), " ", ","))
			}
		}
		return env
	}
}
