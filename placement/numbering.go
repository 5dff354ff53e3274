package placement

import (
	"slices"

	"mpishim/job"
)

// number puts one program's procs in the order of their ranks. It never moves one.
func (p *placer) number(hosts []int, program int) []*proc {
	policy := p.policy
	level, across, fill := policy.RankBy, policy.RankSpan, policy.RankFill
	switch policy.RankBy {
	case job.BySpan:
		level, across = policy.MapBy, true
	case job.ByFill:
		level, fill = policy.MapBy, true
	case job.LevelHost:
		across, fill = true, false
	default:
	}
	var queues [][][]*proc
	for _, host := range hosts {
		procs := p.mapped[host]
		first, _ := slices.BinarySearchFunc(procs, program, func(one *proc, program int) int { return one.program - program })
		queues = append(queues, rounds(slices.Clone(procs[first:]), p.trees[host].objects(level), fill))
	}
	var order []*proc
	for len(queues) > 0 {
		var longer [][][]*proc
		for _, queue := range queues {
			for len(queue) > 0 {
				order, queue = append(order, queue[0]...), queue[1:]
				if across {
					break
				}
			}
			if len(queue) > 0 {
				longer = append(longer, queue)
			}
		}
		queues = longer
	}
	return order
}

// rounds goes over a host's objects again and again, taking from each the first proc that is left
// there, or with fill all of them.
func rounds(procs []*proc, objects []span, fill bool) (all [][]*proc) {
	next := make([]int, len(objects)) // where each object's search goes on
	for left := len(procs); left > 0; {
		var round []*proc
		for i, object := range objects {
			for ; next[i] < len(procs) && left > 0; next[i]++ {
				if found := procs[next[i]]; found != nil && found.locale.meets(object) {
					round, procs[next[i]], left = append(round, found), nil, left-1
					if !fill {
						break
					}
				}
			}
		}
		all = append(all, round)
	}
	return all
}
