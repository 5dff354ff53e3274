package slurm

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

// countedGPURequests are set for jobs whose GPUs a step of one task a host does not get by default.
var countedGPURequests = []string{
	"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU",
}

// splitByGPUs makes a step ask for all of the job's GPUs on its hosts. A step can ask only for the same
// number on each, so hosts that differ get steps of their own. When Slurm does not answer, the step
// keeps its default.
func splitByGPUs(sys job.System, group hostGroup) []hostGroup {
	asked := func(name string) bool { return sys.Env.Has(name) || sys.Env.Has(name+group.part.suffix) }
	if !slices.ContainsFunc(countedGPURequests, asked) {
		return []hostGroup{group}
	}
	counts := gpuCounts(sys, group.part.id())
	var steps []hostGroup
	places := map[int]int{}
	for _, host := range group.hosts {
		count := counts[host]
		if _, seen := places[count]; !seen {
			places[count] = len(steps)
			step := hostGroup{part: group.part, options: slices.Clone(group.options)}
			if count > 0 {
				step.options = append(step.options, "--gres=gpu:"+strconv.Itoa(count))
			}
			steps = append(steps, step)
		}
		steps[places[count]].hosts = append(steps[places[count]].hosts, host)
	}
	return steps
}

// gpuCounts reads lines such as "Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0-1)".
func gpuCounts(sys job.System, id string) map[string]int {
	report, _ := sys.Run(job.Command{Argv: []string{"scontrol", "--details", "show", "job", id}, Env: sys.Env})
	counts := map[string]int{}
	for line := range strings.Lines(string(report)) {
		rest, isHosts := strings.CutPrefix(strings.TrimSpace(line), "Nodes=")
		_, resources, hasResources := strings.Cut(rest, " GRES=")
		if !isHosts || !hasResources {
			continue
		}
		list, _, _ := strings.Cut(rest, " ")
		hosts, _ := job.ExpandHosts(list)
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
