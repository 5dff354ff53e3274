package fuzz

import (
	"strings"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers"
)

// FuzzSchedulers shows that any variables, files and replies of a scheduler give a refusal, or an
// allocation whose every host gets one agent.
func FuzzSchedulers(f *testing.F) {
	const slurm = "SLURM_JOB_ID=7 SLURM_JOB_NODELIST=n[1-3] SLURM_TASKS_PER_NODE=2(x2),1 SLURM_JOB_NUM_NODES=3 "
	const step = "SLURM_STEP_ID=0 SLURM_STEP_NODELIST=n2 SLURM_JOB_CPUS_PER_NODE=4(x3) SLURMD_NODENAME=n2 SLURM_PROCID=0 SLURM_LOCALID=0 "
	f.Add(slurm+"SLURM_NTASKS=5 SLURM_CPUS_PER_TASK=2 SLURM_GPUS=3", "TaskPlugin=task/cgroup\nInclude more.conf\n",
		"Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0-1)\nslurm 23.11.1\n")
	f.Add(slurm+step+"SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=2", "9 (slurmstepd) S 1 9 9 0 [7.0]", "")
	f.Add(slurm+step+"SLURM_STEP_NUM_TASKS=1 SLURM_STEP_TASKS_PER_NODE=1 SLURM_PTY_PORT=1", "", "")
	f.Add(slurm+"SLURM_HET_SIZE=2 SLURM_JOB_NODELIST_HET_GROUP_0=a SLURM_TASKS_PER_NODE_HET_GROUP_0=1 "+
		"SLURM_JOB_NODELIST_HET_GROUP_1=b[1-2] SLURM_TASKS_PER_NODE_HET_GROUP_1=2,3", "", "")
	f.Add("PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=7.s PBS_NODEFILE=/file PBS_CONF_FILE=/file NCPUS=2", "n1\nn1\nn2.site # two\n", "")
	f.Add("PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=7.s PBS_NODEFILE=/file PBS_VERSION=TORQUE-6 PBS_NP=2", "n1\nn2\n", "")
	f.Add("PATH=/cray BASIL_RESERVATION_ID=2071 PBS_JOBID=9.sdb PBS_NODEFILE=/file", "12\nnid00013\n", "")
	f.Add("PATH=/cray BASIL_RESERVATION_ID=2071", "", "2071 604112 batch:9 XT 64 8 - 2000 conf,claim\n")
	f.Add("ALPS_APP_ID=3 ALPS_APP_PE=1", "", "")
	f.Add("JOB_ID=4 PE_HOSTFILE=/file SGE_RSH_COMMAND=builtin HOME=/bin", "n1 2 q@n1 0,0\nn2 1 q@n2 UNDEFINED\n", "")
	f.Add("OAR_JOB_ID=4 OAR_NODEFILE=/file", "n1\nn1\nn2\n", "")
	f.Add("LSB_JOBID=4 LSB_MCPU_HOSTS=n1\t2\tn2\t1 LSB_AFFINITY_HOSTFILE=/file", "n1 0,1 0 1\n", "")
	f.Add("K_MPI_JOB_ROLE=launcher HYDRA_HOST_FILE=/file", "w-0.svc:2\nw-1.svc slots=2\n", "")
	f.Add("FLUX_URI=x", "", `{"execution":{"nodelist":["n[1-2]"],"R_lite":[{"rank":"0-1","children":{"core":"0-3"}}]}}`)
	f.Add("FLUX_URI=x FLUX_JOB_ID=f FLUX_JOB_SIZE=3 FLUX_TASK_RANK=1 FLUX_TASK_LOCAL_ID=1 FLUX_JOB_NNODES=2", "", "")
	f.Fuzz(func(t *testing.T, env, file, reply string) {
		if strings.Contains(env+reply, "[") && longestNumber(env, reply) > 4 {
			return
		}
		sys := fakeSystem(strings.Split(env, " "), reply, map[string]string{
			"/file": file, "/etc/slurm/slurm.conf": file, "/proc/self/stat": file, "/proc/self/cmdline": file,
			"/bin/srun": "", "/bin/qrsh": "", "/bin/blaunch": "", "/bin/flux": "", "/bin/pbs_tmrsh": "", "/bin/pbsdsh": "", "/cray/aprun": "", "/cray/apstat": "",
		})
		allocation, err := schedulers.Detect(sys, "")
		if err != nil {
			if !strings.Contains(err.Error(), "--shim-scheduler none") {
				t.Errorf("%q names no way out", err)
			}
			return
		}
		checkAllocation(t, allocation)
		checkAgents(t, sys, allocation)
	})
}

func checkAllocation(t *testing.T, allocation job.Allocation) {
	t.Helper()
	slots := 0
	for _, share := range allocation.Shares {
		if slots += share.Slots; share.Host == "" || share.Host[0] == '-' || share.Slots < 0 {
			t.Fatalf("%+v is no share of a host", share)
		}
	}
	switch task := allocation.Task; {
	case task != nil && task.Size > 0 && task.Rank >= task.Size:
		t.Fatalf("%+v is outside its step", *task)
	case task == nil && allocation.Scheduler != job.SchedulerNone && (slots == 0 || allocation.Ranks < 0 || allocation.Ranks > slots):
		t.Fatalf("%d ranks have %d slots", allocation.Ranks, slots)
	}
}

func checkAgents(t *testing.T, sys machine.System, allocation job.Allocation) {
	t.Helper()
	hosts := allocation.Hosts()
	bootstrap, err := schedulers.Bootstrap(sys, allocation, "", job.Reach{})
	if err != nil || bootstrap.Commands == nil || len(hosts) == 0 || len(hosts) > 1000 {
		return
	}
	commands, err := bootstrap.Commands(hosts, func(string) []string { return []string{"agent"} })
	if err != nil {
		return
	}
	agents := map[string]int{}
	for _, command := range commands {
		for _, host := range command.Hosts {
			agents[host]++
		}
	}
	for _, host := range hosts {
		if agents[host] != 1 {
			t.Fatalf("%q gets %d agents from %+v", host, agents[host], commands)
		}
	}
}
