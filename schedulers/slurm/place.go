package slurm

import (
	"strconv"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// A place is where in a job the launcher runs.
type place int

const (
	outsideStep place = iota // a batch script, or the shell of salloc
	staleStep                // the same, with the variables of the step that submitted the job
	inShell                  // the shell of srun --pty
	inLoneTask               // the only task of a step
	inTask                   // one of several tasks of a step
)

const (
	// firstSpecialStep begins the ids of the batch, extern and interactive steps.
	firstSpecialStep = 0xfffffff0
	stepDaemon       = "slurmstepd"
)

func locate(sys machine.System) place {
	vars := variables{env: sys.Env}
	step, err := strconv.ParseUint(sys.Env.Get(vars.name("SLURM_STEP_ID", "SLURM_STEPID")), 10, 32)
	if err != nil || step >= firstSpecialStep {
		return outsideStep
	}
	tasks, _ := vars.optionalCount("SLURM_STEP_NUM_TASKS")
	switch {
	case stepIsStale(sys, vars):
		return staleStep
	case tasks == 0:
		return outsideStep
	case sys.Env.Has("SLURM_PTY_PORT") && belowShell(sys):
		return inShell
	case tasks == 1:
		return inLoneTask
	}
	return inTask
}

// stepIsStale asks the nearest slurmstepd, whose title is like "slurmstepd: [80.batch]". A job
// submitted from inside a step inherits that step's variables, and nothing in them shows it.
// Where the ancestors are hidden, as in a container, the variables are believed.
func stepIsStale(sys machine.System, vars variables) bool {
	daemon, _ := scheduler.Nearest(sys, job.Names{stepDaemon})
	_, title, _ := strings.Cut(daemon.Title(sys), "[")
	title, _, _ = strings.Cut(title, "]")
	id, step, found := strings.Cut(title, ".")
	if !found {
		return false
	}
	if step == "batch" || step == "interactive" || step == "extern" {
		return true
	}
	_, err := strconv.Atoi(id)
	return err == nil && id != vars.id() && !vars.isComponent(id)
}

// belowShell tells the shell of srun --pty from the tasks of an srun typed at that shell, which inherit
// SLURM_PTY_PORT: only the former is a task with a controlling terminal. In "srun --pty --mpi=pmi2 mpirun"
// we are that task ourselves, and the other tasks wait for us.
func belowShell(sys machine.System) bool {
	daemon, task := scheduler.Nearest(sys, job.Names{stepDaemon})
	servesPMI := sys.Env.Has("PMI_FD") || sys.Env.Has("PMIX_NAMESPACE")
	return daemon.Name == "" || task.HasTerminal && (!task.IsLauncher() || !servesPMI)
}
