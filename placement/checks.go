package placement

import (
	"errors"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

var errTooManyRanks = errors.New("this layout has more than the limit")

// checkStartOfList refuses a huge list whose first hosts already give too many ranks.
func checkStartOfList(in Input) error {
	const start = 1 << 16
	first := in.Request.Programs[0]
	list := &first.Hosts
	if len(list.Entries) == 0 {
		list = &in.Request.Layout.Hosts
	}
	if first.Count > 0 || len(list.Entries) < 2*start || len(in.Request.Programs) > 1 {
		return nil
	}
	list.Entries = list.Entries[:start]
	in.Request.Programs = []job.Program{first}
	offered, err := newOffering(in)
	if err == nil {
		err = offered.trial().checkFirstProgram()
	}
	if errors.Is(err, errTooManyRanks) {
		return err
	}
	return nil
}

// checkFirstProgram makes, in a trial, the refusals that no survey could lift, before a host is reached
// or a rank takes memory. Real hosts have at least the trial's one CPU.
func (p *placer) checkFirstProgram() error {
	policy := p.layout.Policy
	if len(p.rankHosts) > 0 || policy.MapBy == job.BySequence || policy.CPUSet != nil || policy.CPUsPerRank > 1 {
		return nil
	}
	ranks := p.wanted(0)
	if ranks > 0 && (p.mayOversubscribe() || !p.followsPolicy()) {
		return nil
	}
	if !p.followsPolicy() {
		hosts, err := p.cycleOf(p.listOf[0])
		if err != nil {
			return err
		}
		return p.checkSize(hosts.size)
	}
	lists, err := p.nodeLists()
	if err != nil {
		return err
	}
	nodes, slots := lists[p.listOf[0]].nodes, 0
	for _, node := range nodes {
		slots += p.freeSlots(node)
	}
	ranks = p.rankCount(0, nodes)
	if err := p.checkSize(ranks); err != nil || ranks <= slots || p.countedCores || p.mayOversubscribe() || policy.PerObject > 0 {
		return err
	}
	return shortOfSlots(ranks, slots, p.foldNodes(nodes))
}

func (p *placer) checkSize(more int) error {
	if len(p.procs)+more > job.MaxRanks {
		return job.Usagef("%w of %d ranks; give a count with -n", errTooManyRanks, job.MaxRanks)
	}
	if p.limitsHosts() && !p.in.Request.Action.IsDryRun() && len(p.procs)+more > job.MaxRanksOnHost*len(p.hosts) {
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
	case p.in.Request.Action.IsDryRun():
		p.warnings = append(p.warnings, tooCrowded(p.fold(crowded)).Error())
	default:
		return tooCrowded(p.fold(crowded))
	}
	return nil
}

// checkChosenRanks stops a job whose input would reach no rank, or whose output would all be hidden.
func (p *placer) checkChosenRanks() error {
	for _, ranks := range []intset.Set{p.in.Request.Stdin.Ranks, p.in.Request.Output.Only} {
		if len(ranks) > 0 && ranks[0] >= len(p.procs) {
			return job.Usagef("rank %d was chosen for input or output, but the job's last rank is %d", ranks[0], len(p.procs)-1)
		}
	}
	return nil
}
