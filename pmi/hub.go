package pmi

import (
	"time"

	"mpishim/job"
)

// HubOutput is how a Hub acts.
type HubOutput struct {
	// Send queues a message for one host, or for AllHosts.
	Send func(host int, m *Down)
	// Spawn starts a world and calls done, once the Hub has it and it is on its way to every host.
	Spawn func(s job.Spawn, done func(*job.World, error))
	// Registry, unless nil, shares names with other jobs. It needs After, which runs act later, as one more call on the Hub.
	Registry Registry
	After    func(delay time.Duration, act func())
}

// A Hub is the launcher's half: it joins the hosts' fences, holds the name service and routes the rest.
type Hub struct {
	out    HubOutput
	worlds map[int]*job.World
	depots map[int]*depot // by world
	used   map[int]bool   // the hosts that have ranks
	// gatherings holds the unfinished rounds of each fence, oldest first.
	gatherings map[string][]*gathering
	left       []job.RankID
	// excused lists, for each host, the failed ranks that fences go on without.
	excused map[int][]job.RankID
	// wired holds the worlds that have passed a fence, lost the hosts that the job goes on without, and
	// fetching the host whose answer each asker awaits.
	wired, lost map[int]bool
	fetching    map[asker]int
	contexts    uint64
	directory   directory
}

// NewHub returns a Hub that knows no world yet.
func NewHub(out HubOutput) *Hub {
	h := &Hub{
		out: out, worlds: map[int]*job.World{}, depots: map[int]*depot{}, used: map[int]bool{}, gatherings: map[string][]*gathering{},
		excused: map[int][]job.RankID{}, wired: map[int]bool{}, lost: map[int]bool{}, fetching: map[asker]int{},
	}
	h.directory = directory{
		names: map[string][]Name{}, answer: h.answer, registry: out.Registry, after: out.After,
		spawnPorts: map[string][]string{}, borrowed: map[string]bool{},
	}
	return h
}

// AddWorld makes a world known.
func (h *Hub) AddWorld(world *job.World) {
	h.directory.ranks += world.Size()
	h.worlds[world.ID], h.depots[world.ID] = world, newDepot(h, world)
	for _, host := range h.worlds[world.ID].UsedHosts() {
		h.used[host] = true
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
	case m.Excused != nil:
		h.excuse(host, *m.Excused)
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
		h.fetch(from, *m.Fetch)
	case m.Fetched != nil:
		delete(h.fetching, asker{m.Fetched.Asker, m.Fetched.Answer.Ticket})
		h.out.Send(m.Fetched.Asker, &Down{Answer: &m.Fetched.Answer})
	case m.Want != nil:
		h.depots[m.Want.World].want(from, m.Want)
	case m.Parcel != nil:
		h.depots[m.Parcel.World].receive(host, *m.Parcel)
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

func (h *Hub) hostOf(id job.RankID) int { return h.worlds[id.World].HostIndex(id.Rank) }

func (h *Hub) spawn(from asker, request job.Spawn) {
	h.directory.noteSpawn(request)
	h.out.Spawn(request, func(world *job.World, err error) {
		if err != nil {
			h.answer(from, Answer{Status: Failed, Text: err.Error()})
			return
		}
		h.answer(from, Answer{Text: world.Name})
	})
}
