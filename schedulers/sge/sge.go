// Package sge reads a parallel job of Grid Engine and its descendants, and spells qrsh commands.
package sge

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const (
	hostFile = "PE_HOSTFILE"
	qrsh     = "qrsh"
	// shield stands between Grid Engine and an agent. A task that dies of a signal has the whole job deleted.
	shield = `trap : HUP INT TERM USR1 USR2 XCPU; "$@"; s=$?; exit $((s > 128 ? 1 : s))`
)

// Scheduler is Grid Engine.
type Scheduler struct{ scheduler.Defaults }

// Traits describes Grid Engine.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: "sge", Title: "Grid Engine", Aliases: []string{"gridengine"},
		Bootstraps: []string{qrsh, "sge"}, Programs: []string{qrsh}, Shells: []string{qrsh}, Daemons: job.Names{"sge_shepherd"},
		Variables: scheduler.Variables{
			Job: "JOB_ID", Queue: []string{"QUEUE"}, TaskMark: "SGE_JOB_SPOOL_DIR", CPUs: "SGE_BINDING",
			Host: job.Names{"SGE_BINDING", "SGE_JOB_SPOOL_DIR", "SGE_HGR_*"},
			// A task gets a bare PATH, and counts of its own.
			Shared: job.Names{"PATH", "NSLOTS", "NHOSTS", "NQUEUES", "JOB_NAME", "JOB_SCRIPT", "REQUEST", "REQNAME", "ENVIRONMENT", "QRSH_*", "SGE_O_*"},
		},
	}
}

// Present asks for a parallel environment. A job without one has no more than this host.
func (Scheduler) Present(sys machine.System) bool {
	return sys.Env.Get(hostFile) != "" && sys.Env.Get("JOB_ID") != ""
}

// Leftovers reads a PE_HOSTFILE that stands alone, which is all that Hydra asks of a job.
func (s Scheduler) Leftovers(sys machine.System) ([]job.Share, []string) {
	if sys.Env.Get(hostFile) == "" {
		return nil, nil
	}
	shares, _ := readShares(sys) // the warning serves without them
	return shares, []string{s.Traits().NoJob(hostFile, "JOB_ID")}
}

// Allocation reads the hosts and slots.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	shares, err := readShares(sys)
	return job.Allocation{JobID: sys.Env.Get("JOB_ID"), Shares: shares, Managed: true}, err
}

// readShares reads lines of "HOST SLOTS QUEUE BINDING". A host has one for each of its queues.
func readShares(sys machine.System) ([]job.Share, error) {
	var lines []job.Share
	err := scheduler.FileOf(sys, hostFile).Read(sys, "a host and its slots", func(host string, rest []string) bool {
		slots, err := strconv.ParseUint(append(rest, "")[0], 10, 16)
		lines = append(lines, job.Share{Host: host, Slots: int(slots)})
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	return scheduler.ByHost(hostFile, lines)
}

// Bootstrap starts each agent as a task of the job. A task's variables lie in a file that all can read,
// so the job's secret goes through a shared folder.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	program, err := findQrsh(sys, choice.Reach)
	folder := scheduler.SharedFolder(sys, sys.Env.Get("JOB_ID"), "HOME", "SGE_O_HOME", "SGE_O_WORKDIR")
	if folder == "" || choice.Word == "" && (err != nil || !takesTasks(sys)) {
		return choice.SSH
	}
	return job.Bootstrap{
		Name: qrsh, SecretFolder: folder, Fallback: &choice.SSH, Refusal: "didn't accept task",
		Advice: "mpishim must have the same path on every host, and the job must still be running; --shim-bootstrap ssh avoids qrsh",
		Commands: func(hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
			if sys.Env.Get("JOB_ID") == "" {
				return nil, errors.New("the bootstrap qrsh needs a Grid Engine job, but JOB_ID is not set; run in a job script, or use --shim-bootstrap ssh")
			}
			// A site's wrapper would take the place of the program.
			env := sys.Env.Without(job.Names{"QRSH_WRAPPER"})
			return scheduler.OnEach(hosts, env, func(host string) []string {
				return slices.Concat([]string{program, "-inherit", "-nostdin", "-noshell"}, choice.Reach.Args, []string{host, "/bin/sh", "-c", shield, "sh"}, agent(host))
			}), err
		},
	}
}

// takesTasks reports whether the parallel environment has control_slaves, which alone sets this variable.
func takesTasks(sys machine.System) bool { return sys.Env.Has("SGE_RSH_COMMAND") }

func findQrsh(sys machine.System, reach job.Reach) (string, error) {
	root := sys.Env.Get("SGE_ROOT")
	return scheduler.FindTool(sys, qrsh, reach, root+"/bin/"+cmp.Or(sys.Env.Get("ARC"), sys.Env.Get("SGE_ARCH")), sys.Env.Get("SGE_BINARY_PATH"))
}

// ScriptStart finds the environment that the shepherd gave the job's script.
func (s Scheduler) ScriptStart(sys machine.System) job.ScriptStart {
	return job.ScriptStart{Env: scheduler.FirstEnv(sys, s.Traits()), Assigned: job.Names{"TMPDIR", "TMP", "QUEUE"}}
}

// Check says whether agents can be tasks of the job.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	program, err := findQrsh(sys, job.Reach{})
	switch {
	case err != nil:
		return scheduler.FallsBackToSSH("qrsh is neither in SGE_ROOT nor on PATH")
	case !takesTasks(sys):
		return scheduler.FallsBackToSSH("the parallel environment " + sys.Env.Get("PE") + " has control_slaves FALSE")
	}
	return scheduler.StartsAgentsBy(program)
}
