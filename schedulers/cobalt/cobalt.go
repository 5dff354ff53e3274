// Package cobalt reads a job of Cobalt, whose hosts ssh reaches.
package cobalt

import (
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// Scheduler is Cobalt.
type Scheduler struct{ scheduler.Defaults }

// Traits describes Cobalt.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{Name: "cobalt", Title: "Cobalt", Variables: scheduler.Variables{Queue: []string{"COBALT_QUEUE"}}}
}

// Present asks for the host file alone, as Hydra does.
func (Scheduler) Present(sys machine.System) bool { return sys.Env.Get("COBALT_NODEFILE") != "" }

// Allocation reads that file, which has a line for each slot.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	lines, err := scheduler.FileOf(sys, "COBALT_NODEFILE").Hosts(sys)
	return job.Allocation{JobID: sys.Env.Get("COBALT_JOBID"), Shares: job.SharesOf(lines)}, err
}
