package lifecycle

import (
	"mpishim/internal/intset"
	"mpishim/job"
)

func (e WorldWaiting) happen(m *Machine) {
	w := m.ranks.worlds[e]
	if w.waiting {
		return
	}
	w.waiting = true
	m.checkDeserted(w)
	m.after(m.config.HangNotice, func() {
		if !m.Ending() {
			m.do(Ask{AboutStartUp, w.ID})
		}
	})
}

func (m *Machine) nameMissing(world int, progress []job.Progress) {
	if missing := missingRanks(world, progress); len(missing) > 0 && !m.Ending() {
		m.do(NameMissing{world, missing})
	}
}

// missingRanks lists those that keep others waiting at start-up: in the first fence, or, as MPICH does
// on one host, in shared memory before it. A later fence may be that of MPI_Finalize, where a long
// wait is normal.
func missingRanks(world int, progress []job.Progress) intset.Set {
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
		return intset.New(absent...)
	case inFence:
		return intset.New(unfenced...)
	}
	return nil
}
