package pmi

import "mpishim/job"

// A commit is all that a PMIx rank has put, in its own encoding: near for readers on its host, and
// far for the others.
type commit struct {
	near, far []byte
	// spread says that all hosts of its world have heard of it.
	spread bool
}

// Commit replaces what the rank offers to readers on this host and on others. It keeps the slices.
func (r *Rank) Commit(near, far []byte) {
	r.commit = &commit{near: near, far: far}
	r.wakeReaders()
}

// nearCard returns what the rank offers to readers on this host, and whether it has committed.
func (r *Rank) nearCard() ([]byte, bool) {
	if r.commit == nil {
		return nil, false
	}
	return r.commit.near, true
}

func (r *Rank) wakeReaders() {
	readers := r.readers
	r.readers = nil
	for _, read := range readers {
		read()
	}
}

// afterCommit calls read when there is no more reason to wait for the rank's first commit.
func (r *Rank) afterCommit(wait bool, read func()) {
	if wait && r.commit == nil && !r.exited {
		r.readers = append(r.readers, read)
		return
	}
	read()
}

// A CardRequest asks for what a rank, which must exist, has committed.
type CardRequest struct {
	Rank job.RankID
	// Wait holds the answer until the rank commits or exits.
	Wait bool
	// Refresh passes over the copy that this host may hold.
	Refresh bool
}

// Card finds what a rank offers to readers on this host.
func (h *Host) Card(request CardRequest, done func(data []byte, found bool)) {
	if rank := h.Rank(request.Rank); rank != nil {
		rank.afterCommit(request.Wait, func() { done(rank.nearCard()) })
		return
	}
	world := h.worlds[request.Rank.World]
	cards := world.cards
	if data, held := cards[request.Rank.Rank]; held && !request.Refresh {
		done(data, true)
		return
	}
	if host := world.HostIndex(request.Rank.Rank); world.held.own != nil && !world.held.seen[host] && !request.Refresh {
		world.want(Want{Host: host}, func() { h.Card(request, done) }, func() { world.held.seen[host] = true })
		return
	}
	h.ask(&Up{Fetch: &Fetch{Rank: request.Rank, Wait: request.Wait}}, func(a *Answer) {
		if a.Status == OK {
			cards[request.Rank.Rank] = a.Data
		}
		done(a.Data, a.Status == OK)
	})
}

func (h *Host) serveFetch(fetch *Fetch) {
	reply := func(answer Answer, found bool) {
		if answer.Ticket = fetch.Ticket; !found {
			answer.Status = NotFound
		}
		h.out.Send(&Up{Fetched: &Fetched{Asker: fetch.Asker, Answer: answer}})
	}
	switch rank := h.Rank(fetch.Rank); {
	case rank == nil:
		reply(Answer{}, false)
	case fetch.Key != "":
		rank.World.find(fetch.Key, func(value string, found bool) { reply(Answer{Text: value}, found) })
	default:
		rank.afterCommit(fetch.Wait, func() {
			if rank.commit == nil {
				reply(Answer{}, false)
				return
			}
			reply(Answer{Data: rank.commit.far}, true)
		})
	}
}
