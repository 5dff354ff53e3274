package pmi

import (
	"maps"
	"math"
	"slices"

	"mpishim/job"
)

// A gathering is one round of a fence.
type gathering struct {
	// first is the arrival that opened it.
	first       *Arrival
	wantContext bool
	arrived     map[int]bool
	// cost is that of all the news that has come, which is dropped past the limit.
	cost, limit int64
	news        News
	held        []heldBy
}

func (h *Hub) arrive(host int, arrival *Arrival) {
	fence := arrival.Fence
	at := slices.IndexFunc(h.gatherings[fence], func(g *gathering) bool { return !g.arrived[host] })
	if at < 0 {
		at = len(h.gatherings[fence])
		h.gatherings[fence] = append(h.gatherings[fence], &gathering{first: arrival, limit: h.limitFor(arrival.Members), arrived: map[int]bool{}})
	}
	g := h.gatherings[fence][at]
	g.arrived[host] = true
	if arrival.Held != nil {
		g.cost, g.held = g.cost+arrival.Held.Cost, append(g.held, heldBy{host, arrival.Held})
	}
	if g.cost += arrival.News.cost(); g.cost > g.limit {
		g.news, g.held = News{}, nil
	} else {
		g.news.Keys = append(g.news.Keys, arrival.News.Keys...)
		g.news.Cards = append(g.news.Cards, arrival.News.Cards...)
	}
	g.wantContext = g.wantContext || arrival.WantContext
	if h.isFull(g) {
		h.complete(g)
	} else if len(g.arrived) == 1 {
		h.failIfDeserted(fence, g, h.left...)
	}
}

func (h *Hub) limitFor(members Members) int64 {
	ranks := 0
	for _, span := range members {
		ranks += h.worlds[span.World].Size()
	}
	return storeLimit(ranks)
}

// isFull reports whether every host has arrived, but for those whose members have all failed.
func (h *Hub) isFull(g *gathering) bool {
	missing := g.first.Hosts - len(g.arrived)
	if missing > len(h.excused) {
		return false
	}
	for host := range h.excused {
		if !g.arrived[host] && h.allExcused(host, g.first.Members) {
			missing--
		}
	}
	return missing == 0
}

// allExcused reports whether a host has members, and only ones that have failed.
func (h *Hub) allExcused(host int, members Members) bool {
	found := false
	for _, span := range members {
		for _, rank := range h.worlds[span.World].RanksOn(host) {
			if id := (job.RankID{World: span.World, Rank: rank}); members.Has(id) {
				if found = true; !slices.Contains(h.excused[host], id) {
					return false
				}
			}
		}
	}
	return found
}

func (h *Hub) excuse(host int, id job.RankID) {
	h.excused[host] = append(h.excused[host], id)
	h.out.Send(AllHosts, &Down{Failed: &id})
	for _, rounds := range h.gatherings {
		for _, g := range slices.Clone(rounds) {
			if h.isFull(g) {
				h.complete(g)
			}
		}
	}
}

func (h *Hub) complete(g *gathering) {
	release := &Release{Fence: g.first.Fence, News: g.news}
	h.wired[g.first.Members[0].World] = true
	depot := h.depots[g.first.Members[0].World]
	if release.Held = len(g.held) > 0; release.Held {
		release.Replaced = depot.noteHeld(g.held)
	}
	depot.noteSpread(g.news.Keys)
	// No host sees all the keys that stay in place, so their limit is kept here.
	if g.cost > g.limit || release.Held && int64(len(depot.index))*entryCost > g.limit {
		release.Overfull = g.limit
	}
	if g.wantContext {
		// From the top, as under Open MPI's launcher: the library keeps the low numbers for itself.
		release.Context = math.MaxUint32 - h.contexts
		h.contexts++
	}
	h.release(g, release)
}

func (h *Hub) leave(id job.RankID) {
	h.left = append(h.left, id)
	for fence, rounds := range h.gatherings {
		for _, g := range slices.Clone(rounds) {
			h.failIfDeserted(fence, g, id)
		}
	}
}

// failIfDeserted ends a round that waits for one of the given ranks, which have exited.
func (h *Hub) failIfDeserted(fence string, g *gathering, left ...job.RankID) {
	for _, id := range left {
		if g.first.Members.Has(id) && !g.arrived[h.hostOf(id)] {
			h.release(g, &Release{Fence: fence, Missing: &id})
			return
		}
	}
}

func (h *Hub) release(g *gathering, release *Release) {
	dropRound(h.gatherings, release.Fence, g)
	down := &Down{Release: release}
	// A broadcast crosses each edge of the tree once, and hosts with no member ignore it.
	if release.Missing == nil && 2*len(g.arrived) > len(h.used) {
		h.out.Send(AllHosts, down)
		return
	}
	for _, host := range slices.Sorted(maps.Keys(g.arrived)) {
		h.out.Send(host, down)
	}
}

func dropRound[R comparable](rounds map[string][]R, fence string, round R) {
	rounds[fence] = slices.DeleteFunc(rounds[fence], func(r R) bool { return r == round })
	if len(rounds[fence]) == 0 {
		delete(rounds, fence)
	}
}
