package job

import (
	"slices"
	"syscall"
)

// HandoverFile is where a foreign launcher finds Handover.File. The file is never on a disk, so a dry
// run writes nothing and a killed launcher leaves nothing.
const HandoverFile = "/dev/fd/3"

// A Handover is a plan in the words of another launcher: a scheduler's or a vendor's.
type Handover struct {
	Command
	// File is the content of a host file that the command names.
	File string
	// RankVariable names the variable in which that launcher tells each process its rank.
	RankVariable string
	// HostVariable, when set, names the one in which it tells the host, as the plan spells it.
	HostVariable string
	// Assignments are variables that the ranks need under this launcher.
	Assignments []Assignment
	// Unset lists variables that they must not get from it.
	Unset    Names
	Warnings []string

	// Bare says that the command starts the programs themselves, with no entry of ours before them.
	Bare bool
	// AllWords says that each entry gets the words of all programs, one after the other.
	AllWords bool
	// CountUnknown says that the launcher, and not the plan, decides how many ranks there are.
	CountUnknown bool
	// SignalsRanks says that whoever signals an entry signals its rank too.
	SignalsRanks bool
	// StepVariables, joined by dots, name the step that the ranks are in. SignalStep spells the command that
	// signals them, for a launcher that would answer a signal by killing them outright.
	StepVariables []string
	SignalStep    func(step string, signal syscall.Signal) Command
}

// A VendorStart says how a vendor's mpirun is to start its daemons. The zero value leaves that to it.
type VendorStart struct {
	// Local keeps them on this host.
	Local bool
	// Component is the launcher's name for its own support of the scheduler. Without one, Shell is its rsh.
	Component string
	Shell     []string
	// AsTasks says that Shell makes them tasks of the job. They must then stay in their task, and all be
	// started from this host.
	AsTasks bool
	// OnePerHost says that no host can have two.
	OnePerHost bool
	// Env is the launcher's environment.
	Env Env
}

// Shares lists the hosts in the order of ranks, with consecutive ranks of one host as one share.
func (m *RankMap) Shares() []Share {
	var shares []Share
	for host, count := range m.HostRuns() {
		shares = append(shares, Share{m.Host(host).Name, count})
	}
	return shares
}

// SharesOf is Shares for some of the ranks.
func (m *RankMap) SharesOf(ranks []Rank) []Share {
	names := make([]string, len(ranks))
	for i, rank := range ranks {
		names[i] = m.Host(rank.Host).Name
	}
	return SharesOf(names)
}

// Blocks cuts the ranks where their program changes.
func (m *RankMap) Blocks() [][]Rank {
	ranks := m.Ranks()
	blocks := make([][]Rank, len(m.ProgramOf))
	for i, run := range slices.Backward(m.ProgramOf) {
		ranks, blocks[i] = ranks[:run.First], ranks[run.First:]
	}
	return blocks
}

// InBlocks reports whether no host stands twice in runs.
func InBlocks(runs []Share) bool { return len(Allocation{Shares: runs}.Hosts()) == len(runs) }

// Round returns the first round of runs that go round their hosts in one order, always with the same
// count for a host; the very last may fall short. It returns nil for any other runs.
func Round(runs []Share) []Share {
	round := runs[:len(Allocation{Shares: runs}.Hosts())]
	for i, run := range runs {
		like := round[i%len(round)]
		if run.Host != like.Host || run.Slots > like.Slots || run.Slots < like.Slots && i < len(runs)-1 {
			return nil
		}
	}
	return round
}

// PerHost returns the -ppn that deals runs out, or 0 when none does.
func PerHost(runs []Share) int {
	for i, run := range runs {
		if run.Slots > runs[0].Slots || run.Slots < runs[0].Slots && i < len(runs)-1 {
			return 0
		}
	}
	if len(Round(runs)) == 0 {
		return 0
	}
	return runs[0].Slots
}

// SlotsByHost adds up each host's shares.
func SlotsByHost(shares []Share) map[string]int {
	slots := map[string]int{}
	for _, share := range shares {
		slots[share.Host] += share.Slots
	}
	return slots
}
