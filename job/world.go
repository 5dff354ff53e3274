package job

import (
	"io/fs"
	"slices"

	"mpishim/internal/intset"
)

// A Host is one machine of the job. Ranks and messages name it by its index in the job's list.
type Host struct {
	// Name is spelt as the scheduler spells it, else as the user did.
	Name string
	// User is the login name for ssh, when one was given.
	User string
	// Port is ssh's, or 0 for its default.
	Port int
	// Local marks the launcher's own host.
	Local bool
}

// A Rank is one process and its place.
type Rank struct {
	Host    int // index among the job's hosts
	Program int // index in World.Programs
	// CPUs is empty for a rank that is not bound.
	CPUs   intset.Set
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
	Nodes intset.Set // the kernel's numbers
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
	RankMap
	// Universe is MPI_UNIVERSE_SIZE, or 0 to leave that unset.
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
	// Programs are as requested, with the rules' variables added to their Env.
	Programs []Program
	RankMap
	// FirstHost is a name by which all ranks can reach the host of rank 0. A spawned world has none.
	FirstHost string
	// Universe and Movable are the Placement's.
	Universe int
	Movable  bool
	// Files go into the job's scratch folder on each host before the ranks start.
	Files []File
	// Preput holds the keys that a spawn's parent gives its children.
	Preput []KeyValue
	// RunsOn says that a rank's failure does not end the others.
	RunsOn bool
	// OnDemandFrom, unless 0, is the number of new values from which a fence leaves them where they were put.
	OnDemandFrom int
}

// Rebound returns a copy of the world in which the ranks of one host, in their order, have other CPUs.
func (w *World) Rebound(host int, cpus []intset.Set) *World {
	moved := *w
	moved.RankMap = w.rebound(host, cpus)
	return &moved
}

// A File is a copy of one of the launcher's.
type File struct {
	// Name is relative, and never leads upwards.
	Name string
	Mode fs.FileMode
	Data []byte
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
	// AddsHosts lets those name hosts that the job does not have yet, which Hydra's dialects always may.
	AddsHosts bool
	// Options holds the keys for mapping, ranking and binding, as words of Open MPI's command line.
	Options []string
	// Prefix is where the children's MPI is installed.
	Prefix string
	// Preloaded has the program copied to the hosts, and Preload lists other files to copy.
	Preloaded bool
	Preload   []string
	// Warnings name the keys that we cannot honour.
	Warnings []string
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
	// Others counts the further ranks that this one stands for, in an Outcome.
	Others int
}
