package slurm

import (
	"io/fs"
	"strconv"
	"strings"

	"mpishim/job"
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
	maxAncestors     = 64
)

func locate(sys job.System) place {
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
func stepIsStale(sys job.System, vars variables) bool {
	title, _ := nearestStepDaemon(sys)
	_, title, _ = strings.Cut(title, "[")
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
func belowShell(sys job.System) bool {
	title, task := nearestStepDaemon(sys)
	servesPMI := sys.Env.Has("PMI_FD") || sys.Env.Has("PMIX_NAMESPACE")
	return title == "" || task.terminal != "0" && (task.pid != "self" || !servesPMI)
}

type process struct{ pid, name, parent, terminal string }

// nearestStepDaemon returns the title of the slurmstepd above us, and its child on the way to us.
func nearestStepDaemon(sys job.System) (title string, task process) {
	pid := "self"
	for range maxAncestors {
		current, ok := readProcess(sys, pid)
		if !ok {
			break
		}
		if current.name == "slurmstepd" {
			text, _ := fs.ReadFile(sys.FS, "proc/"+pid+"/cmdline")
			return string(text), task
		}
		task, pid = current, current.parent
	}
	return "", process{}
}

// readProcess reads "PID (NAME) STATE PARENT GROUP SESSION TERMINAL ...".
func readProcess(sys job.System, pid string) (process, bool) {
	data, err := fs.ReadFile(sys.FS, "proc/"+pid+"/stat")
	text := string(data)
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if err != nil || open < 0 || end < open {
		return process{}, false
	}
	fields := strings.Fields(text[end+1:])
	if len(fields) < 5 {
		return process{}, false
	}
	return process{pid: pid, name: text[open+1 : end], parent: fields[1], terminal: fields[4]}, true
}
