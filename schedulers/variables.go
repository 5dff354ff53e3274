package schedulers

import (
	"slices"

	"mpishim/job"
	"mpishim/schedulers/pbs"
	"mpishim/schedulers/slurm"
)

var (
	// hostVariables name a host or a login on it, whoever has set them.
	hostVariables = job.Names{
		"HOSTNAME", "HOST", "HOSTTYPE", "MACHTYPE",
		"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS",
	}
	// loginVariables name a login's files, unless the job's script has chosen others.
	loginVariables = job.Names{"KRB5CCNAME", "XDG_RUNTIME_DIR"}
	// pmiVariables lead to the PMI server of the step that the launcher runs in.
	pmiVariables = job.Names{
		"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_*",
		"PMIX_DSTORE_*", "PMIX_GDS_MODULE", "PMIX_SECURITY_MODE", "PMIX_BFROP_BUFFER_TYPE", "PMIX_HOSTNAME",
	}
)

// Variables sorts the variables of the allocation's scheduler.
func Variables(alloc job.Allocation) job.SchedulerVariables {
	switch {
	case alloc.Scheduler == job.SchedulerSlurm:
		return slurm.Variables()
	case underPBS(alloc):
		return pbs.Variables()
	}
	return job.SchedulerVariables{}
}

// TaskVariables names the scheduler's variables that tell each rank its place.
func TaskVariables(sys job.System, alloc job.Allocation) job.TaskVariables {
	if alloc.Scheduler != job.SchedulerSlurm {
		return job.TaskVariables{}
	}
	return slurm.TaskVariables(sys.Env)
}

// Inheritance says what ranks get of env, which is the launcher's environment after RankEnv, and what
// of their own host's. Without a scheduler only the user can have chosen the visible devices.
func Inheritance(sys job.System, alloc job.Allocation, env job.Env) job.Inheritance {
	ofHost := slices.Concat(hostVariables, slurm.Variables().Host, pbs.Variables().Host)
	inheritance := job.Inheritance{Env: env, Local: slices.Concat(ofHost, loginVariables)}
	var start job.ScriptStart
	switch {
	case alloc.Scheduler == job.SchedulerSlurm:
		start = slurm.ScriptStart(sys)
	case underPBS(alloc):
		start = pbs.ScriptStart(sys)
	default:
		return inheritance
	}
	changed := job.Changed(start.Env, sys.Env)
	if start.Env == nil {
		changed = slices.DeleteFunc(changed, slices.Concat(start.Assigned, loginVariables).Match)
	}
	variables := Variables(alloc)
	inheritance.Fixed = slices.Concat(slices.DeleteFunc(changed, ofHost.Match), start.Typed, variables.Step, variables.Shared)
	inheritance.Local, inheritance.TaskMark = slices.Concat(inheritance.Local, job.DeviceVariables()), variables.TaskMark
	return inheritance
}

// RankEnv drops from the launcher's environment what would tell ranks a layout that is not theirs.
// A Slurm job that the setting "scheduler" ignores misleads them all the same.
func RankEnv(alloc job.Allocation, env job.Env) job.Env {
	inSlurm := alloc.Scheduler == job.SchedulerSlurm || env.Has("SLURM_JOB_ID")
	if !inSlurm || alloc.Task != nil {
		return env
	}
	return env.Without(slices.Concat(slurm.Variables().Step, pmiVariables))
}
