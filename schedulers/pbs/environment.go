package pbs

import (
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// ScriptStart finds the environment that the job's login shell was started with.
func (s Scheduler) ScriptStart(sys machine.System) job.ScriptStart {
	start := job.ScriptStart{Env: scheduler.FirstEnv(sys, s.Traits()), Assigned: job.Names{"NCPUS"}}
	if threadsUnasked(sys.Env) {
		start.Assigned = append(start.Assigned, "OMP_NUM_THREADS")
	} else if sys.Env.Has("OMP_NUM_THREADS") {
		start.Typed = job.Names{"OMP_NUM_THREADS"}
	}
	// The cgroup hook names GPUs by their UUIDs.
	if devices := sys.Env.Get("CUDA_VISIBLE_DEVICES"); devices == "" || strings.HasPrefix(devices, "GPU-") || strings.HasPrefix(devices, "MIG-") {
		start.Assigned = append(start.Assigned, "CUDA_VISIBLE_DEVICES")
	}
	return start
}

// threadsUnasked holds while OMP_NUM_THREADS is as PBS set it, along with NCPUS: to ompthreads or,
// without it, to all CPUs of the chunk, however many ranks share it.
func threadsUnasked(env job.Env) bool {
	return env.Has("NCPUS") && env.Get("OMP_NUM_THREADS") == env.Get("NCPUS")
}
