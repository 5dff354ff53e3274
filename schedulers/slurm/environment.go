package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

func sortedVariables() scheduler.Variables {
	return scheduler.Variables{
		Job: "SLURM_JOB_ID", Queue: []string{"SLURM_JOB_PARTITION"}, TaskMark: "SLURM_STEP_ID", GPUs: []string{"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"},
		Host: job.Names{
			"SLURMD_NODENAME", "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE", "SLURM_JOB_GPUS",
			"SLURM_STEP_GPUS", "SLURM_TOPOLOGY_ADDR", "SLURM_TOPOLOGY_ADDR_PATTERN", "SLINGSHOT_*",
		},
		// Intel MPI builds its layout from Slurm's counts when SLURM_DISTRIBUTION is set.
		Step: job.Names{
			"SLURM_DISTRIBUTION", "SLURM_DIST_PLANESIZE", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS",
			"SLURM_TASK_PID", "SLURM_STEPID", "SLURM_STEP_ID", "SLURM_STEP_NODELIST", "SLURM_STEP_NUM_*",
			"SLURM_STEP_TASKS_PER_NODE", "SLURM_STEP_LAUNCHER_PORT", "SLURM_STEP_RESV_PORTS", "SLURM_SRUN_*",
			"SLURM_PTY_*", "SLURM_CPU_BIND*", "SLURM_MEM_BIND*", "SLURM_MPI_TYPE", "SLURM_PMIX_MAPPING_SERV", "SLURM_PMIXP_*",
		},
		Shared: job.Names{
			"SLURM_JOB_ID", "SLURM_JOBID", "SLURM_JOB_NAME", "SLURM_JOB_NODELIST*", "SLURM_NODELIST*", "SLURM_JOB_NUM_NODES*",
			"SLURM_NNODES*", "SLURM_JOB_CPUS_PER_NODE*", "SLURM_TASKS_PER_NODE*", "SLURM_NTASKS*", "SLURM_NPROCS*",
			"SLURM_CPUS_PER_TASK*", "SLURM_TRES_*", "SLURM_MEM_PER_*", "SLURM_GPUS", "SLURM_GRES", "SLURM_HET_*",
			"SLURM_SUBMIT_*", "SLURM_OVERLAP", "SLURM_OVERCOMMIT", "SLURM_EXTERNAL_LAUNCHER", "SLURM_EXPORT_ENV",
			"SLURM_UMASK", "SLURM_RLIMIT_*", "SRUN_*",
		},
		Withheld: optionVariables,
	}
}

// TaskVariables names what srun tells each task of its place.
func (Scheduler) TaskVariables(sys machine.System) job.TaskVariables {
	parts, _ := components(sys.Env) // reading the allocation has checked them
	var lists []string
	for _, part := range parts {
		lists = append(lists, sys.Env.Get(part.nodeList()))
	}
	return job.TaskVariables{
		Rank: job.Names{"SLURM_PROCID"}, LocalRank: job.Names{"SLURM_LOCALID"}, HostRanks: "SLURM_GTIDS",
		Node: "SLURM_NODEID", Nodes: strings.Join(lists, ","),
	}
}

// ScriptStart finds the environment that the job's script or shell was started with.
func (Scheduler) ScriptStart(sys machine.System) job.ScriptStart {
	var start job.ScriptStart
	inStep := locate(sys) == inLoneTask // whose GPUs are not the job's
	for _, name := range sys.Env.Only(job.DeviceVariables()).Names() {
		if !inStep && isAssigned(sys.Env, name) {
			start.Assigned = append(start.Assigned, name)
		} else {
			start.Typed = append(start.Typed, name)
		}
	}
	starter, first := scheduler.Nearest(sys, job.Names{stepDaemon, "salloc"})
	env := first.Env(sys)
	switch ofThisJob := (variables{env: env}).id() == (variables{env: sys.Env}).id(); {
	case !ofThisJob:
	case starter.Name == "salloc":
		start.Env = starter.Env(sys).Without(optionVariables).With(env.Only(optionVariables)...)
	case strings.Contains(starter.Title(sys), ".batch]") && !strings.Contains(first.Title(sys), "slurm_script"):
		start.Env = askStep(sys, start.Assigned)
	case !first.IsLauncher():
		start.Env = env
	}
	return start
}

// isAssigned reports whether a device variable has a value that Slurm gives: the numbers of the job's
// GPUs, those counted from 0 where the others are hidden, or their UUIDs.
func isAssigned(env job.Env, name string) bool {
	if name == "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE" || name == "OFFLOAD_DEVICES" {
		return env.Has("SLURMD_NODENAME")
	}
	given := cmp.Or(env.Get("SLURM_STEP_GPUS"), env.Get("SLURM_JOB_GPUS"))
	ids, count := strings.Split(env.Get(name), ","), strings.Count(given, ",")+1
	if given == "" || len(ids) != count {
		return false
	}
	fromZero := make([]string, count)
	for i := range fromZero {
		fromZero[i] = strconv.Itoa(i)
	}
	return env.Get(name) == given || slices.Equal(ids, fromZero) || strings.HasPrefix(ids[0], "GPU-") || strings.HasPrefix(ids[0], "MIG-")
}

// askStep serves a script that has ended in exec, which leaves no trace of how it started. A step on
// the same host gets the same from the site as the script did. It returns nil if the site sets nothing.
func askStep(sys machine.System, assigned job.Names) job.Env {
	conf := readConfig(sys)
	if !conf.mayEditTasks() {
		return nil
	}
	tail := append(stepOptions(conf), "/usr/bin/env", "-0")
	commands, err := agentCommands(sys, conf, job.Reach{}, []string{sys.Env.Get("SLURMD_NODENAME")}, tail)
	if err != nil {
		return nil
	}
	answer, err := sys.Run(commands[0].Command)
	if err != nil {
		return nil
	}
	return sys.Env.With(job.Env(strings.Split(string(answer), "\x00")).Only(sys.Env.Names()).Without(assigned)...)
}
