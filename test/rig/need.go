package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Need skips the test when one of the real parts is missing, or fails it under CI=true. The parts:
//
//	cluster[:N]          hosts n1 to n4, or nN, and login, with sshd and Slurm; to be left as found
//	scratch-cluster[:N]  new hosts with only sshd, which the test may alter or break
//	scratch-slurm[:N]    the same with Slurm
//	scratch-system[:N]   the same, and packages that the test installs there vanish with the hosts
//	memory-cgroup        a cgroup for the program with-memory
//	mpi:NAME             one of the libraries of test/tools/mpis
//	apptainer            Apptainer, which "mpis env apptainer" puts on PATH
//	exec:NAME            a program of the system
//	file:PATH            a file
//	root                 the rights of root
//	slow                 a run without -short
func (s *Sandbox) Need(parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if testing.Short() && (part == "slow" || strings.Contains(part, "cluster") || strings.HasPrefix(part, "scratch")) {
			s.skip("-short leaves out slow tests and the cluster")
		}
		reason, err := s.rig.lacks(part)
		check(s.t, err)
		if reason != "" && os.Getenv("CI") == "true" {
			s.t.Fatalf("%s, and CI=true allows no skip", reason)
		} else if reason != "" {
			s.skip(reason + " (`make test` sets that up)")
		}
	}
	for _, part := range parts {
		switch kind, count, _ := strings.Cut(part, ":"); kind {
		case "cluster":
			c, err := s.rig.borrowCluster(s.hostCount(count))
			check(s.t, err)
			s.use(c, s.rig.returnCluster)
		case "scratch-cluster":
			c, err := s.rig.startCluster(s.hostCount(count), "CLUSTER_SLURM=0")
			check(s.t, err)
			s.use(c, cluster.down)
		case "memory-cgroup":
			s.makeMemoryCgroup()
		case "scratch-system":
			c, err := s.rig.startCluster(s.hostCount(count), "CLUSTER_OVERLAY=1")
			check(s.t, err)
			s.use(c, cluster.down)
		case "scratch-slurm":
			c, err := s.rig.startCluster(s.hostCount(count))
			check(s.t, err)
			s.use(c, cluster.down)
		}
	}
}

func (s *Sandbox) hostCount(text string) int {
	s.t.Helper()
	hosts, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(defaultHosts)))
	check(s.t, err)
	return hosts
}

func (s *Sandbox) use(c cluster, release func(cluster) error) {
	s.Setenv("CLUSTER_DIR", c.dir)
	s.t.Cleanup(func() {
		s.killAll()
		if s.t.Failed() { // it may have left the hosts in any state
			release = cluster.down
		}
		check(s.t, release(c))
	})
}

func (s *Sandbox) skip(reason string) {
	s.t.Helper()
	s.rig.mu.Lock()
	s.rig.skipped[reason]++
	s.rig.mu.Unlock()
	s.t.Skip(reason)
}

// lacks says why a part is not to be had, or returns "".
func (r *Rig) lacks(part string) (string, error) {
	switch kind, name, _ := strings.Cut(part, ":"); kind {
	case "cluster", "scratch-cluster", "scratch-slurm", "scratch-system":
		return r.lacksCluster(), nil
	case "memory-cgroup":
		return r.lacksMemoryCgroup(), nil
	case "mpi":
		if !r.succeeds(r.tool("mpis"), "has", name) {
			return "the MPI library " + name + " is not installed", nil
		}
	case "apptainer":
		if !r.succeeds(r.tool("mpis"), "has", kind) {
			return "Apptainer is not installed", nil
		}
	case "exec":
		return r.lacksProgram(name), nil
	case "file":
		if !exists(name) {
			return name + " is not installed", nil
		}
	case "root":
		if os.Geteuid() != 0 {
			return "the test needs root", nil
		}
	case "slow":
	default:
		return "", fmt.Errorf("no real part is called %q", part)
	}
	return "", nil
}

func (r *Rig) lacksProgram(name string) string {
	if !exists(filepath.Join(r.dir, "system", name)) {
		return name + " is not installed"
	}
	return ""
}

// succeeds asks a command once and remembers the answer.
func (r *Rig) succeeds(argv ...string) bool {
	return r.once(strings.Join(argv, " "), exec.Command(argv[0], argv[1:]...).Run) == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
