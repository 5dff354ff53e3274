package rig

import (
	"os"
	"path/filepath"
	"slices"

	"mpishim/job"
)

// Allocate gets a Slurm allocation for the rest of the test and sets its variables, so that later
// commands run as in salloc's shell.
func (s *Sandbox) Allocate(options ...string) {
	s.t.Helper()
	file := filepath.Join(s.home, "allocation")
	check(s.t, os.RemoveAll(file))
	salloc := s.Command(slices.Concat([]string{"on", "login", "salloc", "--kill-command"}, options,
		[]string{"sh", "-c", `env -0 >"$0.new"; mv "$0.new" "$0"; exec sleep infinity`, file})...)
	// It belongs to the cluster, which ends it, and does not count among the test's processes.
	salloc.Dir, salloc.Env = "/", s.Env.Only(job.Names{"PATH", "CLUSTER_DIR"})
	failure := make(chan error, 1)
	go func() {
		_, err := output(salloc)
		failure <- err
	}()
	if !Eventually(func() bool { return exists(file) || len(failure) > 0 }) {
		s.t.Fatalf("salloc %q is still waiting", options)
	}
	if len(failure) > 0 {
		s.t.Fatal(<-failure)
	}
	text, err := os.ReadFile(file)
	check(s.t, err)
	s.Env = s.Env.With(splitEnv(string(text)).Only(job.Names{"SLURM_*"})...)
}

// Via prepares one of the ways in which `on $FROM mpirun -n 4` can reach its hosts: "local" is this
// machine alone; "ssh" and "slurm" give two slots on each of n1 and n2, from the host login.
func (s *Sandbox) Via(way string) {
	s.t.Helper()
	s.Setenv("FROM", "login")
	switch way {
	case "local":
		s.Setenv("FROM", "here")
	case "ssh":
		s.Need("cluster")
		hosts := filepath.Join(s.home, "hosts")
		check(s.t, os.WriteFile(hosts, []byte("n1:2\nn2:2\n"), 0o644))
		s.Setenv("HYDRA_HOST_FILE", hosts)
	case "slurm":
		s.Need("cluster")
		s.Allocate("--nodelist=n1,n2", "--nodes=2", "--ntasks-per-node=2")
	default:
		s.t.Fatalf("no way to reach hosts is called %q", way)
	}
}
