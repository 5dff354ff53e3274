package schedulers

import (
	"slices"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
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

// Inheritance says what ranks get of env, which is the launcher's environment after RankEnv, and what
// of their own host's. Without a scheduler only the user can have chosen the visible devices.
func Inheritance(sys machine.System, alloc job.Allocation, env job.Env) job.Inheritance {
	ofHost := slices.Clone(hostVariables)
	for _, traits := range traitsOf() {
		if names := traits.Variables; names.Host != nil && (traits.Name == alloc.Scheduler || env.Has(names.Job) || env.Has(names.Host[0])) {
			ofHost = append(ofHost, traits.Variables.Host...)
		}
	}
	inheritance := job.Inheritance{Env: env, Local: slices.Concat(ofHost, loginVariables)}
	own := Named(alloc.Scheduler)
	variables := own.Traits().Variables
	if variables.TaskMark == "" {
		return inheritance
	}
	start := own.ScriptStart(sys)
	changed := job.Changed(start.Env, sys.Env)
	if start.Env == nil {
		changed = slices.DeleteFunc(changed, slices.Concat(start.Assigned, loginVariables).Match)
	}
	inheritance.Fixed = slices.Concat(slices.DeleteFunc(changed, ofHost.Match), start.Typed, variables.Step, variables.Shared)
	inheritance.Local, inheritance.TaskMark = slices.Concat(inheritance.Local, job.DeviceVariables()), variables.TaskMark
	return inheritance
}

// RankEnv drops from the launcher's environment what would tell ranks a layout that is not theirs.
// An outer job, or one that the setting "scheduler" ignores, misleads them all the same.
func RankEnv(alloc job.Allocation, env job.Env) job.Env {
	for _, traits := range traitsOf() {
		if alloc.Task == nil && traits.Variables.Step != nil && (traits.Name == alloc.Scheduler || env.Has(traits.Variables.Job)) {
			env = env.Without(slices.Concat(traits.Variables.Step, pmiVariables))
		}
	}
	return env
}

// GrantedGPUs returns the real numbers of the job's GPUs on this host, or nil. A scheduler may hide
// the other jobs' GPUs, and number ours from 0.
func GrantedGPUs(env job.Env) []string {
	for _, traits := range traitsOf() {
		for _, name := range traits.Variables.GPUs {
			if list := env.Get(name); list != "" {
				return strings.Split(list, ",")
			}
		}
	}
	return nil
}

// GrantedCPUs cuts the CPUs that this process may use down to those that a scheduler has named for the job.
func GrantedCPUs(env job.Env, allowed intset.Set) intset.Set {
	for _, traits := range traitsOf() {
		if variables := traits.Variables; variables.CPUs != "" && env.Has(variables.Job) {
			named, _ := intset.ParseUpTo(strings.Join(strings.Fields(env.Get(variables.CPUs)), ","), job.MaxCPUs)
			if granted := slices.DeleteFunc(named, func(cpu int) bool { return !allowed.Has(cpu) }); len(granted) > 0 {
				return granted
			}
		}
	}
	return allowed
}

// SignsInLibraries gathers the signs of all schedulers.
func SignsInLibraries() (all scheduler.Signs) {
	for _, traits := range traitsOf() {
		own := traits.Signs
		all.Links, all.CrayReads = append(all.Links, own.Links...), append(all.CrayReads, own.CrayReads...)
		all.Layouts = append(all.Layouts, own.Layouts...)
	}
	return all
}
