package job

// SchedulerVariables sorts the variables that a scheduler sets by what they describe.
type SchedulerVariables struct {
	// TaskMark is set in each task that the scheduler starts, and not in a login.
	TaskMark string
	// Host lists those that describe a host. Ranks get their own host's.
	Host Names
	// Step lists those that describe the step that a process is in. Ranks get none, since programs would
	// take them for their own place.
	Step Names
	// Shared lists those that describe the job, but are overwritten in a step. Ranks get the launcher's.
	Shared Names
	// Withheld lists those that the scheduler's launch command is not shown, since it reads them as options.
	Withheld Names
}

// A ScriptStart tells what the user has changed since the scheduler started the job's script.
type ScriptStart struct {
	// Env is the environment with which the script started, or nil if that is not known.
	Env Env
	// Typed lists variables whose value cannot be the scheduler's. Assigned lists those whose value
	// looks like the scheduler's, which counts only where Env is not known.
	Typed, Assigned Names
}

// DeviceVariables say which of a host's accelerators a process may use.
func DeviceVariables() Names {
	return Names{
		"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
		"NVIDIA_VISIBLE_DEVICES", "ONEAPI_DEVICE_SELECTOR", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "OFFLOAD_DEVICES",
	}
}

// Names lists the names of the entries.
func (e Env) Names() Names { return Changed(nil, e) }
