package pmi

import (
	"maps"
	"math"
	"slices"

	"mpishim/job"
)

// HubOutput is how a Hub acts.
type HubOutput struct {
	// Send queues a message for one host, or for AllHosts.
	Send func(host int, m *Down)
	// Spawn starts a world and calls done, once the Hub has it and it is on its way to every host.
	Spawn func(s job.Spawn, done func(*job.World, error))
}

// A Hub is the launcher's half: it joins the hosts' fences, holds the name service and routes the rest.
type Hub struct {
	out    HubOutput
	worlds map[int]*job.World
	used   map[int]bool // the hosts that have ranks
	// gatherings holds the unfinished rounds of each fence, oldest first.
	gatherings map[string][]*gathering
	left       []job.RankID
	contexts   uint64
	directory  directory
}

// A gathering is one round of a fence.
type gathering struct {
	members Members
	arrived map[int]bool
	news    News
}

// NewHub returns a Hub that knows no world yet.
func NewHub(out HubOutput) *Hub {
	h := &Hub{out: out, worlds: map[int]*job.World{}, used: map[int]bool{}, gatherings: map[string][]*gathering{}}
	h.directory = directory{names: map[string][]Name{}, answer: h.answer}
	return h
}

// AddWorld makes a world known.
func (h *Hub) AddWorld(world *job.World) {
	h.worlds[world.ID] = world
	for _, rank := range world.Ranks {
		h.used[rank.Host] = true
	}
}

// Handle takes one message from a host.
func (h *Hub) Handle(host int, m *Up) {
	from := asker{host, m.Ticket}
	switch {
	case m.Arrival != nil:
		h.arrive(host, m.Arrival)
	case m.Left != nil:
		h.leave(*m.Left)
	case m.Publish != nil:
		h.directory.publish(from, m.Publish)
	case m.Lookup != nil:
		h.directory.lookup(from, m.Lookup)
	case m.GiveUp:
		h.directory.giveUp(from)
	case m.Unpublish != nil:
		h.directory.unpublish(from, m.Unpublish)
	case m.Spawn != nil:
		h.spawn(from, *m.Spawn)
	case m.Fetch != nil:
		fetch := *m.Fetch
		fetch.Asker, fetch.Ticket = host, m.Ticket
		h.out.Send(h.hostOf(fetch.Rank), &Down{Fetch: &fetch})
	case m.Fetched != nil:
		h.out.Send(m.Fetched.Asker, &Down{Answer: &m.Fetched.Answer})
	case m.Event != nil:
		h.out.Send(AllHosts, &Down{Event: m.Event})
	default:
		h.answer(from, Answer{})
	}
}

// An asker is where an Answer goes.
type asker struct {
	host   int
	ticket uint64
}

func (h *Hub) answer(to asker, answer Answer) {
	answer.Ticket = to.ticket
	h.out.Send(to.host, &Down{Answer: &answer})
}

func (h *Hub) hostOf(id job.RankID) int { return h.worlds[id.World].Ranks[id.Rank].Host }

func (h *Hub) spawn(from asker, request job.Spawn) {
	h.out.Spawn(request, func(world *job.World, err error) {
		if err != nil {
			h.answer(from, Answer{Status: Failed, Text: err.Error()})
			return
		}
		h.answer(from, Answer{Text: world.Name})
	})
}

func (h *Hub) arrive(host int, arrival *Arrival) {
	fence := arrival.Fence
	at := slices.IndexFunc(h.gatherings[fence], func(g *gathering) bool { return !g.arrived[host] })
	if at < 0 {
		at = len(h.gatherings[fence])
		h.gatherings[fence] = append(h.gatherings[fence], &gathering{members: arrival.Members, arrived: map[int]bool{}})
	}
	g := h.gatherings[fence][at]
	g.arrived[host] = true
	g.news.Keys = append(g.news.Keys, arrival.News.Keys...)
	g.news.Cards = append(g.news.Cards, arrival.News.Cards...)
	if len(g.arrived) == arrival.Hosts {
		h.complete(g, arrival)
	} else if len(g.arrived) == 1 {
		h.failIfDeserted(fence, g, h.left...)
	}
}

func (h *Hub) complete(g *gathering, last *Arrival) {
	release := &Release{Fence: last.Fence, News: g.news}
	if last.WantContext {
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
		if g.members.Has(id) && !g.arrived[h.hostOf(id)] {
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
