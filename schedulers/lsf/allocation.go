package lsf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const (
	countedHosts = "LSB_MCPU_HOSTS"
	slotList     = "LSB_HOSTS"
	slotFile     = "LSB_DJOB_HOSTFILE"
	rankFile     = "LSB_DJOB_RANKFILE"
	affinityFile = "LSB_AFFINITY_HOSTFILE"
)

// Allocation reads the hosts, the order of ranks on them, and the CPUs of each rank.
func (Scheduler) Allocation(sys machine.System) (alloc job.Allocation, err error) {
	alloc.JobID, alloc.Managed = sys.Env.Get("LSB_JOBID"), true
	if alloc.Shares, err = readShares(sys); err != nil {
		return alloc, err
	}
	// The launch node of a CSM allocation stands first, with one slot, and must get no rank.
	if underCSM(sys) && len(alloc.Shares) > 1 && alloc.Shares[0].Slots == 1 {
		alloc.Shares = alloc.Shares[1:]
	}
	alloc.RankCPUs, err = readAffinity(sys)
	return alloc, err
}

// readShares prefers the rank file, which has the order of "bsub -hostfile".
func readShares(sys machine.System) ([]job.Share, error) {
	file := rankFile
	switch {
	case hasLines(sys, rankFile):
	case sys.Env.Get(countedHosts) == "" && sys.Env.Get(slotFile) != "":
		file = slotFile
	case sys.Env.Get(countedHosts) == "" && sys.Env.Get(slotList) != "":
		return parseCounted(slotList, strings.Join(strings.Fields(sys.Env.Get(slotList)), " 1 ")+" 1")
	default:
		return parseCounted(countedHosts, sys.Env.Get(countedHosts))
	}
	lines, err := scheduler.FileOf(sys, file).Hosts(sys)
	return job.SharesOf(lines), err
}

// hasLines is false for a file that says nothing: LSF leaves it empty, or on the first host alone.
func hasLines(sys machine.System, variable string) bool {
	info, err := sys.Stat(sys.Env.Get(variable))
	return err == nil && !info.IsDir() && info.Size() > 0
}

// parseCounted reads "n1 4 n2 4".
func parseCounted(variable, text string) ([]job.Share, error) {
	if text == "" {
		return nil, scheduler.NotSet(variable)
	}
	var shares []job.Share
	for pair := range slices.Chunk(strings.Fields(text), 2) {
		slots, err := strconv.ParseUint(pair[len(pair)-1], 10, 16)
		if err != nil || len(pair) < 2 || !scheduler.IsHostName(pair[0]) {
			return nil, fmt.Errorf("%s has %.80q where a host and its slots should stand", variable, strings.Join(pair, " "))
		}
		shares = append(shares, job.Share{Host: pair[0], Slots: int(slots)})
	}
	return scheduler.ByHost(variable, shares)
}

// readAffinity reads a line "HOST CPU,CPU [NUMA_NODES POLICY]" for each rank.
func readAffinity(sys machine.System) (map[string][]intset.Set, error) {
	if !hasLines(sys, affinityFile) {
		return nil, nil
	}
	cpus := map[string][]intset.Set{}
	return cpus, scheduler.FileOf(sys, affinityFile).Read(sys, "a host and its CPUs", func(host string, rest []string) bool {
		if len(rest) == 0 {
			return true
		}
		set, err := intset.ParseUpTo(rest[0], job.MaxCPUs)
		cpus[host] = append(cpus[host], set)
		return err == nil
	})
}
