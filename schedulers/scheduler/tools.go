package scheduler

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// FindTool finds the program that the user has named for a bootstrap, or else the scheduler's own. It
// looks in folders before PATH, since job scripts often set one without them.
func FindTool(sys machine.System, name string, reach job.Reach, folders ...string) (string, error) {
	if len(reach.Exec) > 0 {
		name = reach.Exec[0]
	}
	found, err := sys.LookIn(name, slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }))
	if err != nil {
		found, err = sys.LookPath(name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w; put the scheduler's commands on PATH, or use --shim-bootstrap ssh", name, err)
	}
	return found, nil
}

// OnEach spells one command for each host.
func OnEach(hosts []string, env job.Env, argv func(host string) []string) []job.AgentCommand {
	commands := make([]job.AgentCommand, len(hosts))
	for i, host := range hosts {
		commands[i] = job.AgentCommand{Command: job.Command{Argv: argv(host), Env: env}, Hosts: []string{host}}
	}
	return commands
}

// SharedFolder picks, from those that the variables name, a folder that the job's other hosts are likely
// to see. Scripts move HOME into the job's TMPDIR, which each host has for itself.
func SharedFolder(sys machine.System, jobID string, variables ...string) string {
	temporary := path.Clean(sys.Env.Get("TMPDIR")) + "/"
	for _, name := range variables {
		folder := sys.Env.Get(name)
		private := strings.Contains(temporary, jobID) && strings.HasPrefix(folder+"/", temporary)
		if info, err := sys.Stat(folder); path.IsAbs(folder) && !private && err == nil && info.IsDir() {
			return folder
		}
	}
	return sys.Env.Get("HOME")
}

// LinkageOf returns what the first program that uses MPI will load.
func LinkageOf(plan *job.Plan) job.Linkage {
	if len(plan.Facts) > 0 {
		for _, linkage := range plan.Facts[0].Programs {
			if linkage.Flavor.Linked || linkage.SchedulerPMI || linkage.LoadsPMI2 {
				return linkage
			}
		}
	}
	return job.Linkage{}
}
