package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// memoryParent returns the cgroup below which one with a memory limit can be made, or "".
func memoryParent() string {
	own, _ := os.ReadFile("/proc/self/cgroup") // without it there is none
	unified := ""
	for line := range strings.Lines(string(own)) {
		if _, path, found := strings.Cut(strings.TrimSpace(line), ":memory:"); found {
			return filepath.Join("/sys/fs/cgroup/memory", path)
		} else if path, found := strings.CutPrefix(strings.TrimSpace(line), "0::"); found {
			unified = filepath.Join("/sys/fs/cgroup", path)
		}
	}
	// In version 2, only a cgroup without processes can hand the controller down.
	for dir := unified; strings.HasPrefix(dir, "/sys/fs/cgroup"); dir = filepath.Dir(dir) {
		if handed, _ := os.ReadFile(dir + "/cgroup.subtree_control"); strings.Contains(string(handed), "memory") {
			return dir
		}
	}
	return ""
}

func (r *Rig) lacksMemoryCgroup() string {
	if parent := memoryParent(); os.Geteuid() != 0 || parent == "" || !r.succeeds("test", "-w", parent) {
		return "the test needs the right to make a memory cgroup"
	}
	return ""
}

// makeMemoryCgroup makes the cgroup that the program with-memory enters.
func (s *Sandbox) makeMemoryCgroup() {
	s.t.Helper()
	dir := filepath.Join(memoryParent(), filepath.Base(s.rig.dir)+"-"+filepath.Base(s.home))
	check(s.t, os.Symlink(dir, filepath.Join(s.home, "cgroup"))) // for sweep, which removes it
	check(s.t, os.Mkdir(dir, 0o755))
	// The cluster's hosts have a /sys of their own, and reach ours through this process.
	s.Setenv("RIG_CGROUP", fmt.Sprintf("/proc/%d/root%s", os.Getpid(), dir))
}
