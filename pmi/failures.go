package pmi

import (
	"slices"
	"strconv"

	"mpishim/job"
	"mpishim/mpi"
)

// EventFailed is the code of the Event that tells of a rank's failure: PMIx's for one that left without finalizing.
const EventFailed = -200

// deadKey is Hydra's name for the list of failed ranks, in the order of their deaths.
const deadKey = "PMI_dead_processes"

// Wired reports whether every world on several hosts is through its first fence, and so can do without a host.
func (h *Hub) Wired() bool {
	for id, world := range h.worlds {
		if !h.wired[id] && len(world.UsedHosts()) > 1 {
			return false
		}
	}
	return true
}

// Lose goes on without a host, and tells the others of the ranks that ran there.
func (h *Hub) Lose(host int, running []job.RankID) {
	h.lost[host] = true
	for from, asked := range h.fetching {
		if asked == host {
			delete(h.fetching, from)
			h.answer(from, Answer{Status: NotFound})
		}
	}
	for _, id := range running {
		if !slices.Contains(h.excused[host], id) {
			h.excuse(host, id)
		}
	}
}

func (h *Hub) fetch(from asker, fetch Fetch) {
	host := h.hostOf(fetch.Rank)
	if h.lost[host] {
		h.answer(from, Answer{Status: NotFound})
		return
	}
	fetch.Asker, fetch.Ticket, h.fetching[from] = from.host, from.ticket, host
	h.out.Send(host, &Down{Fetch: &fetch})
}

// noteFailure tells each kind of client in its own way.
func (h *Host) noteFailure(id job.RankID) {
	world := h.worlds[id.World]
	if world == nil {
		return
	}
	dead := strconv.Itoa(id.Rank)
	if earlier := world.keys[deadKey]; earlier != "" {
		dead = earlier + "," + dead
	}
	if len(dead) < MaxValue {
		world.set(deadKey, dead)
	}
	if mpi.TakesFailureEvents(world.World) {
		h.announce(&Event{Source: id, Code: EventFailed})
	}
	if h.out.PeerFailed != nil {
		h.out.PeerFailed()
	}
}
