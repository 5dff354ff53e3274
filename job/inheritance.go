package job

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
)

// An Inheritance says how a rank's environment is made of the launcher's and of its own host's: the
// user's change wins, else the host's value.
type Inheritance struct {
	// Env is the launcher's environment.
	Env Env
	// Fixed lists the variables that are as in Env, set or not, whatever a host has.
	Fixed Names
	// Local lists those that are as the host has them, set or not, unless they are Fixed.
	Local Names
	// TaskMark names one that only the scheduler's tasks have. A host without it was reached by a login,
	// whose other values yield to the launcher's.
	TaskMark string
}

// On returns the environment of ranks on a host, given what our own process got there.
func (i Inheritance) On(host Env) Env {
	var launchers Env
	for _, entry := range i.Env {
		if name, _, _ := strings.Cut(entry, "="); !i.Local.Match(name) || i.Fixed.Match(name) {
			launchers = append(launchers, entry)
		}
	}
	if host.Has(i.TaskMark) {
		return launchers.With(host.Without(i.Fixed)...)
	}
	return slices.Concat(launchers, host.Without(i.Fixed)).With(launchers...)
}

// Changed names the variables that were set, altered or removed between two environments.
func Changed(before, after Env) Names {
	sides := map[string]int{}
	for _, entry := range slices.Concat(before.With(), after.With()) {
		sides[entry]++
	}
	var names Names
	for entry, count := range sides {
		if name, _, _ := strings.Cut(entry, "="); count == 1 && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// TaskVariables are those in which a scheduler's own launcher tells each task its place. Programs and
// wrappers read them under any launcher, so ranks get them too. The zero value has none.
type TaskVariables struct {
	Rank, LocalRank, LocalSize Names
	// HostRanks names the list of all ranks on a host.
	HostRanks string
	// Node names the host's index in Nodes, which is a host list.
	Node, Nodes string
}

// OfHost gives the variables that all of a host's ranks share.
func (t TaskVariables) OfHost(host string, ranks intset.Set) Env {
	env := assign(t.LocalSize, len(ranks))
	if t.HostRanks == "" {
		return env
	}
	numbers := make([]string, len(ranks))
	for i, rank := range ranks {
		numbers[i] = strconv.Itoa(rank)
	}
	env = append(env, t.HostRanks+"="+strings.Join(numbers, ","))
	nodes, _ := hostlist.Expand(t.Nodes) // the allocation was read from it
	if index := slices.Index(nodes, host); index >= 0 {
		env = append(env, t.Node+"="+strconv.Itoa(index))
	}
	return env
}

// OfRank gives the variables of one rank.
func (t TaskVariables) OfRank(rank, localRank int) Env {
	return append(assign(t.Rank, rank), assign(t.LocalRank, localRank)...)
}

func assign(names Names, number int) (env Env) {
	for _, name := range names {
		env = append(env, name+"="+strconv.Itoa(number))
	}
	return env
}
