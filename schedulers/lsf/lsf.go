// Package lsf reads a job of IBM Spectrum LSF, and spells blaunch commands.
package lsf

import (
	"cmp"
	"errors"
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const blaunch = "blaunch"

// Scheduler is LSF.
type Scheduler struct{ scheduler.Defaults }

// Traits describes LSF.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: "lsf", Title: "LSF", Bootstraps: []string{blaunch, "lsf"}, Programs: []string{blaunch}, Shells: []string{blaunch},
		Daemons: job.Names{"res", "sbatchd"}, EndsWithInterrupt: true,
		Variables: scheduler.Variables{
			Job: "LSB_JOBID", Queue: []string{"LSB_QUEUE"}, TaskMark: "LSB_JOBID",
			Host: job.Names{"LSB_BIND_*", "RM_CPUTASK*", "RM_MEM_AFFINITY", "RM_MEMTASK*", "CUDA_VISIBLE_DEVICES_ORIG"},
			Step: job.Names{"LSF_PM_TASKID"},
		},
	}
}

// Present reports whether the environment shows a job.
func (Scheduler) Present(sys machine.System) bool {
	return sys.Env.Get("LSB_JOBID") != "" && cmp.Or(sys.Env.Get(countedHosts), sys.Env.Get(slotFile), sys.Env.Get(slotList)) != ""
}

// Bootstrap starts each agent as a task of the job, in the launcher's environment.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	program, err := findBlaunch(sys, choice.Reach)
	if choice.Word == "" && (err != nil || underCSM(sys)) {
		return choice.SSH
	}
	return job.Bootstrap{
		Name:   blaunch,
		Advice: "mpishim must have the same path on every host, and the job must still be running; --shim-bootstrap ssh avoids blaunch",
		Commands: func(hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
			if sys.Env.Get("LSB_JOBID") == "" {
				return nil, errors.New("the bootstrap blaunch needs an LSF job, but LSB_JOBID is not set; run in a job script, or use --shim-bootstrap ssh")
			}
			// One command for all hosts could not tell an agent LSF's name for its own.
			return scheduler.OnEach(hosts, sys.Env, func(host string) []string {
				return slices.Concat([]string{program, "-n", "-no-shell"}, choice.Reach.Args, []string{host}, agent(host))
			}), err
		},
	}
}

func findBlaunch(sys machine.System, reach job.Reach) (string, error) {
	return scheduler.FindTool(sys, blaunch, reach, sys.Env.Get("LSF_BINDIR"))
}

// underCSM holds on machines like Summit, where LSF has no daemon on the compute nodes.
func underCSM(sys machine.System) bool { return sys.Env.Get("CSM_ALLOCATION_ID") != "" }

// ScriptStart finds the environment that LSF gave the job's script.
func (s Scheduler) ScriptStart(sys machine.System) job.ScriptStart {
	return job.ScriptStart{Env: scheduler.FirstEnv(sys, s.Traits()), Assigned: job.Names{"TMPDIR", "CUDA_VISIBLE_DEVICES"}}
}

// Check says whether agents can be tasks of the job.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	program, err := findBlaunch(sys, job.Reach{})
	switch {
	case underCSM(sys):
		return scheduler.FallsBackToSSH("blaunch does not reach the nodes of a CSM allocation")
	case err != nil:
		return scheduler.FallsBackToSSH("blaunch is neither in LSF_BINDIR nor on PATH")
	}
	return scheduler.StartsAgentsBy(program)
}
