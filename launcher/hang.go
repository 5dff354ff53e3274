package launcher

import (
	"mpishim/job"
	"mpishim/launcher/link"
)

// waiting notes that a world has begun to wire up, and sees to it that a hang there is named.
func (j *Job) waiting(world *worldState) {
	if world.waiting {
		return
	}
	world.waiting = true
	j.checkDeserted(world)
	j.after(j.HangNotice, func() {
		if j.ending.stopping || j.ending.sent {
			return
		}
		j.ask(link.Ask{}, func(all link.Answer) {
			if missing := missingRanks(world.ID, all.Progress); len(missing) > 0 && !j.ending.stopping {
				j.writer.Note(job.Stderr, j.Voice.Hang(world.World, missing, j.HangNotice))
			}
		})
	})
}

// missingRanks lists those that keep others waiting at start-up: in the first fence, or, as MPICH does
// on one host, in shared memory before it. A later fence may be that of MPI_Finalize, where a long
// wait is normal.
func missingRanks(world int, progress []job.Progress) job.IntSet {
	var absent, unfenced []int
	inFence, inInit := false, false
	for _, rank := range progress {
		switch {
		case rank.ID.World != world:
		case rank.Fences > 0:
			inFence = inFence || rank.Waiting && rank.Fences == 1
		case rank.Stage == job.StageStarted:
			absent = append(absent, rank.ID.Rank)
		case rank.Stage == job.StageInit:
			inInit, unfenced = true, append(unfenced, rank.ID.Rank)
		}
	}
	switch {
	case (inFence || inInit) && len(absent) > 0:
		return job.NewIntSet(absent...)
	case inFence:
		return job.NewIntSet(unfenced...)
	}
	return nil
}
