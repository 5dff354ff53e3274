package soak

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mpishim/job"
	"mpishim/test/rig"
)

// A site is one way to reach hosts, on which trials run one after another.
type site struct {
	box          *rig.Sandbox
	from, mpirun string
	// envs holds the environment for each library, and for none.
	envs map[string]job.Env
	// folders are where a job may leave files.
	folders []string
	// Both limits are generous: they find what never ends, and measure no speed.
	hangLimit, settleLimit time.Duration
}

func newSite(box *rig.Sandbox) *site {
	box.WriteFile("early", earlyScript)
	box.WriteFile("campaign", campaignScript)
	box.WriteFile("launcher", "")
	box.Output("chmod", "a+w", "launcher")
	box.WriteFile("stderr", "")
	for _, w := range wrappers {
		box.WriteFile(w.name, "#!/bin/sh\n"+w.script+"\n")
	}
	return &site{
		box: box, from: "here", mpirun: "mpirun", envs: map[string]job.Env{"": box.Env}, folders: []string{box.Env.Get("HOME")},
		hangLimit: time.Minute, settleLimit: 20 * time.Second,
	}
}

// clusterSite runs jobs as an ordinary user. Even a local one is on a host of the cluster, whose
// shared memory is its own.
func clusterSite(t *testing.T, r *rig.Rig, way string, trials []trial) *site {
	t.Helper()
	box := r.Sandbox(t)
	box.Need("cluster")
	box.User("user1")
	box.Via(via(way))
	s := newSite(box)
	s.from = strings.Replace(box.Env.Get("FROM"), "here", "n1", 1)
	for _, host := range []string{"login", "n1", "n2", "n3"} {
		s.folders = append(s.folders, box.HostPath(host, "/dev/shm"))
	}
	box.Output("cp", box.GoBuild("./test/soak/rank"), "rank")
	for _, trial := range trials {
		if library := trial.loaded(); s.envs[library] == nil {
			box.Load(library)
			box.Build("faulty")
			box.Output("mv", "faulty", "rank"+library)
			s.envs[library], box.Env = box.Env, s.envs[""]
		}
	}
	return s
}

func (s *site) files() []string {
	var paths []string
	for _, folder := range s.folders {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { // one may go meanwhile
			paths = append(paths, path)
			return nil
		})
	}
	return paths
}

// run returns what was wrong with a trial, and leaves the site clean for the next.
func (s *site) run(t trial) (findings []string) {
	before := s.files()
	l, err := s.start(t)
	if err != nil {
		return []string{err.Error()}
	}
	defer func() { _ = l.output.Close() }()
	if t.fault.strike != nil {
		t.fault.strike(l)
	}
	l.read()
	if l.until(func() bool { return happened(l.ended) }); !happened(l.ended) {
		findings = append(findings, fmt.Sprint("hang: ", s.box.NothingLeftAfter(0)))
	} else if err := s.box.NothingLeftAfter(s.settleLimit, l.excusedProxies()...); err != nil {
		findings = append(findings, "orphan: "+err.Error())
	}
	s.box.EndJobs()
	<-l.ended
	<-l.drained
	left := slices.DeleteFunc(s.files(), func(path string) bool { return slices.Contains(before, path) })
	for _, path := range left {
		_ = os.RemoveAll(path) // what stays counts as the next trial's "before"
	}
	if len(findings) == 0 {
		findings = l.judge(left)
	}
	return findings
}

func (l *launch) judge(left []string) (findings []string) {
	if got := rig.StatusOf(l.cmd.ProcessState); got != l.status() {
		findings = append(findings, fmt.Sprintf("wrong status: %d, want %d", got, l.status()))
	}
	if otherModes[l.way] != "" { // what a library leaves there is then the other launcher's to remove
		left = slices.DeleteFunc(left, func(path string) bool { return strings.Contains(path, "/dev/shm/") })
	}
	if l.vendorWasStarting() {
		left = slices.DeleteFunc(left, func(path string) bool { return strings.Contains(path, "/ompi.") })
	}
	if len(left) > 0 && !l.fault.outright {
		findings = append(findings, "leftover files: "+strings.Join(left, " "))
	}
	if want := ranks * (len("ready\n") + len("line\n")*l.fault.lines); l.status() == 0 && l.size != want {
		findings = append(findings, fmt.Sprintf("lost output: %d bytes of %d", l.size, want))
	}
	return findings
}

func (s *site) stderr() string {
	text, _ := os.ReadFile(filepath.Join(s.box.Dir, "stderr")) // it only adds to a failure's report
	return string(text)
}
