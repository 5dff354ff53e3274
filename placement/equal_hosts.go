package placement

import (
	"slices"

	"mpishim/job"
)

// equalHosts names, for each host, an earlier one with the same CPUs and the same procs, or else itself.
// What is worked out for one holds for the other, so that a large job costs little more than one host.
func (p *placer) equalHosts(procsOn [][]*proc) []int {
	sameAs, latest := count(len(procsOn)), map[*tree]int{}
	for host, procs := range procsOn {
		if earlier, found := latest[p.trees[host]]; found && slices.EqualFunc(procsOn[earlier], procs, alike) {
			sameAs[host] = earlier
		} else if len(procs) > 0 {
			latest[p.trees[host]] = host
		}
	}
	return sameAs
}

func alike(a, b *proc) bool {
	return a.program == b.program && a.locale == b.locale && (a.binding == nil || job.Same(a.binding.CPUs, b.binding.CPUs))
}

// bindEach calls bind for each host that has procs, but for those that can copy an equal host. It lists
// the hosts that bind, or its call for an equal host, found short of something.
func (p *placer) bindEach(procsOn [][]*proc, sameAs []int, bind func(host int, procs []*proc) (short bool, err error)) ([]int, error) {
	var listed []int
	short := make([]bool, len(procsOn))
	for host, procs := range procsOn {
		var err error
		switch original := sameAs[host]; {
		case len(procs) == 0:
		case original == host:
			short[host], err = bind(host, procs)
		default:
			short[host] = short[original]
			for i, proc := range procs {
				proc.binding = procsOn[original][i].binding
			}
		}
		if err != nil {
			return nil, err
		}
		if short[host] {
			listed = append(listed, host)
		}
	}
	return listed, nil
}
