// Package loadleveler reads a job of LoadLeveler, whose hosts ssh reaches.
package loadleveler

import (
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// Scheduler is LoadLeveler.
type Scheduler struct{ scheduler.Defaults }

// Traits describes LoadLeveler.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{Name: "loadleveler", Title: "LoadLeveler", Aliases: []string{"ll"}, Variables: scheduler.Variables{Queue: []string{"LOADL_STEP_CLASS"}}}
}

// Present asks for the host file alone, as Hydra does.
func (Scheduler) Present(sys machine.System) bool { return sys.Env.Get("LOADL_HOSTFILE") != "" }

// Allocation reads that file, which has a line for each slot.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	lines, err := scheduler.FileOf(sys, "LOADL_HOSTFILE").Hosts(sys)
	return job.Allocation{JobID: sys.Env.Get("LOADL_STEP_ID"), Shares: job.SharesOf(lines)}, err
}
