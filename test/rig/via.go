package rig

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

// User makes `on` and later allocations run as one of the cluster's ordinary users, user1 or user2,
// and hands the test's folders to that user.
func (s *Sandbox) User(name string) {
	s.t.Helper()
	s.Need("root", "exec:setpriv")
	s.Setenv("CLUSTER_USER", name)
	uid, err := strconv.Atoi(strings.TrimSpace(s.Output("on", "here", "id", "-u")))
	check(s.t, err)
	check(s.t, filepath.WalkDir(s.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() { // a file may be a link to a binary that all tests share
			return err
		}
		return os.Chown(path, uid, uid)
	}))
}

// Allocate gets a Slurm allocation for the rest of the test and sets its variables, so that later
// commands run as in salloc's shell.
func (s *Sandbox) Allocate(options ...string) {
	s.t.Helper()
	salloc := s.Command(slices.Concat([]string{"on", "login", "salloc", "--kill-command"}, options)...)
	// It belongs to the cluster, which ends it, and does not count among the test's processes.
	salloc.Dir, salloc.Env = "/", s.Env.Only(job.Names{"PATH", "CLUSTER_*"})
	s.hold(salloc, "SLURM_*")
}

// hold starts a job whose script sleeps for the rest of the test, and takes over some of its variables.
func (s *Sandbox) hold(submit *exec.Cmd, variables ...string) {
	s.t.Helper()
	file := filepath.Join(s.home, "allocation")
	check(s.t, os.RemoveAll(file))
	submit.Args = append(submit.Args, "sh", "-c", `env -0 >"$0.new"; mv "$0.new" "$0"; exec sleep infinity`, file)
	failure := make(chan error, 1)
	go func() {
		_, err := output(submit)
		failure <- err
	}()
	if !Eventually(func() bool { return exists(file) || len(failure) > 0 }) {
		s.t.Fatalf("%q is still waiting", submit.Args)
	}
	if len(failure) > 0 {
		s.t.Fatal(<-failure)
	}
	text, err := os.ReadFile(file)
	check(s.t, err)
	s.Env = s.Env.With(splitEnv(string(text)).Only(variables)...)
}

// installStandIn puts a stand-in's commands on PATH, for use from n1.
func (s *Sandbox) installStandIn(kind string) {
	s.t.Helper()
	site := filepath.Join(s.home, "site-"+kind)
	s.Output(s.GoBuild("./test/standins"), site, kind)
	s.Env = s.Env.With("PATH="+s.Env.Get("PATH")+":"+filepath.Join(site, "bin"), "FROM=n1")
	if user := s.Env.Get("CLUSTER_USER"); user != "" {
		s.User(user)
	}
}

// enterPBS holds a job of the stand-in for OpenPBS or Torque, so that later commands on n1 run as in
// its script.
func (s *Sandbox) enterPBS(kind string) {
	s.t.Helper()
	s.installStandIn(kind)
	s.hold(s.Command("on", "n1", "pbs_job", "n1,n1,n2,n2"), "PBS_*", "NCPUS")
	s.standing = slices.Collect(maps.Keys(s.Processes()))
}

// Via prepares one of the ways in which `on $FROM mpirun -n 4` can reach its hosts. "local" is this
// machine alone. The others give two slots on each of n1 and n2: "ssh" and "slurm" from the host
// login, and the stand-ins "openpbs", "torque", "pals", "lsf" and "flux" from n1.
// It keeps a cluster that the test has.
func (s *Sandbox) Via(way string) {
	s.t.Helper()
	if way != "local" && s.Env.Get("CLUSTER_DIR") == "" {
		s.Need("cluster")
	}
	s.Setenv("FROM", "login")
	switch way {
	case "local":
		s.Setenv("FROM", "here")
	case "ssh":
		hosts := filepath.Join(s.home, "hosts")
		check(s.t, os.WriteFile(hosts, []byte("n1:2\nn2:2\n"), 0o644))
		s.Setenv("HYDRA_HOST_FILE", hosts)
	case "slurm":
		s.Allocate("--nodelist=n1,n2", "--nodes=2", "--ntasks-per-node=2")
	case "openpbs", "torque":
		s.enterPBS(way)
	case "pals":
		s.enterPBS("openpbs")
		s.installStandIn(way)
	case "lsf":
		s.installStandIn(way)
		s.Env = s.Env.With("LSB_JOBID=7", "LSB_MCPU_HOSTS=n1 2 n2 2")
	case "flux":
		s.installStandIn(way)
		s.Env = s.Env.With("FLUX_URI=local:///flux/local-0", "STANDIN_BROKERS=n[1-2]")
	default:
		s.t.Fatalf("no way to reach hosts is called %q", way)
	}
}
