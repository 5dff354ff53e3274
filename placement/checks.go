package placement

import (
	"slices"

	"mpishim/job"
)

func (p *placer) checkSize(more int) error {
	if len(p.procs)+more > job.MaxRanks {
		return job.Usagef("this layout has more than the limit of %d ranks; give a count with -n", job.MaxRanks)
	}
	if p.limitsHosts() && !p.in.isDryRun() && len(p.procs)+more > job.MaxRanksOnHost*len(p.hosts) {
		return tooCrowded(p.fold(p.mentioned()))
	}
	if more == 0 {
		return job.Usagef("the hosts offer no free slot; give them slots, or the program a count with -n")
	}
	return nil
}

// limitsHosts is false where the hosts are made up.
func (p *placer) limitsHosts() bool { return !p.in.Allocation.Unnamed }

func tooCrowded(hosts string) error {
	return job.Usagef("this layout puts more than the limit of %d ranks on one host, on %s; lower -n or add hosts", job.MaxRanksOnHost, hosts)
}

// checkCrowding stops a job with too many ranks on a host. A dry run, which may be meant for hosts that
// it has not been told of, only warns.
func (p *placer) checkCrowding() error {
	crowded := slices.DeleteFunc(count(len(p.hosts)), func(host int) bool { return len(p.mapped[host]) <= job.MaxRanksOnHost })
	switch {
	case len(crowded) == 0 || !p.limitsHosts():
	case p.in.isDryRun():
		p.warnings = append(p.warnings, tooCrowded(p.fold(crowded)).Error())
	default:
		return tooCrowded(p.fold(crowded))
	}
	return nil
}

// checkChosenRanks stops a job whose input would reach no rank, or whose output would all be hidden.
func (p *placer) checkChosenRanks() error {
	for _, ranks := range []job.IntSet{p.in.Request.Stdin.Ranks, p.in.Request.Output.Only} {
		if len(ranks) > 0 && ranks[0] >= len(p.procs) {
			return job.Usagef("rank %d was chosen for input or output, but the job's last rank is %d", ranks[0], len(p.procs)-1)
		}
	}
	return nil
}
