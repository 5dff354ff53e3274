package pmi

import (
	"slices"

	"mpishim/job"
)

// keptEvents is how many events a host remembers for ranks that start to listen late.
const keptEvents = 256

// A Listener receives events for one connection of a rank.
type Listener struct {
	rank    *Rank
	receive func(*Event)
	all     bool
	codes   map[int32]bool
}

// Listen returns a Listener that wants no event yet.
func (r *Rank) Listen(receive func(*Event)) *Listener {
	l := &Listener{rank: r, receive: receive, codes: map[int32]bool{}}
	r.listeners = append(r.listeners, l)
	return l
}

// Want adds event codes, or with none given all of them, and passes on the recent events that they match.
func (l *Listener) Want(codes []int32) {
	missed := slices.DeleteFunc(slices.Clone(l.rank.host.events), l.wants)
	l.all = l.all || len(codes) == 0
	for _, code := range codes {
		l.codes[code] = true
	}
	for _, event := range missed {
		if l.wants(event) {
			l.receive(event)
		}
	}
}

// Stop ends the listening.
func (l *Listener) Stop() {
	l.rank.listeners = slices.DeleteFunc(slices.Clone(l.rank.listeners), func(other *Listener) bool { return other == l })
}

func (l *Listener) wants(event *Event) bool {
	id := l.rank.ID
	return (l.all || l.codes[event.Code]) && id != event.Source && (len(event.Audience) == 0 || event.Audience.Has(id))
}

// Notify sends an event to the other ranks of an audience; an empty one is the whole job.
func (r *Rank) Notify(code int32, audience Members, data []byte) {
	r.host.out.Send(&Up{Event: &Event{Source: r.ID, Code: code, Audience: audience, Data: data}})
}

// Residents returns the set of the ranks of all worlds on this host.
func (h *Host) Residents() Members {
	ids := make([]job.RankID, len(h.ranks))
	for i, rank := range h.ranks {
		ids[i] = rank.ID
	}
	members, _ := h.Members(ids)
	return members
}

func (h *Host) announce(event *Event) {
	if h.worlds[event.Source.World] == nil {
		return
	}
	h.events = append(h.events[max(0, len(h.events)+1-keptEvents):], event)
	for _, rank := range h.ranks {
		for _, l := range rank.listeners {
			if l.wants(event) {
				l.receive(event)
			}
		}
	}
}
