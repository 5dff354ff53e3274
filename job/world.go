package job

import "slices"

// A Host is one machine of the job. Ranks and messages name it by its index in the job's list.
type Host struct {
	// Name is spelt as the scheduler spells it, else as the user did.
	Name string
	// User is the login name for ssh, when one was given.
	User string
	// Local marks the launcher's own host.
	Local bool
}

// A Rank is one process and its place.
type Rank struct {
	Host    int // index in World.Hosts
	Program int // index in World.Programs
	// CPUs is empty for a rank that is not bound.
	CPUs   IntSet
	Memory MemoryPolicy
	// Env holds variables of this rank alone, such as its GPUs.
	Env Env
}

// Same compares two lists, at once if they are one slice, as the CPUs of many ranks and the variables
// of many programs are.
func Same[S ~[]E, E comparable](a, b S) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// A MemoryPolicy says which NUMA nodes a rank's memory comes from.
type MemoryPolicy struct {
	Mode  MemoryMode
	Nodes IntSet // the kernel's numbers
}

// A MemoryMode is a mode of set_mempolicy(2), with the kernel's number.
type MemoryMode int

// The modes.
const (
	MemoryDefault MemoryMode = iota
	MemoryPreferred
	MemoryBind
	MemoryInterleave
	MemoryLocal
)

// A Placement is where a world's ranks go.
type Placement struct {
	Ranks []Rank
	// Universe is MPI_UNIVERSE_SIZE.
	Universe int
	// Movable says that the user chose no binding, so a host may shift its ranks off busy cores.
	Movable  bool
	Warnings []string
}

// A World is one MPI_COMM_WORLD: the job's first, or one that a spawn added.
type World struct {
	// ID is 0 for the first world and rises by one with each spawn.
	ID int
	// Name is the PMI key space and the PMIx namespace.
	Name    string
	Dialect Dialect
	Flavor  Flavor
	// Hosts lists every host that the job may use, with or without ranks. All worlds share the list.
	Hosts []Host
	// Programs are as requested, with the rules' variables added to their Env.
	Programs []Program
	Placement
	// Preput holds the keys that a spawn's parent gives its children.
	Preput []KeyValue
	// RunsOn says that a rank's failure does not end the others.
	RunsOn bool
	// Seating stands in for Hosts and Ranks in a folded world, which is what agents have. The methods
	// below serve either form.
	Seating *Seating
}

// Folded returns the world without its lists of every host and rank.
func (w *World) Folded() *World {
	folded := *w
	if folded.Hosts, folded.Ranks, folded.Warnings = nil, nil, nil; w.Seating == nil {
		folded.Seating = newSeating(w.Ranks, w.Hosts)
	}
	return &folded
}

// Size returns the number of ranks.
func (w *World) Size() int {
	if w.Seating != nil {
		return w.Seating.Size()
	}
	return len(w.Ranks)
}

// Rank returns the rank with a number.
func (w *World) Rank(number int) Rank {
	s := w.Seating
	if s == nil {
		return w.Ranks[number]
	}
	host := s.HostIndex(number)
	binding := s.Bindings(host)[s.Before(number, host)]
	return Rank{Host: host, Program: s.Program(number), CPUs: binding.CPUs, Memory: binding.Memory, Env: binding.Env}
}

// Rebound returns a copy of the world in which the ranks of one host, in their order, have other CPUs.
func (w *World) Rebound(host int, cpus []IntSet) *World {
	moved := *w
	if w.Seating != nil {
		moved.Seating = w.Seating.rebound(host, cpus)
	}
	if moved.Ranks = slices.Clone(w.Ranks); len(w.Ranks) > 0 {
		for place, rank := range w.RanksOn(host) {
			moved.Ranks[rank].CPUs = cpus[place]
		}
	}
	return &moved
}

// HostOf returns the host of a rank.
func (w *World) HostOf(rank int) Host {
	if s := w.Seating; s != nil {
		return s.Host(s.HostIndex(rank))
	}
	return w.Hosts[w.Ranks[rank].Host]
}

// RanksOn lists the ranks of one host, in order.
func (w *World) RanksOn(host int) IntSet {
	if w.Seating != nil {
		return w.Seating.RanksOn(host)
	}
	var ranks IntSet
	for number, rank := range w.Ranks {
		if rank.Host == host {
			ranks = append(ranks, number)
		}
	}
	return ranks
}

// A RankID names a process among all worlds of a job.
type RankID struct{ World, Rank int }

// A KeyValue is one entry of a key space or of an MPI_Info.
type KeyValue struct{ Key, Value string }

// A Spawn is a rank's request for a new world.
type Spawn struct {
	Parent   RankID
	Programs []SpawnProgram
	Preput   []KeyValue
}

// A SpawnProgram is one program of a Spawn.
type SpawnProgram struct {
	Argv  []string
	Count int
	// Env is added to the environment of the parent's program.
	Env Env
	// Dir, when empty, is the parent's, and when relative, below it.
	Dir  string
	Path []string
	// Hosts is the info key "host" and HostFile the key "hostfile", as the program wrote them.
	Hosts, HostFile string
}

// A Stage is how far a rank has come, as its PMI requests show.
type Stage int

// The stages, in order.
const (
	StageStarted Stage = iota // has not spoken PMI
	StageInit                 // has connected
	StageWired                // has passed a fence
	StageFinalized
)

// Progress is where one rank stands.
type Progress struct {
	ID    RankID
	Stage Stage
	// Fences counts the fences that the rank has entered, and Waiting says that it is inside one.
	Fences  int
	Waiting bool
}
