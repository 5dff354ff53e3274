package pmi

import "mpishim/job"

// A World is a job.World as one host sees it.
type World struct {
	*job.World
	// Local lists its ranks on this host, in order.
	Local []*Rank
	// UsedHosts lists the hosts that have its ranks, in the order of their first ranks.
	UsedHosts []int

	localRanks []int32           // for each rank, its place among the world's ranks on its host
	earlier    map[int]int       // for each used host, how many ranks earlier worlds have there
	mapping    map[string]string // made when first asked for

	keys map[string]string
	// fresh lists the keys put here that some host of the world has yet to see.
	fresh      []job.KeyValue
	attributes map[attributeKey]*attribute
	cards      map[int][]byte // of ranks on other hosts

	waited, leftReported bool
}

// AddWorld makes a world known, with or without ranks here. Worlds must come in order.
func (h *Host) AddWorld(plan *job.World) *World {
	w := &World{
		World: plan, localRanks: make([]int32, len(plan.Ranks)), earlier: map[int]int{},
		keys: map[string]string{}, attributes: map[attributeKey]*attribute{}, cards: map[int][]byte{},
	}
	for number, rank := range plan.Ranks {
		if _, seen := w.earlier[rank.Host]; !seen {
			w.earlier[rank.Host] = h.placed[rank.Host]
			w.UsedHosts = append(w.UsedHosts, rank.Host)
		}
		w.localRanks[number] = int32(h.placed[rank.Host] - w.earlier[rank.Host])
		h.placed[rank.Host]++
		if rank.Host == h.Index {
			w.Local = append(w.Local, &Rank{ID: job.RankID{World: plan.ID, Rank: number}, World: w, host: h})
		}
	}
	w.store(plan.Preput)
	h.ranks = append(h.ranks, w.Local...)
	h.worlds[plan.ID], h.named[plan.Name] = w, w
	return w
}

// Has reports whether the world has a rank with this number.
func (w *World) Has(rank int) bool { return rank >= 0 && rank < len(w.Ranks) }

// LocalRank returns a rank's place among the ranks of this world on its host.
func (w *World) LocalRank(rank int) int { return int(w.localRanks[rank]) }

// NodeRank returns a rank's place among the ranks of all worlds on its host.
func (w *World) NodeRank(rank int) int { return w.earlier[w.Ranks[rank].Host] + w.LocalRank(rank) }

// UniverseSize returns MPI_UNIVERSE_SIZE, which is never below the world's size.
func (w *World) UniverseSize() int { return max(w.Universe, len(w.Ranks)) }

// Everyone returns the set of all its ranks.
func (w *World) Everyone() Members { return Members{{World: w.ID}} }

// Neighbours returns the set of its ranks on this host.
func (w *World) Neighbours() Members {
	if len(w.Local) == len(w.Ranks) {
		return w.Everyone()
	}
	ranks := make(job.IntSet, len(w.Local))
	for i, rank := range w.Local {
		ranks[i] = rank.ID.Rank
	}
	return Members{{World: w.ID, Ranks: ranks}}
}
