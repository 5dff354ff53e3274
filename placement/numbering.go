package placement

import (
	"slices"

	"mpishim/job"
)

// number adds one program's procs to those of the world, in the order of their ranks. It never moves one.
func (p *placer) number(hosts []int, program int) {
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
	queues := make([]queue, len(hosts))
	for i, host := range hosts {
		procs := p.mapped[host]
		first, _ := slices.BinarySearchFunc(procs, program, func(one *proc, program int) int { return one.program - program })
		queues[i].procs = procs[first:]
		if i > 0 && p.trees[hosts[i-1]] == p.trees[host] && slices.EqualFunc(queues[i-1].procs, procs[first:], alike) {
			queues[i].order = queues[i-1].order
		} else {
			queues[i].order = rounds(procs[first:], p.trees[host].objects(level), fill)
		}
	}
	for len(queues) > 0 {
		for i := range queues {
			p.procs = queues[i].take(p.procs, across)
		}
		queues = slices.DeleteFunc(queues, func(q queue) bool { return len(q.order) == 0 })
	}
}

// A queue holds a host's procs, and the order of those that have no rank yet.
type queue struct {
	procs []*proc
	// order holds indexes in procs, and endOfRound.
	order []int32
}

const endOfRound = -1

// take appends the procs of one round, or of all.
func (q *queue) take(to []*proc, oneRound bool) []*proc {
	for len(q.order) > 0 {
		index := q.order[0]
		if q.order = q.order[1:]; index != endOfRound {
			to = append(to, q.procs[index])
		} else if oneRound {
			break
		}
	}
	return to
}

// rounds goes over a host's objects again and again, taking from each the first proc that is left
// there, or with fill all of them.
func rounds(procs []*proc, objects []span, fill bool) []int32 {
	if fill {
		return filled(procs, objects)
	}
	order, taken := make([]int32, 0, 2*len(procs)), make([]bool, len(procs))
	next := make([]int32, len(objects)) // where each object's search goes on
	for left := len(procs); left > 0; order = append(order, endOfRound) {
		for i, object := range objects {
			for ; int(next[i]) < len(procs) && left > 0; next[i]++ {
				if !taken[next[i]] && procs[next[i]].locale.meets(object) {
					order, taken[next[i]], left = append(order, next[i]), true, left-1
					next[i]++
					break
				}
			}
		}
	}
	return order
}

// filled is one round in which each proc goes with the first object that it meets.
func filled(procs []*proc, objects []span) []int32 {
	objectAt := make([]int, objects[len(objects)-1].to)
	for i, object := range objects {
		for cpu := object.from; cpu < object.to; cpu++ {
			objectAt[cpu] = i
		}
	}
	starts := make([]int, len(objects)+1)
	for _, proc := range procs {
		starts[objectAt[proc.locale.from]+1]++
	}
	for i := range objects {
		starts[i+1] += starts[i]
	}
	order := make([]int32, len(procs), len(procs)+1)
	for index, proc := range procs {
		next := &starts[objectAt[proc.locale.from]]
		order[*next] = int32(index)
		*next++
	}
	return append(order, endOfRound)
}
