// Package oar reads a job of OAR, whose hosts oarsh reaches.
package oar

import (
	"cmp"
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const oarsh = "oarsh"

// Scheduler is OAR.
type Scheduler struct{ scheduler.Defaults }

// Traits describes OAR.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: "oar", Title: "OAR", Bootstraps: []string{oarsh, "oar"}, Programs: []string{oarsh}, Shells: []string{oarsh},
		Daemons: job.Names{"oarexec*"}, UnknownToVendors: true,
		Variables: scheduler.Variables{Job: "OAR_JOB_ID"},
	}
}

// Present reports whether the environment shows a job.
func (Scheduler) Present(sys machine.System) bool {
	return sys.Env.Get("OAR_JOB_ID") != "" && nodeFile(sys).Path != ""
}

func nodeFile(sys machine.System) scheduler.HostFile {
	for _, name := range []string{"OAR_NODEFILE", "OAR_NODE_FILE", "OAR_FILE_NODES"} {
		if sys.Env.Get(name) != "" {
			return scheduler.FileOf(sys, name)
		}
	}
	return scheduler.FileOf(sys, "OAR_NODEFILE")
}

// Allocation reads the node file, which has a line for each resource. That is usually a core.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	file := nodeFile(sys)
	lines, err := file.Hosts(sys)
	if err != nil {
		return job.Allocation{}, err
	}
	shares, err := scheduler.ByHost(file.Variable, job.SharesOf(lines))
	return job.Allocation{JobID: sys.Env.Get("OAR_JOB_ID"), Shares: shares}, err
}

// Bootstrap is oarsh, an ssh into the job's cpuset. It drops most of ssh's options, so it gets none of ours.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	program, err := scheduler.FindTool(sys, oarsh, choice.Reach)
	if err != nil && choice.Word == "" {
		return choice.SSH
	}
	return job.Bootstrap{Name: oarsh, Shell: slices.Concat([]string{cmp.Or(program, oarsh)}, choice.Reach.Args)}
}

// Check says whether agents can enter the job's cpusets.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	program, err := sys.LookPath(oarsh)
	if err != nil {
		return scheduler.FallsBackToSSH("oarsh is not on PATH")
	}
	return scheduler.StartsAgentsBy(program)
}
