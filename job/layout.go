package job

import (
	"maps"
	"slices"

	"mpishim/internal/intset"
)

// MaxRanks is the most ranks that one world may have.
const MaxRanks = 1 << 22

// MaxRanksOnHost is the most that one host may have: PMIx numbers them in 16 bits.
const MaxRanksOnHost = 1<<16 - 1

// A Layout is what a command line says about where ranks go. The zero value asks for the dialect's defaults.
type Layout struct {
	// Hosts serves every program that names no hosts of its own.
	Hosts HostList
	// PerHost is -ppn: consecutive ranks on a host, wrapping round. It may be Cores or Threads.
	PerHost int
	// DefaultSlots is what a host file's line without a count offers under Open MPI: a number, or one for each
	// DefaultSlotsOf. With neither it is the cores.
	DefaultSlots   int
	DefaultSlotsOf Level
	// NoLocal keeps ranks off the launcher's host.
	NoLocal bool
	// HostOrder sorts the hosts by their slots: 1 rising, -1 falling.
	HostOrder int
	// RankMap gives the index of each rank's host, and repeats.
	RankMap []int
	// RankFile is a rank file, in the order of ranks.
	RankFile []RankLine
	// Oversubscribe allows more ranks than slots; NoOversubscribe forbids it where it is the default.
	Oversubscribe, NoOversubscribe bool
	// Universe is MPI_UNIVERSE_SIZE, UniverseOfSlots or NoUniverse; 0 leaves it to the dialect.
	Universe int
	// GPUsPerRank is Hydra's -gpus-per-proc.
	GPUsPerRank int

	// A command line's binding flags fill one of these three.
	Policy Policy
	Hydra  HydraBinding
	Pin    Pinning
	// OtherPins holds, by program, the pinnings that differ from the first program's. A host follows its first rank's.
	OtherPins map[int]Pinning
	Memory    MemoryChoice
}

// AnyPin reports whether some program's pinning passes a test.
func (l Layout) AnyPin(test func(Pinning) bool) bool {
	return test(l.Pin) || slices.ContainsFunc(slices.Collect(maps.Values(l.OtherPins)), test)
}

// PinChosen reports whether the user set any of Intel MPI's pinning.
func (l Layout) PinChosen() bool { return l.AnyPin(func(pin Pinning) bool { return pin.Chosen }) }

// Counts that only a host's survey can turn into a number.
const (
	Cores   = -1
	Threads = -2
)

// The values of Layout.Universe that are no number.
const (
	UniverseOfSlots = -1
	NoUniverse      = -2
)

// A HostList is a host file or a list on the command line.
type HostList struct {
	Entries []HostEntry
	// Source names the file or the option, for messages.
	Source string
	Kind   HostListKind
}

// A HostListKind tells how a list was given, which decides what a host without a count offers.
type HostListKind int

// The kinds.
const (
	HostsListed      HostListKind = iota // on the command line
	HostsFile                            // a host file
	HostsMachineFile                     // Intel's -machinefile, whose counts beat -ppn
	HostsDefault                         // a host file named by a variable, which an allocation overrides
)

// A HostEntry is one mention of a host.
type HostEntry struct {
	// Name may be "+nK", the K-th host of the allocation.
	Name, User string
	// Slots counts only when Counted. It may be Cores.
	Slots   int
	Counted bool
	// Firm marks a count written as "slots=N", which holds in every dialect.
	Firm bool
	// Port is ssh's, or 0.
	Port int32
	// MaxSlots, unless 0, bounds oversubscription.
	MaxSlots int
	// Binding is Hydra's "binding=" for this host, or nil.
	Binding *HydraBinding
}

// A RankLine is one line of a rank file.
type RankLine struct {
	// Host is a name or "+nK".
	Host  string
	Cores []CoreRange
	// Where is the file and line, for messages.
	Where string
}

// A CoreRange picks cores by logical number.
type CoreRange struct {
	// Packages, unless empty, makes Cores count within each of these packages.
	Packages intset.Set
	// Cores is empty for all of them.
	Cores intset.Set
}

// A Level is a kind of object in a host's tree.
type Level string

// The levels, in Open MPI's spelling.
const (
	LevelThread  Level = "hwthread"
	LevelCore    Level = "core"
	LevelL1      Level = "l1cache"
	LevelL2      Level = "l2cache"
	LevelL3      Level = "l3cache"
	LevelNUMA    Level = "numa"
	LevelPackage Level = "package"
	LevelHost    Level = "node"
)

// Words that stand where a Level may, in the fields that say so.
const (
	BySlot     Level = "slot"
	BySequence Level = "seq"
	ByFill     Level = "fill"
	BySpan     Level = "span"
	Unbound    Level = "none"
)

// A Policy is Open MPI's mapping, ranking and binding. An empty field takes the dialect's default.
type Policy struct {
	MapBy Level // or BySlot, BySequence
	// PerObject, unless 0, is the N of ppr:N:MapBy.
	PerObject int
	// HostLimit, unless 0, is -npernode beside a mapping of another kind.
	HostLimit int
	// NearDevice, unless empty, fills a host's NUMA nodes in the order of their distance from this network
	// adapter, or with "auto" from the only one. MapBy is then BySlot.
	NearDevice string
	// Span deals ranks over the objects of all hosts as if they were one host's.
	Span bool
	// CPUsPerRank is PE=n.
	CPUsPerRank int
	// CountThreads makes a hardware thread, not a core, the unit of slots, PE and CPUSet.
	CountThreads bool
	// CPUSet keeps ranks on these logical cores; Ordered gives them one each, in turn.
	CPUSet  []int
	Ordered bool

	RankBy Level // or BySlot, ByFill, BySpan
	// RankSpan and RankFill are Open MPI 4's modifiers of RankBy.
	RankSpan, RankFill bool

	BindTo Level // or Unbound
	// Overload lets more ranks share an object than it has cores.
	Overload bool
	// IfSupported leaves ranks unbound where they cannot be bound.
	IfSupported bool
}

// A HydraBinding is Hydra's -bind-to and -map-by.
type HydraBinding struct {
	// To is a level or Unbound, and a rank gets ToCount such objects.
	To      Level
	ToCount int
	// By is the level that consecutive ranks step over, ByCount objects at a time.
	By      Level
	ByCount int
	// RoundRobin binds rank i of a host to its i-th CPU by kernel number, or its i-th ToCount CPUs.
	RoundRobin bool
	// User lists the kernel's CPU numbers for each rank of a host.
	User []intset.Set
	// NearGPU binds to the CPUs nearest to each GPU in turn.
	NearGPU bool
}

// IsSet reports whether the user chose a binding, even "none".
func (b HydraBinding) IsSet() bool { return b.To != "" || b.RoundRobin || b.User != nil || b.NearGPU }

// A Pinning is Intel MPI's I_MPI_PIN family.
type Pinning struct {
	// Chosen says that the user set any of it.
	Chosen bool
	Off    bool
	// A domain is a Level, or Size hardware threads, or one of Masks; with none, ranks share the host evenly.
	Domain Level
	Size   int
	Masks  []intset.Set
	// Order is bunch, compact, scatter or spread.
	Order string
	// List, unless empty, holds the only CPUs to use, and Exclude those to leave out, by the kernel's numbers.
	List, Exclude intset.Set
	// AnyCPU lets ranks leave the CPUs that the launcher or agent is bound to, as far as the cgroup allows.
	AnyCPU bool
	// OneCPUEach is a processor list with no domain beside it.
	OneCPUEach bool
	// Cell is LevelCore to keep ranks off a core's second thread, or LevelThread.
	Cell Level
}

// A MemoryChoice is Hydra's -membind.
type MemoryChoice struct {
	Mode MemoryMode
	// Nodes is empty for the nodes of the rank's own CPUs.
	Nodes intset.Set
}
