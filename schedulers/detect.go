// Package schedulers finds the resource manager that a job runs under, and chooses how to reach its
// hosts. The two choices are separate: any allocation works with any bootstrap.
package schedulers

import (
	"strings"

	"mpishim/job"
	"mpishim/schedulers/alps"
	"mpishim/schedulers/pbs"
	"mpishim/schedulers/slurm"
)

type manager struct {
	name job.Scheduler
	// present reports whether the environment shows a job of this manager, whole or not.
	present    func(job.System) bool
	allocation func(job.System) (job.Allocation, error)
}

// managers is in the order of detection. ALPS runs below the others, and Slurm's wrappers for qsub
// set PBS variables.
var managers = []manager{
	{job.SchedulerALPS, alps.Present, alps.Allocation},
	{job.SchedulerSlurm, slurm.Present, slurm.Allocation},
	{job.SchedulerTorque, pbs.TorquePresent, pbs.TorqueAllocation},
	{job.SchedulerPBS, pbs.Present, pbs.Allocation},
}

// Detect reads the allocation. choice is the setting "scheduler"; "" takes the one that is present.
func Detect(sys job.System, choice string) (job.Allocation, error) {
	wanted := job.Scheduler(strings.ToLower(choice))
	detect := wanted == "" || wanted == "auto"
	for _, m := range managers {
		if wanted == m.name || detect && m.present(sys) {
			return m.allocation(sys)
		}
	}
	if detect {
		return job.Allocation{Scheduler: job.SchedulerNone, Warnings: pbs.Leftovers(sys)}, nil
	}
	if wanted == job.SchedulerNone {
		return job.Allocation{Scheduler: job.SchedulerNone}, nil
	}
	names := []string{string(job.SchedulerNone)}
	for _, m := range managers {
		names = append(names, string(m.name))
	}
	return job.Allocation{}, unknownChoice("scheduler", choice, names)
}

// ForRequest lets the hosts that the user has named replace what stood in for unknown ones.
func ForRequest(alloc job.Allocation, request job.Request) job.Allocation {
	switch named := alps.NamesHosts(request); {
	case alloc.Unnamed && named:
		alloc.Unnamed, alloc.Shares, alloc.Ranks = false, nil, 0
	case alloc.Scheduler == job.SchedulerNone && (named || len(request.Layout.Hosts.Entries) > 0):
		alloc.Warnings = nil
	case alloc.InStep && (len(request.Programs) > 1 || len(request.Programs) == 1 && request.Programs[0].Count > 1):
		alloc.CPUsPerRank = 0 // those are the step's, for all ranks together
	}
	return alloc
}

func unknownChoice(setting, choice string, names []string) error {
	hint := ""
	if nearest, _ := job.Nearest(choice, names); nearest != "" {
		hint = " (did you mean " + nearest + "?)"
	}
	return job.Usagef("unknown %s %q%s; choose one of %s", setting, choice, hint, strings.Join(names, ", "))
}
