package rig

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const defaultHosts = 4

// A cluster is a running instance of test/tools/cluster.
type cluster struct {
	tool, dir string
	hosts     int
}

func (c cluster) run(env []string, args ...string) (string, error) {
	cmd := exec.Command(c.tool, args...)
	cmd.Dir = "/"
	cmd.Env = append([]string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "CLUSTER_DIR=" + c.dir}, env...)
	return output(cmd)
}

func (c cluster) down() error {
	_, err := c.run(nil, "down")
	return err
}

// drain ends Slurm's jobs, and reports whether all of its CPUs came free.
func (c cluster) drain() bool {
	_, err := c.run(nil, "on", "n1", "timeout", "5", "sh", "-c", fmt.Sprintf(
		`until [ "$(sinfo -h -t idle -o %%D)" = %d ] && [ -z "$(squeue -h)" ]; do scancel -p main; sleep 0.05; done`,
		c.hosts))
	return err == nil
}

// HostPath spells a path of one of the cluster's hosts so that the test can reach it.
func (s *Sandbox) HostPath(host, path string) string {
	s.t.Helper()
	pid, err := os.ReadFile(filepath.Join(s.Env.Get("CLUSTER_DIR"), host+".pid"))
	check(s.t, err)
	return filepath.Join("/proc", strings.TrimSpace(string(pid)), "root", path)
}

func (r *Rig) startCluster(hosts int, env ...string) (cluster, error) {
	c := cluster{tool: r.tool("cluster"), dir: filepath.Join(r.dir, "cluster-"+rand.Text()[:6]), hosts: hosts}
	_, err := c.run(env, "up", strconv.Itoa(hosts))
	return c, err
}

// borrowCluster gives one test a cluster to itself, so that tests never wait for each other's
// allocations. There are at most as many as there are tests running at once.
func (r *Rig) borrowCluster(hosts int) (cluster, error) {
	r.mu.Lock()
	if i := slices.IndexFunc(r.idle, func(c cluster) bool { return c.hosts == hosts }); i >= 0 {
		defer r.mu.Unlock()
		c := r.idle[i]
		r.idle = slices.Delete(r.idle, i, i+1)
		return c, nil
	}
	r.mu.Unlock()
	return r.startCluster(hosts)
}

func (r *Rig) returnCluster(c cluster) error {
	if c.hosts > defaultHosts || !c.drain() {
		return c.down()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, c)
	return nil
}

func (r *Rig) lacksCluster() string {
	if os.Geteuid() != 0 {
		return "the test cluster needs root"
	}
	for _, program := range []string{"ip", "nft", "nsenter", "setpriv", "ssh", "sshd", "munged", "slurmctld", "slurmd", "srun"} {
		if reason := r.lacksProgram(program); reason != "" {
			return "the test cluster needs " + program
		}
	}
	if !r.succeeds("unshare", "-n", "-u", "-m", "-i", "true") {
		return "the test cluster needs the right to make namespaces"
	}
	return ""
}
