package job

import (
	"slices"
	"syscall"
	"time"

	"mpishim/internal/intset"
)

// A Dialect is one vendor's command line, with its defaults.
type Dialect string

// The dialects, as the setting "dialect" spells them.
const (
	DialectOpenMPI4 Dialect = "openmpi4"
	DialectOpenMPI5 Dialect = "openmpi5"
	DialectHydra    Dialect = "hydra"
	DialectIntel    Dialect = "intel"
	DialectPALS     Dialect = "pals"
)

// Dialects lists their names.
func Dialects() []string {
	return []string{string(DialectOpenMPI4), string(DialectOpenMPI5), string(DialectHydra), string(DialectIntel), string(DialectPALS)}
}

// IsOpenMPI reports whether d is either of Open MPI's dialects.
func (d Dialect) IsOpenMPI() bool { return d == DialectOpenMPI4 || d == DialectOpenMPI5 }

// An Action is what a command line asks for.
type Action int

// The actions.
const (
	ActionLaunch Action = iota
	ActionDryRun
	ActionDryRunJSON
	ActionHelp
	ActionVersion
)

// IsDryRun reports whether the plan is only to be shown.
func (a Action) IsDryRun() bool { return a == ActionDryRun || a == ActionDryRunJSON }

// A Request is a command line, with its files and flag-like variables, in no vendor's spelling.
type Request struct {
	Dialect  Dialect
	Action   Action
	Programs []Program
	// Settings holds the values of --shim-NAME, by NAME.
	Settings map[string]string
	Layout   Layout
	Reach    Reach
	Output   Output
	Stdin    RankChoice
	Timeout  time.Duration
	// Names says which other jobs see the names that this one publishes.
	Names NameScope
	// StackTraces asks for every rank's stack when the time runs out.
	StackTraces bool
	Tools       []Tool
	// StopOnExec leaves each rank stopped before its first instruction, for a debugger to attach to.
	StopOnExec bool
	// PlainRanksRunOn keeps the job going when a rank that never used PMI exits with an error.
	PlainRanksRunOn bool
	// AllRanksRunOn keeps it going when any rank fails, short of an abort.
	AllRanksRunOn bool
	// FaultTolerant also keeps it going without a host, and lets it succeed if the survivors do.
	FaultTolerant bool
	// ReportBindings prints each rank's binding as it starts, and DisplayMap the map before the launch.
	ReportBindings, DisplayMap bool
	// PrintRankMap prints "(host:0,1)" for each host before the launch.
	PrintRankMap bool
	// PrintExitCodes prints every rank's exit status at the end.
	PrintExitCodes bool
	// PIDFile gets the launcher's process id, and ProcessTable each rank's. "-" is stdout, and "+" stderr.
	PIDFile, ProcessTable string
	// StateAtTimeout prints how each rank stood when the time ran out.
	StateAtTimeout bool
	// Forward lists the signals to pass on to the ranks, beside those that always are.
	Forward []syscall.Signal
	// Preload names the files to copy into the job's scratch folder on every host.
	Preload []string
	// OnlyNative, unless empty, is an option that only our own agents or the vendor's launcher can carry out.
	OnlyNative string
	// ChosenInVain lists a mapping or binding that the dialect passes over. No rule's default takes its place.
	ChosenInVain []EffectKind
	// Warnings are shown once, before the launch.
	Warnings []string
}

// A NameScope is where a job's published names go. The zero value is the user's usual folder.
type NameScope struct {
	// Server is the HOST[:PORT] of a hydra_nameserver.
	Server string
	// Folder replaces the usual one, and Private keeps the names within the job.
	Folder  string
	Private bool
}

// RunsOnAfter reports whether the other ranks go on after one's failure. inMPI says that it was inside MPI, or may have been.
func (r Request) RunsOnAfter(failure Failure, inMPI bool) bool {
	return failure.Kind != FailedStart && (r.AllRanksRunOn || r.PlainRanksRunOn && failure.Kind == FailedExit && !inMPI)
}

// NamesHosts reports whether the user chose the hosts.
func (r Request) NamesHosts() bool {
	named := func(list HostList) bool { return len(list.Entries) > 0 && list.Kind != HostsDefault }
	return named(r.Layout.Hosts) || len(r.Layout.RankFile) > 0 || slices.ContainsFunc(r.Programs, func(p Program) bool { return named(p.Hosts) })
}

// A Program is one part of a command line between colons.
type Program struct {
	Argv []string
	// Count is the number of ranks; 0 leaves it to the layout.
	Count int
	// Hosts, when it has entries, replaces Layout.Hosts for this program.
	Hosts HostList
	// Dir is the absolute working directory.
	Dir string
	// OtherDir says where the ranks run on a host that lacks Dir.
	OtherDir OtherDir
	// InScratch runs the ranks in the job's scratch folder, and Preloaded runs the program's copy there.
	InScratch, Preloaded bool
	// IndexedName ends each rank's argv[0] with its number.
	IndexedName bool
	// Path lists folders to search for the program before the rank's PATH.
	Path []string
	// Env holds the variables that the command line sets for this program, job-wide ones and MCA
	// values included. They beat every other source.
	Env Env
	// PerRank lists those of them that a rule has given a placeholder for the rank's place.
	PerRank Names
	// Unset lists variables that the ranks must not inherit.
	Unset Names
	// LoginEnv gives ranks on other hosts their login's environment in place of the launcher's.
	LoginEnv bool
	// PMIPort has ranks reach PMI by a loopback port, and PMISocket by an inherited descriptor. With
	// neither, the survey chooses.
	PMIPort, PMISocket bool
}

// An OtherDir stands in for a working directory that is missing.
type OtherDir int

// The choices.
const (
	NoOtherDir OtherDir = iota // the job is refused
	HomeDir
	AgentsDir // where the host's agent was started
)

// Reach is what the vendors' own options say about finding and reaching hosts.
type Reach struct {
	Scheduler string // as the setting "scheduler" spells it
	Bootstrap string // as the setting "bootstrap" spells it
	// Exec replaces the bootstrap's program, and Args adds to its options.
	Exec []string
	Args []string
	// Network holds options about the fabric, for a scheduler's launcher that has them.
	Network []string
	// Wrap goes before the agent's command on other hosts.
	Wrap []string
	// Interface or Address says how agents call the launcher back.
	Interface string
	Address   string
	// Ports, unless empty, are those that a firewall leaves open for the agents' calls.
	Ports intset.Set
}

// A RankChoice picks ranks of the first world. The zero value picks none.
type RankChoice struct {
	All   bool
	Ranks intset.Set
}

// Has reports whether rank is picked.
func (c RankChoice) Has(rank int) bool { return c.All || c.Ranks.Has(rank) }
