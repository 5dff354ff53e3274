package schedulers

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/machine"
	"mpishim/job"
)

const (
	slurmJob = "SLURM_JOB_ID=1 SLURM_JOB_NODELIST=n1 SLURM_TASKS_PER_NODE=1 "
	pbsJob   = "PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=7 PBS_NODEFILE=/nodes HOME=/home "
)

func system(env, programs string) machine.System {
	disk := fstest.MapFS{"nodes": {Data: []byte("n1\n")}}
	for _, name := range strings.Fields(programs) {
		disk["bin/"+name] = &fstest.MapFile{Mode: 0o755}
	}
	return machine.System{
		Env: strings.Fields("PATH=/bin " + env), Dir: "/", FS: disk,
		Run: func(job.Command) ([]byte, error) { return nil, errors.ErrUnsupported },
	}
}

func TestSchedulerAndBootstrap(t *testing.T) {
	for _, c := range []struct {
		env, programs, scheduler, bootstrap, exec string
		want                                      string
	}{
		{programs: "srun aprun apstat", want: "none ssh"},
		{env: "PBS_JOBID=7", want: "none ssh"},
		{env: slurmJob, programs: "srun", want: "slurm srun"},
		{env: slurmJob, want: "slurm ssh"},
		{env: slurmJob + pbsJob, programs: "srun aprun apstat", want: "slurm srun"},
		{env: slurmJob + pbsJob, programs: "srun pbs_tmrsh", scheduler: "PBS", want: "pbs pbs_tmrsh"},
		{env: slurmJob, programs: "srun", scheduler: "none", want: "none ssh"},
		{env: slurmJob, programs: "srun", bootstrap: "local", want: "slurm local"},
		{env: slurmJob, programs: "srun", exec: "/site/rsh-like", want: "slurm ssh"},
		{env: slurmJob + "BASIL_RESERVATION_ID=5", programs: "aprun apstat", want: "alps aprun"},
		{env: pbsJob, programs: "pbs_tmrsh pbsdsh", want: "pbs pbs_tmrsh"},
		{env: pbsJob, programs: "pbs_tmrsh pbsdsh", exec: "pbsdsh", want: "pbs pbsdsh"},
		{env: pbsJob, programs: "aprun", want: "pbs ssh"},
		{env: pbsJob, programs: "aprun apstat", want: "alps aprun"},
		{env: pbsJob + "PBS_VERSION=TORQUE-6.1", programs: "pbsdsh", want: "torque pbsdsh"},
	} {
		sys := system(c.env, c.programs)
		alloc, err := Detect(sys, c.scheduler)
		way, wayErr := Bootstrap(sys, alloc, c.bootstrap, job.Reach{Exec: strings.Fields(c.exec)})
		if got := string(alloc.Scheduler) + " " + way.Name; err != nil || wayErr != nil || got != c.want {
			t.Errorf("%+v: got %s, %v, %v", c, got, err, wayErr)
		}
	}
}

func TestTheInnermostJobWins(t *testing.T) {
	for daemon, want := range map[string]job.Scheduler{"pbs_mom": "pbs", "slurmstepd": "slurm", "sshd": "slurm"} {
		sys := system(slurmJob+pbsJob, "")
		disk, _ := sys.FS.(fstest.MapFS)
		disk["proc/self/stat"] = &fstest.MapFile{Data: []byte("9 (mpirun) S 8 9 9 0")}
		disk["proc/8/stat"] = &fstest.MapFile{Data: []byte("8 (" + daemon + ") S 0 8 8 0")}
		if alloc, err := Detect(sys, ""); err != nil || alloc.Scheduler != want {
			t.Errorf("below %s: got %s, %v", daemon, alloc.Scheduler, err)
		}
	}
}

func TestUnknownChoicesAreUsageErrors(t *testing.T) {
	_, schedulerErr := Detect(system("", ""), "slrum")
	_, bootstrapErr := Bootstrap(system("", ""), job.Allocation{}, "slrum", job.Reach{})
	for _, err := range []error{schedulerErr, bootstrapErr} {
		if job.StatusOf(err) != job.StatusUsage || !strings.Contains(err.Error(), "did you mean slurm") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlySSHGetsSSHOptions(t *testing.T) {
	reach := job.Reach{Exec: []string{"/usr/bin/ssh", "-p22"}, Args: []string{"-oConnectTimeout=1"}}
	way, _ := Bootstrap(system("", ""), job.Allocation{}, "", reach)
	if got := strings.Join(way.Shell, " "); !strings.HasPrefix(got, "/usr/bin/ssh -p22 -oConnectTimeout=1 ") || !strings.Contains(got, "BatchMode=yes") {
		t.Errorf("got %s", got)
	}
	if way, _ = Bootstrap(system("", ""), job.Allocation{}, "", job.Reach{Exec: []string{"kubexec"}}); !slices.Equal(way.Shell, []string{"kubexec"}) {
		t.Errorf("got %v", way.Shell)
	}
}

func TestSchedulersBootstrapOutsideAJobFailsOnlyWhenUsed(t *testing.T) {
	for name, want := range map[string]string{"slurm": "SLURM_JOB_ID", "pbs": "PBS_ENVIRONMENT"} {
		way, err := Bootstrap(system("HOME=/home", "srun pbs_tmrsh"), job.Allocation{}, name, job.Reach{})
		if err != nil || way.IncludesLocal {
			t.Fatalf("%s: %+v, %v", name, way, err)
		}
		if _, err := way.Commands([]string{"n2"}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestVisibleDevicesTravelOnlyWithoutAScheduler(t *testing.T) {
	for scheduler, want := range map[job.Scheduler]bool{job.SchedulerNone: false, "slurm": true, "pbs": true} {
		if got := Inheritance(system("", ""), job.Allocation{Scheduler: scheduler}, nil).Local.Match("CUDA_VISIBLE_DEVICES"); got != want {
			t.Errorf("%s: belongs to the host: %v", scheduler, got)
		}
	}
}

func TestHydraTakesItsHostsFromALoneNodeFile(t *testing.T) {
	alloc, _ := Detect(system("PBS_NODEFILE=/nodes", ""), "")
	if got := ForRequest(alloc, job.Request{Dialect: job.DialectHydra}); len(got.Shares) != 1 || got.Warnings != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAListMayHaveMoreSlotsThanAJobThatNoVendorReads(t *testing.T) {
	for _, c := range []struct {
		scheduler job.Scheduler
		entries   []job.HostEntry
		replaces  bool
	}{
		{"oar", []job.HostEntry{{Name: "n1", Slots: 4, Counted: true}}, true},
		{"oar", []job.HostEntry{{Name: "n1"}, {Name: "n1"}, {Name: "n1"}}, true},
		{"oar", []job.HostEntry{{Name: "n1"}, {Name: "n1"}}, false},
		{"oar", []job.HostEntry{{Name: "n1", Slots: 4, Counted: true}, {Name: "n2"}}, false},
		{"kubeflow", []job.HostEntry{{Name: "localhost"}}, true},
		{"sge", []job.HostEntry{{Name: "n1", Slots: 4, Counted: true}}, false},
	} {
		alloc := job.Allocation{Scheduler: c.scheduler, Shares: []job.Share{{Host: "n1", Slots: 2}}}
		if got := ForRequest(alloc, job.Request{Layout: job.Layout{Hosts: job.HostList{Entries: c.entries}}}); (got.Shares == nil) != c.replaces {
			t.Errorf("%+v: got %v", c, got.Shares)
		}
	}
}

func TestALonePBSVariableIsNotIgnoredInSilence(t *testing.T) {
	named := job.Request{Layout: job.Layout{Hosts: job.HostList{Kind: job.HostsFile, Entries: make([]job.HostEntry, 1)}}}
	for _, name := range []string{"PBS_JOBID", "PBS_NODEFILE"} {
		sys := system(name+"=/nodes", "")
		alloc, _ := Detect(sys, "")
		if got := ForRequest(alloc, job.Request{Dialect: job.DialectOpenMPI5}).Warnings; len(got) != 1 || !strings.HasPrefix(got[0], name+" is set") {
			t.Errorf("%s: got the warnings %q", name, got)
		}
		ignored, _ := Detect(sys, "none")
		if got := slices.Concat(ignored.Warnings, ForRequest(alloc, named).Warnings); len(got) > 0 {
			t.Errorf("%s: warned a user who has chosen the hosts: %q", name, got)
		}
	}
}
