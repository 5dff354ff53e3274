package job

// A ScriptStart tells what the user has changed since the scheduler started the job's script.
type ScriptStart struct {
	// Env is the environment with which the script started, or nil if that is not known.
	Env Env
	// Typed lists variables whose value cannot be the scheduler's. Assigned lists those whose value
	// looks like the scheduler's, which counts only where Env is not known.
	Typed, Assigned Names
}

// BindingVariable tells a launcher inside a rank that its CPUs are only that rank's, as in "0-1 of 0-15".
const BindingVariable = "MPISHIM_BOUND_TO"

// DeviceVariables say which of a host's accelerators a process may use.
func DeviceVariables() Names {
	return Names{
		"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
		"NVIDIA_VISIBLE_DEVICES", "ONEAPI_DEVICE_SELECTOR", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "OFFLOAD_DEVICES",
	}
}

// SurveyedVariables are those of a program's own that can change what a survey finds for it.
func SurveyedVariables() Names {
	return append(DeviceVariables(), "PATH", "HOME", "LD_*", "FI_*", "UCX_*", "I_MPI_*", "OMPI_MCA_*", "OPAL_*", "CRAY_*", "MPI*")
}

// Names lists the names of the entries.
func (e Env) Names() Names { return Changed(nil, e) }
