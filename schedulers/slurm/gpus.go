package slurm

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/job"
)

// countedGPURequests are set for jobs whose GPUs a step of one task a host does not get by default.
var countedGPURequests = []string{
	"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU",
}

// splitByGPUs makes a step ask for all of the job's GPUs on its hosts. A step can spread GPUs only
// evenly, so hosts that differ get steps of their own. When Slurm does not answer, the step keeps its default.
func splitByGPUs(sys machine.System, group hostGroup) []hostGroup {
	asked := func(name string) bool { return sys.Env.Has(name) || sys.Env.Has(name+group.part.suffix) }
	if !slices.ContainsFunc(countedGPURequests, asked) {
		return []hostGroup{group}
	}
	counts := gpuCounts(sys, group.part.id())
	byCount := map[int][]string{}
	for _, host := range group.hosts {
		byCount[counts[host]] = append(byCount[counts[host]], host)
	}
	if len(byCount) > 1 && release(sys) >= 23_11_00 {
		return []hostGroup{group} // an external launcher's step gets them all
	}
	least := 0
	if len(counts) > 0 {
		least = slices.Min(slices.Collect(maps.Values(counts)))
	}
	var steps []hostGroup
	for _, count := range slices.Sorted(maps.Keys(byCount)) {
		step := hostGroup{part: group.part, hosts: byCount[count], options: slices.Clone(group.options)}
		// Slurm refuses a count for each node above that of the job's poorest node, even on other nodes.
		if count > least {
			step.options = append(step.options, "--gpus="+strconv.Itoa(count*len(step.hosts)))
		} else if count > 0 {
			step.options = append(step.options, "--gres=gpu:"+strconv.Itoa(count))
		}
		steps = append(steps, step)
	}
	return steps
}

// gpuCounts reads lines such as "Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0-1)".
func gpuCounts(sys machine.System, id string) map[string]int {
	report, _ := sys.Run(job.Command{Argv: []string{"scontrol", "--details", "show", "job", id}, Env: sys.Env})
	counts := map[string]int{}
	for line := range strings.Lines(string(report)) {
		rest, isHosts := strings.CutPrefix(strings.TrimSpace(line), "Nodes=")
		_, resources, hasResources := strings.Cut(rest, " GRES=")
		if !isHosts || !hasResources {
			continue
		}
		list, _, _ := strings.Cut(rest, " ")
		hosts, _ := hostlist.Expand(list)
		for _, host := range hosts {
			if _, seen := counts[host]; !seen {
				counts[host] = countGPUs(resources)
			}
		}
	}
	return counts
}

func countGPUs(resources string) int {
	sum := 0
	for item := range strings.SplitSeq(resources, ",") {
		if item, _, _ = strings.Cut(item, "("); strings.HasPrefix(item, "gpu:") {
			count, _ := strconv.Atoi(item[strings.LastIndexByte(item, ':')+1:])
			sum += count
		}
	}
	return sum
}
