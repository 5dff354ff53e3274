package job

import (
	"mpishim/internal/intset"
)

// A Scheduler names a resource manager, as the setting "scheduler" and the JSON plan spell it.
type Scheduler string

// SchedulerNone stands outside any job.
const SchedulerNone Scheduler = "none"

// An Allocation is what the scheduler gave the job.
type Allocation struct {
	Scheduler Scheduler
	JobID     string
	// Shares lists the hosts in the scheduler's order and spelling. A host may stand more than once.
	Shares []Share
	// Ranks is the rank count of a command line that gives none; 0 means one for each slot.
	Ranks int
	// CPUsPerRank is what the user asked of the scheduler for each rank, or 0.
	CPUsPerRank int
	// ThreadsUnasked says that OMP_NUM_THREADS may be the scheduler's doing and not the user's.
	ThreadsUnasked bool
	// Unnamed says that the scheduler tells no host names, so that those in Shares are made up.
	Unnamed bool
	// Ordered says that the scheduler's launcher numbers hosts in the order of Shares, however they are named to it.
	Ordered bool
	// Managed says that Open MPI's own launcher asks this scheduler for the hosts, and needs no host file.
	Managed bool
	// RankCPUs, unless nil, holds the kernel's numbers of the CPUs that each of a host's ranks was given.
	RankCPUs map[string][]intset.Set
	// HostNumbers, unless nil, holds the numbers by which the scheduler's commands know the hosts.
	HostNumbers map[string]int
	// OwnName, unless empty, is the scheduler's name for the launcher's host.
	OwnName string
	// OnlyTasks says that no agent can get onto the hosts, so that the scheduler must start the ranks.
	OnlyTasks bool
	// InStep says that the launcher is the only task of a step, and that Shares describes that step.
	InStep bool
	// Task is set when the scheduler started this process as one of several, each with the same
	// command line. Shares and Ranks then describe those tasks.
	Task *Task
	// Warnings are shown once, before the launch.
	Warnings []string
}

// Hosts lists each host of the allocation once, in order.
func (a Allocation) Hosts() []string {
	var hosts []string
	seen := map[string]bool{}
	for _, share := range a.Shares {
		if !seen[share.Host] {
			seen[share.Host] = true
			hosts = append(hosts, share.Host)
		}
	}
	return hosts
}

// A Task is this process's place among those that one command of the scheduler started.
type Task struct {
	// Starter names that command.
	Starter string
	// Size and LocalSize are 0 where the scheduler does not tell them.
	Rank, Size           int
	LocalRank, LocalSize int
}

// A Share is a run of slots on one host.
type Share struct {
	Host  string
	Slots int
}

// A Bootstrap is a way to start agents on other hosts. With neither Shell nor Commands, every
// host's agent runs inside the launcher.
type Bootstrap struct {
	Name string // local, ssh, or one of a scheduler's words

	// Shell is a command like ssh, with its options: it takes a host, then a line for that host's
	// login shell. Its streams become the link, and agents use it to start their own children.
	Shell []string
	// Wrap goes before the agent's command on the remote host, to make it part of the job.
	Wrap []string
	// NotYet lists what Shell says of a host that is still starting. Such a host is tried again.
	NotYet []string

	// Commands spells the scheduler's commands that start an agent on each of hosts. Such agents call
	// back over TCP. agent gives the argv for one host, or for any host when handed "".
	Commands func(hosts []string, agent func(host string) []string) ([]AgentCommand, error)
	// HostVariable names the variable that tells an agent started with agent("") which host it is.
	HostVariable string
	// CallsAs, unless nil, gives what that variable holds on each of hosts, in place of its name.
	CallsAs func(hosts []string) []string
	// IncludesLocal asks that the launcher's own host get its agent from Commands too.
	IncludesLocal bool
	// SignalRelay, unless nil, spells a command that runs argv on the launcher's host, with its stdin and stdout, as a
	// task that gets the signals which the scheduler does not send to the job's script.
	SignalRelay func(argv []string) (Command, error)
	// Together says that only agents of one call share a network, so that all hosts are reached at once.
	Together bool
	// PassesLimits says that agents get the launcher's resource limits, as far as the site wants.
	PassesLimits bool
	// SignalsRanks says that when the scheduler signals an agent, it signals the agent's ranks too.
	SignalsRanks bool
	// EndedOn, unless nil, finds in what a running command has said the hosts whose agent has ended.
	EndedOn func(said string) []string
	// Lingers says that a command may never return, so that nobody waits for it once its agents are done.
	Lingers bool
	// Advice is added to the error when agents do not start.
	Advice string
	// SecretFolder, when set, is a shared folder through which the job's secret travels in a file.
	// Otherwise it travels in the commands' environment.
	SecretFolder string
	// Fallback is tried for hosts that cannot read SecretFolder, and where a command has said Refusal.
	Fallback *Bootstrap
	Refusal  string

	// ForVendor, unless nil, amends how a vendor's launcher is to go the same way.
	ForVendor func(*Plan, VendorStart) (VendorStart, error)
}

// An AgentCommand starts the agents of some hosts and runs for as long as they do.
type AgentCommand struct {
	Command
	Hosts []string
}

// SharesOf turns a list with one host name for each slot into shares.
func SharesOf(slots []string) []Share {
	var shares []Share
	for _, host := range slots {
		if last := len(shares) - 1; last >= 0 && shares[last].Host == host {
			shares[last].Slots++
		} else {
			shares = append(shares, Share{Host: host, Slots: 1})
		}
	}
	return shares
}
