// Package alps reads a reservation of Cray's ALPS and spells aprun commands.
package alps

import (
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const rankVariable = "ALPS_APP_PE"

// Scheduler is ALPS, with whichever batch system stands above it.
type Scheduler struct{ scheduler.Defaults }

// Traits describes ALPS.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: "alps", Title: "ALPS", Daemons: job.Names{"apinit", "pbs_mom", "slurmstepd", "salloc"}, StartsRanks: true, OnlyTasks: true,
		Variables: scheduler.Variables{Queue: []string{"PBS_QUEUE", "SLURM_JOB_PARTITION"}},
		Signs:     scheduler.Signs{CrayReads: []string{"ALPS_"}},
	}
}

// Bootstrap refuses to start agents: only aprun reaches the compute nodes, and Cray's MPI needs it to start the ranks.
func (Scheduler) Bootstrap(machine.System, scheduler.Choice) job.Bootstrap {
	return job.Bootstrap{
		Name: "aprun",
		Commands: func([]string, func(string) []string) ([]job.AgentCommand, error) {
			return nil, job.Usagef("only aprun reaches the compute nodes of ALPS; use --shim-mode direct")
		},
		ForVendor: func(plan *job.Plan, start job.VendorStart) (job.VendorStart, error) {
			if plan.Allocation.Unnamed || plan.World.Flavor.Name != job.FlavorOpenMPI {
				return start, job.Usagef("under ALPS, vendor mode needs Open MPI and named nodes; use --shim-mode direct")
			}
			return job.VendorStart{Env: start.Env}, nil // Open MPI finds aprun by itself
		},
	}
}

// Join has nothing to add: aprun serves the one MPI that runs here.
func (Scheduler) Join(machine.System, *job.Plan) (job.Handover, error) {
	return job.Handover{RankVariable: rankVariable}, nil
}
