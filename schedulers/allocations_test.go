package schedulers

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
)

// withFile makes text both the content of /f and the answer of "flux resource R".
func withFile(env, programs, text string) machine.System {
	sys := system(env, programs)
	disk, _ := sys.FS.(fstest.MapFS)
	disk["f"] = &fstest.MapFile{Data: []byte(text)}
	sys.Run = func(command job.Command) ([]byte, error) {
		if command.Argv[1] != "resource" {
			return nil, errors.ErrUnsupported
		}
		return []byte(text), nil
	}
	return sys
}

func TestEachSchedulersHostsAndWay(t *testing.T) {
	const (
		sge      = "SGE_ROOT=/sge JOB_ID=4 PE_HOSTFILE=/f HOME=/home "
		lsf      = "LSB_JOBID=4 "
		kubeflow = "K_MPI_JOB_ROLE=launcher HYDRA_HOST_FILE=/f"
		brokers  = `{"execution":{"nodelist":["a[1-2]","a2"],"R_lite":[{"rank":"3,5","children":{"core":"0"}},{"rank":"1","children":{"core":"0-3"}}]}}`
	)
	for _, c := range []struct{ env, programs, file, want string }{
		{"SGE_ROOT=/sge LSF_BINDIR=/bin JOB_ID=4 OAR_JOB_ID=4 K_MPI_JOB_ROLE=worker", "qrsh blaunch oarsh", "", "none [] ssh"},
		{sge + "SGE_RSH_COMMAND=builtin", "qrsh", "\ufeffa 2 q1@a UNDEFINED\r\nb\t1 q1@b 0,0:0,1\r\n\r\na 1 q2@a <NULL>", "sge [{a 3} {b 1}] qrsh"},
		{sge, "qrsh", "a 2 q", "sge [{a 2}] ssh"},
		{sge, "", "a 2\nb many", `line 2 of PE_HOSTFILE, /f, is not a host and its slots: "b many"`},
		{sge, "", "a 0", "PE_HOSTFILE gives no slots"},
		{"OAR_JOB_ID=4 OAR_NODE_FILE=/f", "oarsh", "a\nb\na\n", "oar [{a 2} {b 1}] oarsh"},
		{"OAR_JOB_ID=4 OAR_NODEFILE=/gone", "", "", "cannot read OAR_NODEFILE"},
		{lsf + "LSB_MCPU_HOSTS=a\t2\tb\t1\ta\t1 LSB_AFFINITY_HOSTFILE=/f", "blaunch", "", "lsf [{a 3} {b 1}] blaunch"},
		{lsf + "LSB_MCPU_HOSTS=launch\t1\tb\t4 CSM_ALLOCATION_ID=9", "blaunch", "", "lsf [{b 4}] ssh"},
		{lsf + "LSB_HOSTS=a\ta\tb", "", "", "lsf [{a 2} {b 1}] ssh"},
		{lsf + "LSB_DJOB_HOSTFILE=/f", "", "a\na\nb", "lsf [{a 2} {b 1}] ssh"},
		{lsf + "LSB_MCPU_HOSTS=a\t2\tb", "", "", `LSB_MCPU_HOSTS has "b" where`},
		{lsf + "LSB_MCPU_HOSTS=a\t1 LSB_AFFINITY_HOSTFILE=/f", "", "a x", "line 1 of LSB_AFFINITY_HOSTFILE"},
		{"FLUX_URI=local:///s " + slurmJob, "flux srun", brokers, "flux [{a1 4} {a2 2}] flux"},
		{"FLUX_URI=local:///s", "flux", `{"execution":{"nodelist":["a"]}}`, "0 brokers, but 1 hosts"},
		{"FLUX_URI=local:///s FLUX_JOB_ID=f FLUX_JOB_SIZE=2 FLUX_TASK_RANK=2 FLUX_TASK_LOCAL_ID=0", "", "", "FLUX_TASK_RANK is 2 in a job of 2"},
		{"FLUX_URI=local:///s FLUX_JOB_ID=f FLUX_JOB_SIZE=5 FLUX_JOB_NNODES=2 FLUX_TASK_RANK=2 FLUX_TASK_LOCAL_ID=0", "", "", "flux [{node0 3} {node1 2}]"},
		{pbsJob, "mpiexec aprun pbs_tmrsh", "", "pals [{n1 1}] pals"},
		{pbsJob, "mpiexec pbs_tmrsh", "", "pbs [{n1 1}] pbs_tmrsh"},
		{"COBALT_NODEFILE=/f", "", "a\nb", "cobalt [{a 1} {b 1}] ssh"},
		{"LOADL_HOSTFILE=/f", "", "a\na\nb", "loadleveler [{a 2} {b 1}] ssh"},
		{kubeflow, "", "w-0.j.ns.svc:2\nw-1.j.ns.svc slots=3\nw-2\n", "kubeflow [{w-0.j.ns.svc 2} {w-1.j.ns.svc 3} {w-2 1}] ssh"},
		{"K_MPI_JOB_ROLE=launcher", "", "", "/etc/mpi/hostfile"},
	} {
		sys := withFile("", c.programs, c.file)
		sys.Env = sys.Env.With(strings.Split(strings.TrimSpace(c.env), " ")...)
		alloc, err := Detect(sys, "")
		way, _ := Bootstrap(sys, alloc, "", job.Reach{})
		if got := fmt.Sprintf("%s %v %s %v", alloc.Scheduler, alloc.Shares, way.Name, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.env, got, c.want)
		}
	}
}

func TestGridEnginesBindingCutsTheCPUs(t *testing.T) {
	allowed := intset.Set{0, 1, 2, 3}
	for want, env := range map[string]job.Env{
		"1,3": {"JOB_ID=4", "SGE_BINDING=3 1 9 "},
		"0-3": {"SGE_BINDING=1"},
	} {
		if got := GrantedCPUs(env, allowed).String(); got != want {
			t.Errorf("%q: got %s", env, got)
		}
	}
}

func TestOutsideAJobDetectionRunsNothing(t *testing.T) {
	sys := system("SGE_ROOT=/sge LSF_BINDIR=/bin", "flux qrsh blaunch oarsh mpiexec srun")
	sys.Run = func(command job.Command) ([]byte, error) {
		t.Errorf("ran %v", command.Argv)
		return nil, nil
	}
	if alloc, err := Detect(sys, ""); err != nil || alloc.Scheduler != job.SchedulerNone || alloc.Warnings != nil {
		t.Errorf("got %+v, %v", alloc, err)
	}
}

// BenchmarkOutsideAJob is all that a launch asks of this package where there is no scheduler.
func BenchmarkOutsideAJob(b *testing.B) {
	sys := system("", "")
	for i := range 100 {
		sys.Env = append(sys.Env, fmt.Sprintf("VARIABLE_%d=value", i))
	}
	for b.Loop() {
		alloc, _ := Detect(sys, "")
		_, _ = Bootstrap(sys, alloc, "", job.Reach{})
		_, _ = Dialect(sys, ""), SignsInLibraries()
		_, _ = GrantedGPUs(sys.Env), GrantedCPUs(sys.Env, nil)
		Inheritance(sys, alloc, RankEnv(alloc, sys.Env))
	}
}
