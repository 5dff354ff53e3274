package pbs

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

func system(files map[string]string, env ...string) machine.System {
	disk := fstest.MapFS{}
	for name, text := range files {
		disk[strings.TrimPrefix(name, "/")] = &fstest.MapFile{Data: []byte(text), Mode: 0o755}
	}
	return machine.System{FS: disk, Dir: "/", Env: job.Env{"PBS_ENVIRONMENT=PBS_BATCH", "PBS_JOBID=7.srv", "HOME=/home/u"}.With(env...)}
}

func TestJobsCapturedFromOpenPBS(t *testing.T) {
	for name, want := range map[string]struct{ id, lines string }{
		"array":     {"35[3].n1", "n1 n1 n2 n2"},
		"hybrid":    {"23.n1", "n1 n1 n2 n2"},
		"nodes-ppn": {"24.n1", "n1 n1 n1 n2 n2 n2"},
		"uneven":    {"25.n1", "n1 n2 n2 n2 n3 n3 n3"},
	} {
		text, err := os.ReadFile("testdata/openpbs-23.06-" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		_, rest, _ := strings.Cut(string(text), "# environment\n")
		variables, nodes, _ := strings.Cut(rest, "# node file\n")
		env := job.Env(strings.Fields(variables))
		got, err := (Scheduler{}).Allocation(system(map[string]string{env.Get("PBS_NODEFILE"): nodes}, env...))
		wanted := job.Allocation{Scheduler: "pbs", JobID: want.id, Shares: job.SharesOf(strings.Fields(want.lines)), ThreadsUnasked: true, Managed: true}
		if diff := cmp.Diff(wanted, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestNodeFileAsPeopleSaveIt(t *testing.T) {
	got, err := (Scheduler{}).Allocation(system(map[string]string{"/f": "\ufeff n2\t\r\n\r\n# spare\r\nn1\r\nn2"}, "PBS_NODEFILE=/f"))
	if diff := cmp.Diff(job.SharesOf([]string{"n2", "n1", "n2"}), got.Shares); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestFaultsNameTheVariable(t *testing.T) {
	files := map[string]string{"/empty": "\n", "/slots": "n1\nn2 slots=4\n", "/option": "-oProxyCommand\n", "/good": "n1\n"}
	for env, want := range map[string]string{
		"PBS_NODEFILE=":                 "PBS_NODEFILE is not set",
		"PBS_NODEFILE=/gone":            "cannot read PBS_NODEFILE, /gone",
		"PBS_NODEFILE=/empty":           "PBS_NODEFILE, /empty, names no host",
		"PBS_NODEFILE=/slots":           "line 2 of PBS_NODEFILE",
		"PBS_NODEFILE=/option":          "line 1 of PBS_NODEFILE",
		"PBS_NODEFILE=/good PBS_JOBID=": "PBS_JOBID is not set",
	} {
		if _, err := (Scheduler{}).Allocation(system(files, strings.Fields(env)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", env, err, want)
		}
	}
}

func TestTorqueCountThatDisagreesIsNamed(t *testing.T) {
	got, err := (Scheduler{}).Allocation(system(map[string]string{"/aux/7.srv": "n1\n"}, "PBS_NODEFILE=/aux/7.srv", "PBS_VERSION=TORQUE-6.1", "PBS_NP=4"))
	if err != nil || got.Scheduler != torqueName || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "PBS_NP is 4") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTasksAreRoutedByTheOriginalNodeFile(t *testing.T) {
	sys := system(map[string]string{
		"/etc/pbs.conf": "PBS_EXEC=/pbs\nPBS_HOME=/spool\n", "/pbs/bin/pbs_tmrsh": "", "/pbs/bin/pbsdsh": "",
		"/spool/aux/7.srv": "n1\nn1\nn2\nn2\n", "/copy": "n1\nn2\n",
	}, "PBS_NODEFILE=/copy")
	for tool, want := range map[string]string{"pbs": "/pbs/bin/pbs_tmrsh n2 agent n2", "pbsdsh": "/pbs/bin/pbsdsh -n 2 -- agent n2"} {
		commands, err := (Scheduler{}).Bootstrap(sys, scheduler.Choice{Word: tool}).Commands([]string{"n2"},
			func(host string) []string { return []string{"agent", host} })
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(commands[0].Argv, " "); got != want || commands[0].Env.Get("PBS_NODEFILE") != "/spool/aux/7.srv" {
			t.Errorf("%s: got %s in %v", tool, got, commands[0].Env)
		}
	}
}

func TestTheSecretGoesToAFolderThatHostsShare(t *testing.T) {
	files := map[string]string{"/home/u/f": "", "/scratch/f": "", "/run/f": "", "/var/tmp/pbs.7.srv/home/f": ""}
	for env, want := range map[string]string{
		"HOME=/scratch":                 "/scratch",
		"HOME=/scratch TMPDIR=/scratch": "/scratch",
		"HOME=/var/tmp/pbs.7.srv":       "/home/u",
		"HOME=/var/tmp/pbs.7.srv/home":  "/home/u",
		"HOME=":                         "/home/u",
		"HOME=/gone PBS_O_HOME=/gone":   "/run",
	} {
		sys := system(files, strings.Fields("TMPDIR=/var/tmp/pbs.7.srv PBS_O_HOME=/home/u PBS_O_WORKDIR=/run "+env)...)
		if got := (Scheduler{}).Bootstrap(sys, scheduler.Choice{Word: "pbs"}).SecretFolder; got != want {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}
