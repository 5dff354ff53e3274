// Package slurm reads a Slurm job from its environment and spells srun commands.
package slurm

import (
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const name job.Scheduler = "slurm"

// Scheduler is Slurm.
type Scheduler struct{ scheduler.Defaults }

// Traits describes Slurm.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: name, Title: "Slurm", Bootstraps: []string{"srun", "slurm"}, Programs: []string{"srun"},
		Presets: []string{"slurm", "--external-launcher"}, Daemons: job.Names{stepDaemon, "salloc"},
		StartsRanks: true, Variables: sortedVariables(),
		Signs: scheduler.Signs{Links: []string{"libslurm"}, Layouts: []string{"SLURM_TASKS_PER_NODE"}},
	}
}

// Check warns where agents will be no step of the job.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	if _, err := sys.LookPath("srun"); err != nil {
		return scheduler.FallsBackToSSH("srun is not on PATH")
	}
	return nil
}
