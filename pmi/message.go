package pmi

import "mpishim/job"

// AllHosts addresses a Down to every host that has been reached.
const AllHosts = -1

// An Up is a message from a Host to the Hub. At most one of its pointers is set; with none, it only
// asks for an empty Answer. Nobody changes a message once it is sent.
type Up struct {
	// Ticket numbers a question among those of its host. The Answer repeats it.
	Ticket uint64

	Arrival *Arrival
	// Left is a rank that finalized and exited: the first of its world on this host.
	Left *job.RankID
	// Excused is a rank that has failed in a world that runs on.
	Excused   *job.RankID
	Publish   *Naming
	Lookup    *Lookup
	Unpublish *Naming
	Spawn     *job.Spawn
	Fetch     *Fetch
	Fetched   *Fetched
	Want      *Want
	Parcel    *Parcel
	Event     *Event
	// GiveUp ends the wait of the Lookup that had this Ticket.
	GiveUp bool
}

// A Down is a message from the Hub to a Host. One of its fields is set.
type Down struct {
	Release *Release
	Answer  *Answer
	Fetch   *Fetch
	Event   *Event
	Recall  *Recall
	Parcel  *Parcel
	// Failed is a rank that the job goes on without.
	Failed *job.RankID
}

// An Arrival says that all of a fence's members on one host have entered it.
type Arrival struct {
	Fence   string
	Members Members
	// Hosts counts the hosts that have members.
	Hosts       int
	WantContext bool
	News        News
	// Held, unless nil, stands for News that stay on the host.
	Held *Held
}

// News is what a fence spreads.
type News struct {
	// Keys belong to the one world that the fence is over.
	Keys  []job.KeyValue
	Cards []Card
}

// A Card is what a PMIx rank has committed for readers on other hosts.
type Card struct {
	Rank job.RankID
	Data []byte
	// Withheld says that the data has changed and must be fetched by those who want it.
	Withheld bool
}

// A Release ends a fence.
type Release struct {
	Fence   string
	News    News
	Context uint64
	// Held says that some hosts have kept their News, and Replaced which of their keys are not new.
	Held     bool
	Replaced []Claim
	// Missing is a member that has exited, so that the fence has failed.
	Missing *job.RankID
	// Overfull, unless 0, is the limit that the news has passed, so that the fence has failed.
	Overfull int64
}

// A Name is an entry of the name service.
type Name struct {
	Key, Value string
	// Typed says that Value is in PMIx's encoding, not plain text.
	Typed bool
	// Once removes the entry when it is first looked up.
	Once  bool
	Owner job.RankID
}

// A Naming lists names to publish or to withdraw. Withdrawing none withdraws all of Owner's.
type Naming struct {
	Owner job.RankID
	Names []Name
}

// A Lookup asks for names.
type Lookup struct {
	Keys []string
	// Wait holds the answer until all are there, or until the job ends that has the world While.
	Wait  bool
	While string
}

// A Fetch asks a rank's host for its Card or, when Key is set, for a key of its world.
type Fetch struct {
	Rank job.RankID
	Key  string
	// Wait holds the answer until the rank commits.
	Wait bool
	// Asker and Ticket say where the answer goes.
	Asker  int
	Ticket uint64
}

// Fetched is a host's answer to a Fetch, on its way to the Asker.
type Fetched struct {
	Asker  int
	Answer Answer
}

// An Answer ends a question.
type Answer struct {
	Ticket uint64
	Status Status
	// Text is a key's value, the name of a spawned world, why the spawn failed, or a warning about a name.
	Text  string
	Data  []byte
	Names []Name
}

// A Status says how a question went.
type Status int

// The statuses.
const (
	OK Status = iota
	NotFound
	Duplicate
	TimedOut
	Failed
	// Full says that the name service has reached its limit.
	Full
)

// An Event is one rank's notice to others, or ours of its failure, which has no Data.
type Event struct {
	Source job.RankID
	Code   int32
	// Audience is empty for every rank of the job.
	Audience Members
	Data     []byte
}
