package slurm

import (
	"slices"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/schedulers/scheduler"
)

// Locate enters the job by a step, which sites allow where they forbid ssh. A shell of salloc may run outside the job's nodes.
func (Scheduler) Locate(sys machine.System, jobID string) (scheduler.Location, error) {
	printed, err := scheduler.Query(sys, "squeue", "--noheader", "--states=running", "--jobs="+jobID, "--Format=JobID:64,BatchFlag:8,BatchHost:256,AllocNodes:256,NodeList:4096")
	if err != nil {
		return scheduler.Location{}, err
	}
	fields := strings.Fields(printed)
	if len(fields) != 5 {
		return scheduler.Location{}, scheduler.NotRunning(jobID)
	}
	at := scheduler.Location{JobID: fields[0], Host: fields[2]}
	if fields[1] == "0" {
		at.Host = fields[3]
	}
	if nodes, _ := hostlist.Expand(fields[4]); slices.Contains(nodes, at.Host) {
		at.Enter = []string{"srun", "--jobid=" + at.JobID, "--overlap", "--nodes=1", "--ntasks=1", "--nodelist=" + at.Host, "--mem=0", "--mpi=none", "--input=none", "--quiet", "--chdir=/"}
	}
	return at, nil
}
