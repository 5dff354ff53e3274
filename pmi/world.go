package pmi

import (
	"cmp"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// A World is a job.World as one host sees it.
type World struct {
	*job.World
	// Local lists its ranks on this host, in order.
	Local []*Rank
	// UsedHosts lists the hosts that have its ranks, in the order of their first ranks.
	UsedHosts []int

	host *Host
	// earlier counts the ranks that earlier worlds have on this host.
	earlier int
	mapping map[string]string // made when first asked for

	keys map[string]string
	// fresh lists the keys put here that some host of the world has yet to see.
	fresh      []job.KeyValue
	attributes map[attributeKey]*attribute
	cards      map[int][]byte // of ranks on other hosts
	held       holding

	// stored is the cost of keys, fresh and attributes.
	stored int64

	waited, leftReported bool
}

// AddWorld makes a world known, with or without ranks here. Worlds must come in order.
func (h *Host) AddWorld(plan *job.World) *World {
	w := &World{
		World: plan, UsedHosts: plan.UsedHosts(), host: h, earlier: len(h.ranks),
		keys: map[string]string{}, attributes: map[attributeKey]*attribute{}, cards: map[int][]byte{},
	}
	for _, number := range plan.RanksOn(h.Index) {
		w.Local = append(w.Local, &Rank{ID: job.RankID{World: plan.ID, Rank: number}, World: w, host: h})
	}
	w.store(plan.Preput)
	h.ranks = append(h.ranks, w.Local...)
	h.worlds[plan.ID], h.named[plan.Name] = w, w
	return w
}

// Has reports whether the world has a rank with this number.
func (w *World) Has(rank int) bool { return rank >= 0 && rank < w.Size() }

// findLocal returns a rank's place in Local, if it is there.
func (w *World) findLocal(rank int) (int, bool) {
	return slices.BinarySearchFunc(w.Local, rank, func(r *Rank, number int) int { return r.ID.Rank - number })
}

// LocalRank returns a rank's place among the ranks of this world on its host.
func (w *World) LocalRank(rank int) int {
	if place, here := w.findLocal(rank); here {
		return place
	}
	return w.Before(rank, w.HostIndex(rank))
}

// NodeRank returns a rank's place among the ranks of all worlds on its host.
func (w *World) NodeRank(rank int) int {
	if place, here := w.findLocal(rank); here {
		return w.earlier + place
	}
	place, host := w.LocalRank(rank), w.HostIndex(rank)
	for _, other := range w.host.worlds {
		if other.ID < w.ID {
			place += other.Before(other.Size(), host)
		}
	}
	return place
}

// StatedUniverse returns MPI_UNIVERSE_SIZE for PMI-1 and PMI-2, in which -1 leaves it unset.
func (w *World) StatedUniverse() int { return cmp.Or(w.Universe, -1) }

// UniverseSize returns it for PMIx, whose clients need a number and none below the world's size.
func (w *World) UniverseSize() int { return max(w.Universe, w.Size()) }

// Everyone returns the set of all its ranks.
func (w *World) Everyone() Members { return Members{{World: w.ID}} }

// Neighbours returns the set of its ranks on this host.
func (w *World) Neighbours() Members {
	if len(w.Local) == w.Size() {
		return w.Everyone()
	}
	ranks := make(intset.Set, len(w.Local))
	for i, rank := range w.Local {
		ranks[i] = rank.ID.Rank
	}
	return Members{{World: w.ID, Ranks: ranks}}
}
