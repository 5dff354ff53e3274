// Package schedulers finds the resource manager that a job runs under, and chooses how to reach its
// hosts. The two choices are separate: any allocation works with any bootstrap. Nothing outside this
// folder names a scheduler.
package schedulers

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"mpishim/internal/machine"
	"mpishim/internal/suggest"
	"mpishim/job"
	"mpishim/schedulers/alps"
	"mpishim/schedulers/cobalt"
	"mpishim/schedulers/flux"
	"mpishim/schedulers/kubeflow"
	"mpishim/schedulers/loadleveler"
	"mpishim/schedulers/lsf"
	"mpishim/schedulers/oar"
	"mpishim/schedulers/pals"
	"mpishim/schedulers/pbs"
	"mpishim/schedulers/scheduler"
	"mpishim/schedulers/sge"
	"mpishim/schedulers/slurm"
)

// All lists the schedulers. One that runs inside another's jobs, or imitates its variables, stands before it.
func All() []scheduler.Interface {
	return []scheduler.Interface{
		flux.Scheduler{},
		alps.Scheduler{},
		slurm.Scheduler{},
		pbs.Torque{},
		pals.Scheduler{},
		pbs.Scheduler{},
		lsf.Scheduler{},
		sge.Scheduler{},
		oar.Scheduler{},
		cobalt.Scheduler{},
		loadleveler.Scheduler{},
		kubeflow.Scheduler{},
	}
}

// none stands where there is no job.
type none struct{ scheduler.Defaults }

func (none) Traits() scheduler.Traits    { return scheduler.Traits{Name: job.SchedulerNone} }
func (none) Present(machine.System) bool { return false }

func (none) Allocation(machine.System) (job.Allocation, error) { return job.Allocation{}, nil }

// traitsOf is in the order of All. Every launch reads it many times, and nothing may change it.
var traitsOf = sync.OnceValue(func() []scheduler.Traits {
	all := All()
	traits := make([]scheduler.Traits, len(all))
	for i, s := range all {
		traits[i] = s.Traits()
	}
	return traits
})

// Named returns the scheduler of an allocation.
func Named(name job.Scheduler) scheduler.Interface {
	return first(func(traits scheduler.Traits) bool { return traits.Name == name })
}

func first(suits func(scheduler.Traits) bool) scheduler.Interface {
	if i := slices.IndexFunc(traitsOf(), suits); i >= 0 {
		return All()[i]
	}
	return none{}
}

// Names lists the values of the setting "scheduler".
func Names() []string {
	var names []string
	for _, traits := range traitsOf() {
		names = append(names, string(traits.Name))
	}
	slices.Sort(names)
	return slices.Insert(names, 0, string(job.SchedulerNone))
}

// Meant returns the scheduler that our word or a vendor's stands for.
func Meant(word string) (name job.Scheduler, known bool) {
	name = first(func(traits scheduler.Traits) bool {
		return string(traits.Name) == word || slices.Contains(traits.Aliases, word)
	}).Traits().Name
	return name, name != job.SchedulerNone || word == string(name)
}

// Detect reads the allocation. choice is the setting "scheduler"; "" takes the one that is present.
func Detect(sys machine.System, choice string) (job.Allocation, error) {
	if word := strings.ToLower(choice); word != "" && word != "auto" {
		name, known := Meant(word)
		if !known {
			return job.Allocation{}, unknownChoice("scheduler", choice, Names())
		}
		return read(sys, Named(name))
	}
	alloc, err := read(sys, innermost(sys))
	if alloc.Scheduler == job.SchedulerNone {
		for _, s := range All() {
			if shares, warnings := s.Leftovers(sys); warnings != nil {
				alloc.Shares, alloc.Warnings = shares, warnings
			}
		}
	}
	return alloc, err
}

// Dialect returns the dialect of the scheduler that Detect would take, or "". It runs no command.
func Dialect(sys machine.System, choice string) job.Dialect {
	if name, known := Meant(strings.ToLower(choice)); known {
		return Named(name).Traits().Dialect
	}
	if !anyPresent(sys, func(traits scheduler.Traits) bool { return traits.Dialect != "" }) {
		return ""
	}
	return innermost(sys).Traits().Dialect
}

func anyPresent(sys machine.System, suits func(scheduler.Traits) bool) bool {
	for i, s := range All() {
		if suits(traitsOf()[i]) && s.Present(sys) {
			return true
		}
	}
	return false
}

// innermost tells which job we are in where the variables of several show: a job may run inside another,
// or have inherited the variables of the one that submitted it. The nearest daemon above us decides.
func innermost(sys machine.System) scheduler.Interface {
	present := slices.DeleteFunc(All(), func(s scheduler.Interface) bool { return !s.Present(sys) })
	switch len(present) {
	case 0:
		return none{}
	case 1:
		return present[0]
	}
	var daemons job.Names
	for _, s := range present {
		daemons = append(daemons, s.Traits().Daemons...)
	}
	nearest, _ := scheduler.Nearest(sys, daemons)
	return present[max(0, slices.IndexFunc(present, func(s scheduler.Interface) bool { return s.Traits().Daemons.Match(nearest.Name) }))]
}

func read(sys machine.System, s scheduler.Interface) (job.Allocation, error) {
	traits := s.Traits()
	alloc, err := s.Allocation(sys)
	if err != nil {
		return job.Allocation{}, fmt.Errorf("the %s environment is stale or partial: %w. "+
			"Run inside a job that is running, or ignore %[1]s with --shim-scheduler none", traits.Title, err)
	}
	if alloc.Scheduler == "" {
		alloc.Scheduler = traits.Name
	}
	alloc.OnlyTasks = traits.OnlyTasks || alloc.Task != nil
	return alloc, nil
}

// ForRequest lets the hosts that the user has named replace what stood in for unknown ones.
func ForRequest(alloc job.Allocation, request job.Request) job.Allocation {
	switch named := request.NamesHosts(); {
	case alloc.Unnamed && named:
		alloc.Unnamed, alloc.Shares, alloc.Ranks = false, nil, 0
	case alloc.Scheduler == job.SchedulerNone && (named || len(request.Layout.Hosts.Entries) > 0):
		alloc.Shares, alloc.Warnings = nil, nil
	case alloc.Scheduler == job.SchedulerNone && request.Dialect.IsOpenMPI():
		alloc.Shares = nil
	case alloc.Scheduler == job.SchedulerNone && alloc.Shares != nil:
		alloc.Warnings = nil
	case named && Named(alloc.Scheduler).Traits().UnknownToVendors && asksForMore(request.Layout.Hosts, alloc):
		alloc.Shares = nil
	case alloc.InStep && (len(request.Programs) > 1 || len(request.Programs) == 1 && request.Programs[0].Count > 1):
		alloc.CPUsPerRank = 0 // those are the step's, for all ranks together
	}
	return alloc
}

// asksForMore reports whether a list stays on the job's hosts, but has more slots there than the job, or the launcher's own.
func asksForMore(list job.HostList, alloc job.Allocation) (more bool) {
	left := job.SlotsByHost(alloc.Shares)
	for _, entry := range list.Entries {
		if _, inside := left[entry.Name]; !inside && entry.Name != "localhost" {
			return false
		}
		left[entry.Name] -= max(entry.Slots, 1)
		more = more || left[entry.Name] < 0
	}
	return more && list.Kind != job.HostsDefault
}

func unknownChoice(setting, choice string, names []string) error {
	hint := ""
	if nearest, _ := suggest.Nearest(choice, names); nearest != "" {
		hint = " (did you mean " + nearest + "?)"
	}
	return job.Usagef("unknown %s %q%s; choose one of %s", setting, choice, hint, strings.Join(names, ", "))
}
