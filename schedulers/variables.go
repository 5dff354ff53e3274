package schedulers

import (
	"slices"

	"mpishim/job"
)

// hostVariables belong to a host or to a login on it.
var hostVariables = job.Names{
	"HOSTNAME", "HOST", "HOSTTYPE", "MACHTYPE",
	"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "KRB5CCNAME",
	"XDG_RUNTIME_DIR", "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS",

	"SLURMD_NODENAME", "SLURM_NODEID", "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE",
	"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_TOPOLOGY_ADDR", "SLURM_TOPOLOGY_ADDR_PATTERN",
	"SLINGSHOT_*",

	"PBS_NODENUM", "PBS_TASKNUM", "PBS_VNODENUM", "PBS_MOMPORT",
}

// deviceVariables say which of a host's devices the job was given.
var deviceVariables = job.Names{
	"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
	"ZE_AFFINITY_MASK", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "OFFLOAD_DEVICES",
}

// stepVariables describe the step or batch script that the launcher runs in. Programs take them for
// their own place: Intel MPI builds its layout from Slurm's counts when SLURM_DISTRIBUTION is set.
var stepVariables = job.Names{
	"SLURM_DISTRIBUTION", "SLURM_DIST_PLANESIZE", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS",
	"SLURM_TASK_PID", "SLURM_STEPID", "SLURM_STEP_ID", "SLURM_STEP_NODELIST", "SLURM_STEP_NUM_*",
	"SLURM_STEP_TASKS_PER_NODE", "SLURM_STEP_LAUNCHER_PORT", "SLURM_STEP_RESV_PORTS", "SLURM_SRUN_COMM_*",
	"SLURM_PTY_*", "SLURM_CPU_BIND*", "SLURM_MEM_BIND*", "SLURM_MPI_TYPE", "SLURM_PMIX_MAPPING_SERV",
	"SLURM_PMIXP_*",

	"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_*",
	"PMIX_DSTORE_*", "PMIX_GDS_MODULE", "PMIX_SECURITY_MODE", "PMIX_BFROP_BUFFER_TYPE", "PMIX_HOSTNAME",
}

// HostVariables lists what a rank takes from its agent's environment and not from the launcher's.
// Without a scheduler only the user can have chosen the visible devices, so that choice travels.
func HostVariables(alloc job.Allocation) job.Names {
	if alloc.Scheduler == job.SchedulerNone {
		return hostVariables
	}
	return slices.Concat(hostVariables, deviceVariables)
}

// RankEnv drops from the launcher's environment what would tell ranks a layout that is not theirs.
// A Slurm job that the setting "scheduler" ignores misleads them all the same.
func RankEnv(alloc job.Allocation, env job.Env) job.Env {
	inSlurm := alloc.Scheduler == job.SchedulerSlurm || env.Has("SLURM_JOB_ID")
	if !inSlurm || alloc.Task != nil {
		return env
	}
	return env.Without(stepVariables)
}
