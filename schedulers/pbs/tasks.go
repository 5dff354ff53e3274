package pbs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const (
	tmrsh = "pbs_tmrsh"
	dsh   = "pbsdsh"
)

func canStartTasks(sys machine.System) bool {
	_, err := findTool(sys, defaultTool(sys))
	return err == nil
}

func defaultTool(sys machine.System) string {
	if _, err := findTool(sys, tmrsh); err != nil || isTorque(sys.Env) {
		return dsh
	}
	return tmrsh
}

// tmrshWorksAsIs reports whether another launcher can call pbs_tmrsh by name, in our environment, and
// reach the host that it means.
func tmrshWorksAsIs(sys machine.System) bool {
	_, err := sys.LookPath(tmrsh)
	return err == nil && originalNodeFile(sys) == sys.Env.Get("PBS_NODEFILE")
}

// Login makes a process that ssh has started part of the job.
func (Scheduler) Login(sys machine.System, shell job.Bootstrap) job.Bootstrap {
	if attach, err := findTool(sys, "pbs_attach"); err == nil && !isTorque(sys.Env) {
		shell.Wrap = []string{attach, "-j", sys.Env.Get("PBS_JOBID")}
	}
	return shell
}

// Bootstrap starts each agent as a task of the job, so that PBS accounts for it and can kill it. A task
// gets none of the caller's environment and no streams, so the job's secret goes through a shared folder.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	tool, reach, fallback := choice.Word, choice.Reach, choice.SSH
	if tool == "" && !canStartTasks(sys) {
		return fallback
	}
	if tool != tmrsh && tool != dsh {
		tool = defaultTool(sys)
	}
	folder := scheduler.SharedFolder(sys, sys.Env.Get("PBS_JOBID"), "HOME", "PBS_O_HOME", "PBS_O_WORKDIR")
	if folder == "" {
		return fallback
	}
	return job.Bootstrap{
		Name:         tool,
		SecretFolder: folder,
		Fallback:     &fallback,
		Lingers:      tool == tmrsh, // it misses its task's end where the first host has no line
		Advice: "PBS writes a task's own messages to the job's output. mpishim must have the same path on " +
			"every host, and job " + sys.Env.Get("PBS_JOBID") + " (PBS_JOBID) must still be running; --shim-bootstrap ssh avoids " + tool,
		Commands: func(hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
			return taskCommands(sys, tool, reach, hosts, agent)
		},
		ForVendor: func(plan *job.Plan, start job.VendorStart) (job.VendorStart, error) {
			if tool == tmrsh && plan.World.Flavor.Name == job.FlavorIntel && tmrshWorksAsIs(sys) {
				start.Component, start.Shell = "pbs", nil
			}
			return start, nil
		},
	}
}

func taskCommands(sys machine.System, tool string, reach job.Reach, hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
	if !(Scheduler{}).Present(sys) {
		return nil, errors.New("the bootstrap " + tool + " needs a PBS job, but PBS_ENVIRONMENT is not set; " +
			"run in a job script, or use --shim-bootstrap ssh")
	}
	program := []string{tool}
	if len(reach.Exec) > 0 {
		program = reach.Exec
	}
	found, err := findTool(sys, program[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w; put PBS's commands on PATH, or use --shim-bootstrap ssh", program[0], err)
	}
	nodeFile := originalNodeFile(sys)
	lines, err := lineNumbers(sys, nodeFile, hosts)
	if err != nil {
		return nil, err
	}
	return scheduler.OnEach(hosts, sys.Env.With("PBS_NODEFILE="+nodeFile), func(host string) []string {
		target := []string{host}
		if tool == dsh {
			// The one form that every release of both families has.
			target = []string{"-n", strconv.Itoa(lines[host]), "--"}
		}
		return slices.Concat([]string{found}, program[1:], reach.Args, target, agent(host))
	}), nil
}

// lineNumbers gives each host's first line in the node file, from 0.
func lineNumbers(sys machine.System, nodeFile string, hosts []string) (map[string]int, error) {
	lines, err := readNodeFile(sys, nodeFile)
	if err != nil {
		return nil, err
	}
	numbers := map[string]int{}
	for number, host := range slices.Backward(lines) {
		numbers[host] = number
	}
	outside := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { _, in := numbers[host]; return in })
	if len(outside) > 0 {
		return nil, job.Usagef("PBS cannot reach %s: the job has only %s (PBS_NODEFILE); "+
			"name those hosts, or use --shim-bootstrap ssh", hostlist.Fold(outside), hostlist.Fold(lines))
	}
	return numbers, nil
}
