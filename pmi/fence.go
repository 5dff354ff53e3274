package pmi

import (
	"errors"
	"fmt"
	"slices"

	"mpishim/job"
)

// A Fence is a barrier, which also spreads what its members have put. Ranks meet in it when they give
// the same Tag and Members.
type Fence struct {
	Tag     string
	Members Members
	// Collect brings the members' cards to all their hosts, to spare fetching them one by one.
	Collect bool
	// WantContext asks for a number that is the same for all members and new in the job.
	WantContext bool
}

// ErrOutsider is the failure of a fence that a rank entered without being a member.
var ErrOutsider = errors.New("this rank entered a barrier that it is no member of")

// A round is one use of a fence on this host.
type round struct {
	Fence
	id      string
	local   []*Rank
	hosts   int
	entered map[*Rank]func(context uint64, err error)
	// held lists the keys that it leaves on this host.
	held []job.KeyValue
}

func (r *round) full() bool { return len(r.entered) == len(r.local) }

// Enter calls done when all members have entered the fence, or one of them never can.
func (r *Rank) Enter(fence Fence, done func(context uint64, err error)) {
	if !fence.Members.Has(r.ID) {
		done(0, ErrOutsider)
		return
	}
	if r.inside == maxInside {
		done(0, fmt.Errorf("this rank has entered more than the limit of %d barriers at once", maxInside))
		return
	}
	r.fences++
	r.inside++
	r.noteWaiting()
	current, isNew := r.host.roundFor(r, fence)
	current.entered[r] = done
	current.Collect = current.Collect || fence.Collect
	current.WantContext = current.WantContext || fence.WantContext
	if current.full() {
		r.host.arrive(current)
	} else if isNew {
		r.host.failIfDeserted(current)
	}
}

// roundFor returns the oldest round of the fence that lacks the rank, which may be a new one.
func (h *Host) roundFor(rank *Rank, fence Fence) (_ *round, isNew bool) {
	id := fence.Members.String() + fence.Tag
	for _, open := range h.rounds[id] {
		if open.entered[rank] == nil {
			return open, false
		}
	}
	opened := &round{Fence: fence, id: id, entered: map[*Rank]func(uint64, error){}}
	opened.local, opened.hosts = h.locate(fence.Members)
	h.rounds[id] = append(h.rounds[id], opened)
	for _, member := range opened.local {
		if member.excused && member != rank {
			opened.enterFor(member)
		}
	}
	return opened, true
}

// excuse lets every fence go on without a rank that has failed.
func (h *Host) excuse(rank *Rank) {
	rank.excused = true
	for _, rounds := range h.rounds {
		for _, r := range slices.Clone(rounds) {
			if r.entered[rank] != nil || !r.Members.Has(rank.ID) {
				continue
			}
			if r.enterFor(rank); r.full() {
				h.arrive(r)
			}
		}
	}
	h.out.Send(&Up{Excused: &rank.ID})
}

func (r *round) enterFor(absent *Rank) {
	absent.inside++
	r.entered[absent] = func(uint64, error) {}
}

func (h *Host) arrive(r *round) {
	if r.hosts == 1 && !r.WantContext {
		h.finish(r, &Release{})
		return
	}
	arrival := &Arrival{Fence: r.id, Members: r.Members, Hosts: r.hosts, WantContext: r.WantContext}
	news, reachesAll := h.news(r)
	if reachesAll && r.hosts > 1 && h.worlds[r.Members[0].World].holdsBack(len(news.Keys)+len(news.Cards)) {
		arrival.Held, r.held = describeHeld(news), news.Keys
	} else {
		arrival.News = news
	}
	h.out.Send(&Up{Arrival: arrival})
}

// news returns what the other hosts of a round have yet to see. It stays new until a fence has taken
// it to all the hosts of its world.
func (h *Host) news(r *round) (news News, reachesAll bool) {
	world, oneWorld := h.worlds[r.Members[0].World], len(r.Members) == 1
	reachesAll = oneWorld && r.hosts == len(world.UsedHosts)
	if oneWorld {
		news.Keys = slices.Clip(world.fresh)
	}
	if reachesAll {
		world.spread()
	}
	for _, rank := range r.local {
		if c := rank.commit; c != nil && (!c.spread || !oneWorld) {
			card := Card{Rank: rank.ID, Withheld: !r.Collect}
			if r.Collect {
				card.Data = c.far
			}
			news.Cards = append(news.Cards, card)
			c.spread = c.spread || reachesAll
		}
	}
	return news, reachesAll
}

func (h *Host) released(release *Release) {
	rounds := h.rounds[release.Fence]
	if len(rounds) == 0 || !rounds[0].full() {
		return
	}
	world := h.worlds[rounds[0].Members[0].World]
	if release.Held {
		world.hold(rounds[0].held, release.Replaced)
	}
	world.store(release.News.Keys)
	for _, card := range release.News.Cards {
		if cards := h.worlds[card.Rank.World].cards; card.Withheld {
			delete(cards, card.Rank.Rank)
		} else {
			cards[card.Rank.Rank] = card.Data
		}
	}
	h.finish(rounds[0], release)
}

func (h *Host) finish(r *round, release *Release) {
	dropRound(h.rounds, r.id, r)
	var err error
	if id := release.Missing; id != nil {
		err = fmt.Errorf("this rank waits for rank %d of %s, which has called MPI_Finalize and exited; "+
			"every rank must run the same MPI programs in the same order", id.Rank, worldTitle(id.World))
	}
	if release.Overfull > 0 {
		err = fmt.Errorf("the ranks have put more than the limit of %d MiB for one barrier", release.Overfull>>20)
	}
	for _, rank := range r.local {
		if done := r.entered[rank]; done != nil {
			rank.inside--
			if err == nil && rank.stage == job.StageInit {
				rank.reach(job.StageWired)
			}
			done(release.Context, err)
		}
	}
}

func worldTitle(world int) string {
	if world == 0 {
		return "the job"
	}
	return fmt.Sprintf("spawned world %d", world)
}

func (h *Host) failDeserted() {
	for _, rounds := range h.rounds {
		for _, r := range slices.Clone(rounds) {
			h.failIfDeserted(r)
		}
	}
}

func (h *Host) failIfDeserted(r *round) {
	for _, rank := range r.local {
		if rank.exited && rank.stage == job.StageFinalized && r.entered[rank] == nil {
			h.finish(r, &Release{Missing: &rank.ID})
			return
		}
	}
}
