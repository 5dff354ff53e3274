package pmi

import "mpishim/job"

// HostOutput is how a Host acts. None of these may call back into the Host.
type HostOutput struct {
	Send  func(*Up)
	Abort func(id job.RankID, code int, text string)
	// Print passes on a library's own message, and Warn one of ours about a rank.
	Print, Warn func(id job.RankID, text string)
	// Waiting is called the first time that a rank of a world waits for others here.
	Waiting func(world int)
	// Stored sees each value that a rank of this host puts.
	Stored func(id job.RankID, value string)
	// PeerFailed, unless nil, is called when the job goes on without some rank.
	PeerFailed func()
	// Reached, unless nil, is called the first time that a rank comes to a stage.
	Reached func(id job.RankID, stage job.Stage)
}

// A Host is one host's half: it holds what its ranks may ask for.
type Host struct {
	// Index is its place among the job's hosts.
	Index  int
	out    HostOutput
	worlds map[int]*World
	named  map[string]*World
	// ranks holds every rank placed here, by NodeRank.
	ranks []*Rank
	// rounds holds the unfinished rounds of each fence, oldest first.
	rounds    map[string][]*round
	tickets   uint64
	questions map[uint64]func(*Answer)
	events    []*Event
	// otherCards holds those of ranks of other jobs.
	otherCards map[string][]byte
}

// NewHost returns a Host that knows no world yet.
func NewHost(index int, out HostOutput) *Host {
	return &Host{
		Index: index, out: out, worlds: map[int]*World{}, named: map[string]*World{},
		rounds: map[string][]*round{}, questions: map[uint64]func(*Answer){}, otherCards: map[string][]byte{},
	}
}

// World returns the world with the given ID, or nil.
func (h *Host) World(id int) *World { return h.worlds[id] }

// Named returns the world with the given name, or nil.
func (h *Host) Named(name string) *World { return h.named[name] }

// Ranks lists the ranks of all worlds that were placed on this host, by NodeRank.
func (h *Host) Ranks() []*Rank { return h.ranks }

// Rank returns a rank of this host, or nil.
func (h *Host) Rank(id job.RankID) *Rank {
	world := h.worlds[id.World]
	if world == nil {
		return nil
	}
	if place, here := world.findLocal(id.Rank); here {
		return world.Local[place]
	}
	return nil
}

// Deliver takes one message from the Hub.
func (h *Host) Deliver(m *Down) {
	switch {
	case m.Release != nil:
		h.released(m.Release)
	case m.Answer != nil:
		if done := h.questions[m.Answer.Ticket]; done != nil {
			delete(h.questions, m.Answer.Ticket)
			done(m.Answer)
		}
	case m.Fetch != nil:
		h.serveFetch(m.Fetch)
	case m.Recall != nil:
		h.out.Send(&Up{Parcel: h.worlds[m.Recall.World].parcel()})
	case m.Parcel != nil:
		h.takeParcel(m.Parcel)
	case m.Event != nil:
		h.announce(m.Event)
	case m.Failed != nil:
		h.noteFailure(*m.Failed)
	}
}

// ask sends a question to the Hub and returns its ticket.
func (h *Host) ask(m *Up, done func(*Answer)) uint64 {
	h.tickets++
	m.Ticket = h.tickets
	h.questions[m.Ticket] = done
	h.out.Send(m)
	return m.Ticket
}

// CatchUp calls done once all that the launcher has sent so far is here. A rank may hear of a new
// world from its peers before its host does.
func (h *Host) CatchUp(done func()) { h.ask(&Up{}, func(*Answer) { done() }) }
