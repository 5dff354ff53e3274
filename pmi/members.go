package pmi

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// EveryRank stands for a whole world in a job.RankID.
const EveryRank = -1

// Members is a set of ranks, with one Span for each world, in order. Equal sets have equal Spans.
type Members []Span

// A Span is some ranks of one world; all of them when Ranks is empty.
type Span struct {
	World int
	Ranks intset.Set
}

// Has reports whether id is a member.
func (m Members) Has(id job.RankID) bool {
	return slices.ContainsFunc(m, func(s Span) bool {
		return s.World == id.World && (len(s.Ranks) == 0 || s.Ranks.Has(id.Rank))
	})
}

func (m Members) String() string {
	var text strings.Builder
	for _, span := range m {
		text.WriteString(strconv.Itoa(span.World) + "[" + span.Ranks.String() + "]")
	}
	return text.String()
}

// Members returns the set of the given ranks, or false when one of them does not exist.
func (h *Host) Members(ids []job.RankID) (Members, bool) {
	listed := map[int][]int{}
	for _, id := range ids {
		if world := h.worlds[id.World]; world == nil || id.Rank != EveryRank && !world.Has(id.Rank) {
			return nil, false
		}
		listed[id.World] = append(listed[id.World], id.Rank)
	}
	var members Members
	for _, world := range slices.Sorted(maps.Keys(listed)) {
		ranks := intset.New(listed[world]...)
		if ranks[0] == EveryRank || len(ranks) == h.worlds[world].Size() {
			ranks = nil
		}
		members = append(members, Span{World: world, Ranks: ranks})
	}
	return members, true
}

// locate returns the members that are on this host, and the number of hosts that have any.
func (h *Host) locate(members Members) (local []*Rank, hosts int) {
	for _, span := range members {
		for _, rank := range h.worlds[span.World].Local {
			if members.Has(rank.ID) {
				local = append(local, rank)
			}
		}
	}
	if len(members) == 1 && len(members[0].Ranks) == 0 {
		return local, len(h.worlds[members[0].World].UsedHosts)
	}
	seen := map[int]bool{}
	for _, span := range members {
		world := h.worlds[span.World]
		if len(span.Ranks) == 0 {
			for _, host := range world.UsedHosts {
				seen[host] = true
			}
		}
		for _, rank := range span.Ranks {
			seen[world.HostIndex(rank)] = true
		}
	}
	return local, len(seen)
}
