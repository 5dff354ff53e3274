package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

func answering(sys machine.System, answer string) machine.System {
	sys.Run = func(job.Command) ([]byte, error) { return []byte(answer), nil }
	return sys
}

func TestWhoSlurmSignals(t *testing.T) {
	const conf, cgroup = "etc/slurm/slurm.conf", "etc/slurm/cgroup.conf"
	for _, c := range []struct {
		files []string
		want  bool
	}{
		{nil, false},
		{[]string{conf, "ProctrackType=proctrack/linuxproc"}, true},
		{[]string{conf, "ProctrackType=proctrack/pgid\n#ProctrackType=proctrack/linuxproc"}, false},
		{[]string{conf, "ProctrackType=proctrack/cgroup"}, false},
		{[]string{conf, "", cgroup, "SignalChildrenProcesses=yes"}, true},
		{[]string{conf, "Include more\r\n", "etc/slurm/more", "Include more\n proctracktype = linuxproc # old\n"}, true},
	} {
		if got := readConfig(system("", c.files...)).signalsDescendants(); got != c.want {
			t.Errorf("%q: got %v", c.files, got)
		}
	}
}

func TestHostsWithOtherGPUCountsGetOtherSteps(t *testing.T) {
	sys := answering(system("JOB_NODELIST=n[1-2],gpu-a GPUS=5"), "   NodeList=n[1-2],gpu-a\n"+
		"     Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=gpu:a100:1(IDX:0),nic:1,gpu:v100:1(IDX:1,3)\n     Nodes=gpu-a CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)\n")
	commands, err := (Scheduler{}).Bootstrap(sys, scheduler.Choice{}).Commands([]string{"n1", "n2", "gpu-a"}, func(string) []string { return []string{"agent"} })
	if err != nil || len(commands) != 2 {
		t.Fatalf("got %v, %v", commands, err)
	}
	for i, want := range []string{"--gres=gpu:1 --nodes=1 ", "--gpus=4 --nodes=2 --ntasks=2 --ntasks-per-node=1 --nodelist=n[1-2] "} {
		if got := strings.Join(commands[i].Argv, " "); !strings.Contains(got, want) || commands[i].Env.Has("SLURM_GPUS") {
			t.Errorf("got %s in %v, want %s", got, commands[i].Env, want)
		}
	}
}

func TestSrunKeepsWhatNamesItsClusterAndPolicy(t *testing.T) {
	env := stepEnv(system("WORKING_CLUSTER=far:[::1]:6817:1 OOM_KILL_STEP=1 HINT=nomultithread").Env, []variables{{}})
	if !env.Has("SLURM_WORKING_CLUSTER") || !env.Has("SLURM_OOM_KILL_STEP") || env.Has("SLURM_HINT") {
		t.Errorf("srun gets %v", env)
	}
}

func TestAgentsOnSlingshotShareOneVNI(t *testing.T) {
	const uneven = "\nNodes=n1 GRES=gpu:2\nNodes=n2 GRES=gpu:1\n"
	for version, external := range map[string]bool{"23.02.7": true, "23.11.0": false, "23.11.6": false, "23.11.7": true, "23.11.10": true} {
		sys := answering(system("JOB_NODELIST=n[1-2] GPUS=3", "etc/slurm/slurm.conf", "SwitchType=switch/hpe_slingshot"), "slurm "+version+uneven)
		way := Scheduler{}.Bootstrap(sys, scheduler.Choice{})
		commands, err := way.Commands([]string{"n1", "n2"}, func(string) []string { return []string{"agent"} })
		if err != nil || len(commands) != 1 || !way.Together || commands[0].Env.Has("SLURM_EXTERNAL_LAUNCHER") != external {
			t.Errorf("%s: got %v, %v", version, commands, err)
		}
	}
}

func planOn(flavor job.FlavorName, linkage job.Linkage, hosts ...int) *job.Plan {
	plan := &job.Plan{Facts: []*job.Facts{{Programs: []job.Linkage{linkage}}}}
	plan.Allocation.Shares = []job.Share{{Host: "n1", Slots: 2}, {Host: "n2", Slots: 2}}
	plan.World = job.World{
		Flavor:   job.Flavor{Name: flavor, Linked: true},
		Programs: []job.Program{{Argv: []string{"app"}}},
	}
	var ranks []job.Rank
	for _, host := range hosts {
		ranks = append(ranks, job.Rank{Host: host})
	}
	plan.World.RankMap = job.NewRankMap(ranks, []job.Host{{Name: "n1"}, {Name: "n2"}})
	return plan
}

func TestDirectCommand(t *testing.T) {
	const all, few = "pmix\nnone\ncray_shasta\npmi2\nversions available: pmix_v4", "none pmi2"
	for _, c := range []struct {
		plan          *job.Plan
		offered, want string
	}{
		{planOn(job.FlavorMPICH, job.Linkage{}, 0, 0, 1, 1), all, "--mpi=pmi2 --ntasks=4 --nodes=2 --ntasks-per-node=2 --distribution=block --nodelist=n[1-2] "},
		{planOn(job.FlavorOpenMPI, job.Linkage{}, 1, 0, 1), all, "--mpi=pmix --ntasks=3 --distribution=arbitrary --nodelist=n2,n1,n2 "},
		{planOn(job.FlavorMPICH, job.Linkage{}, 0, 1, 0), all, "--ntasks=3 --nodes=2 --distribution=plane=1 --nodelist=n[1-2] "},
		{planOn(job.FlavorMPICH, job.Linkage{}, 0, 1, 1), all, "--distribution=arbitrary --nodelist=n1,n2,n2 "},
		{planOn(job.FlavorUnknown, job.Linkage{}, 0, 0, 0), "none", "--mpi=none --ntasks=3 --overcommit "},
		{planOn(job.FlavorOpenMPI, job.Linkage{}, 0), "none pmix_v3", "--mpi=pmix_v3 "},
		{planOn(job.FlavorOpenMPI, job.Linkage{}, 0), "", "--mpi=pmix "},
		{planOn(job.FlavorOpenMPI, job.Linkage{}, 0), few, "needs srun --mpi=pmix, but this Slurm offers only none, pmi2"},
		{planOn(job.FlavorMVAPICH, job.Linkage{SchedulerPMI: true}, 0), all, "--mpi=none "},
		{planOn(job.FlavorCray, job.Linkage{}, 0), all, "--mpi=cray_shasta "},
		{planOn(job.FlavorCray, job.Linkage{}, 0), few, "/bin/srun --ntasks=1 "},
		{planOn(job.FlavorIntel, job.Linkage{}, 0), all, "set I_MPI_PMI_LIBRARY"},
	} {
		handover, err := (Scheduler{}).Direct(answering(system("JOB_NODELIST=n[1-2]"), c.offered), c.plan, scheduler.Entry{})
		if got := fmt.Sprint(handover.Argv, err); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestIntelsPMILibraryIsFoundButNeverOverridden(t *testing.T) {
	sys, plan := answering(system("JOB_NODELIST=n[1-2]", "usr/lib64/libpmi2.so.0", ""), "pmi2"), planOn(job.FlavorIntel, job.Linkage{}, 0)
	if got, err := (Scheduler{}).Direct(sys, plan, scheduler.Entry{}); err != nil || len(got.Assignments) != 1 || got.Assignments[0].Value != "/usr/lib64/libpmi2.so.0" {
		t.Errorf("got %v, %v", got.Assignments, err)
	}
	sys.Env = sys.Env.With("I_MPI_PMI_LIBRARY=/mine/libpmi2.so")
	if got, err := (Scheduler{}).Direct(sys, plan, scheduler.Entry{}); err != nil || len(got.Assignments) != 0 {
		t.Errorf("got %v, %v", got.Assignments, err)
	}
}

func TestLongHostListGoesIntoAFile(t *testing.T) {
	hosts := make([]int, 40000)
	hosts[0] = 1
	got, err := (Scheduler{}).Direct(answering(system("JOB_NODELIST=n[1-2]"), ""), planOn(job.FlavorMPICH, job.Linkage{}, hosts...), scheduler.Entry{})
	if err != nil || !strings.Contains(fmt.Sprint(got.Argv), "--nodelist="+job.HandoverFile) || got.File != "n2\n"+strings.Repeat("n1\n", 39999) {
		t.Errorf("got %v, %v", got.Argv, err)
	}
}

func TestEndedTasksAreReadFromSrunsComplaints(t *testing.T) {
	said := `slurmstepd: error: execve(): /opt/mpishim: No such file or directory
srun: error: n[2-3]: tasks 1-2: Exited with exit code 2
srun: Job 7 step creation temporarily disabled, retrying
srun: error: Unable to create step for job 7: task count is invalid here
srun: error: gpu9: task 5: Killed`
	if got, want := endedOn(said), []string{"n2", "n3", "gpu9"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
