package schedulers

import (
	"path"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/schedulers/alps"
	"mpishim/schedulers/pbs"
	"mpishim/schedulers/slurm"
)

var bootstrapNames = []string{"local", "ssh", "rsh", "srun", "slurm", "pbs", "pbs_tmrsh", "pbsdsh"}

// sshOptions keep ssh from asking anything, from waiting long for a dead host, and from obeying what
// a user's configuration asks for interactive logins. They leave the host-key policy alone.
var sshOptions = []string{
	"-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ClearAllForwardings=yes",
	"-o", "PermitLocalCommand=no",
	// An sshd that does not answer may only be suspended with its job. The probes let the kernel tell.
	"-o", "ServerAliveInterval=30", "-o", "ServerAliveCountMax=1000000",
}

// Bootstrap chooses how agents are started. choice is the setting "bootstrap" or a vendor's word for
// it; "" takes the program in reach, else the scheduler's own way, else ssh. A way that cannot work
// here fails only when another host is needed, since sites set these for every shell.
func Bootstrap(sys job.System, alloc job.Allocation, choice string, reach job.Reach) (job.Bootstrap, error) {
	name := strings.ToLower(choice)
	automatic := name == "" || name == "auto"
	if alloc.Scheduler == job.SchedulerALPS && (automatic || alloc.Unnamed && name != "local") {
		return alps.Bootstrap(), nil
	}
	if automatic {
		name = defaultBootstrap(sys, alloc, reach)
	}
	switch name {
	case "local", "fork":
		return job.Bootstrap{Name: "local"}, nil
	case "ssh", "rsh":
		return remoteShell(sys, alloc, name, reach), nil
	case "srun", "slurm":
		return slurm.Bootstrap(sys, reachFor(reach, "srun")), nil
	case "pbs", "pbs_tmrsh", "pbsdsh":
		fallback := remoteShell(sys, alloc, "ssh", job.Reach{})
		return pbs.Bootstrap(sys, name, reachFor(reach, "pbs_tmrsh", "pbsdsh"), fallback), nil
	}
	return job.Bootstrap{}, unknownChoice("bootstrap", choice, bootstrapNames)
}

func defaultBootstrap(sys job.System, alloc job.Allocation, reach job.Reach) string {
	switch program := programOf(reach); {
	case isSchedulerProgram(program):
		return program
	case program != "":
		return "ssh"
	case alloc.Scheduler == job.SchedulerSlurm:
		if _, err := sys.LookPath("srun"); err == nil {
			return "srun"
		}
	case underPBS(alloc) && pbs.CanStartTasks(sys):
		return "pbs"
	}
	return "ssh"
}

func remoteShell(sys job.System, alloc job.Allocation, name string, reach job.Reach) job.Bootstrap {
	if isSchedulerProgram(programOf(reach)) {
		reach = job.Reach{}
	}
	shell := []string{name}
	if len(reach.Exec) > 0 {
		shell = reach.Exec
	}
	// Slurm puts its own flag into the vendors' variables of every job.
	extra := slices.DeleteFunc(slices.Clone(reach.Args), func(arg string) bool { return arg == "--external-launcher" })
	shell = slices.Concat(shell, extra)
	if path.Base(shell[0]) == "ssh" {
		// Of two values for an option ssh takes the first, so the user's come before ours.
		shell = append(shell, sshOptions...)
	}
	bootstrap := job.Bootstrap{Name: name, Shell: shell}
	if underPBS(alloc) {
		bootstrap.Wrap = pbs.Attach(sys)
	}
	return bootstrap
}

// reachFor drops a program and options that were meant for another bootstrap than the chosen one.
func reachFor(reach job.Reach, programs ...string) job.Reach {
	program := programOf(reach)
	foreign := program == "ssh" || program == "rsh" || isSchedulerProgram(program)
	if foreign && !slices.Contains(programs, program) {
		return job.Reach{}
	}
	return reach
}

func programOf(reach job.Reach) string {
	if len(reach.Exec) == 0 {
		return ""
	}
	return path.Base(reach.Exec[0])
}

func isSchedulerProgram(name string) bool {
	return name == "srun" || name == "pbs_tmrsh" || name == "pbsdsh"
}

func underPBS(alloc job.Allocation) bool {
	return alloc.Scheduler == job.SchedulerPBS || alloc.Scheduler == job.SchedulerTorque
}
