// Package install tries what an administrator gets: the packages, the tarball and a clone, with the
// module and with real applications. docs/testing.md says how.
package install

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mpishim/job"
	"mpishim/test/rig"
)

var (
	full = flag.Bool("full", false, "build for every architecture, and run every application")
	dist = flag.String("dist", "", "the absolute path of a folder that `make dist` has filled, to try in place of a new build")
)

func TestInstalled(t *testing.T) {
	r := rig.New(t)
	box := r.Sandbox(t)
	packager := findPackager()
	box.Need("slow", "exec:git", "exec:make", "exec:dpkg", "file:"+packager)

	architectures := "amd64 arm64"
	if *full {
		architectures += " ppc64le"
	}
	r.Env = goEnv(t).With("NFPM="+packager, "ARCHS="+architectures, "ORIGIN="+box.Dir+"/origin",
		"DIST="+cmp.Or(*dist, box.Dir+"/dist"), "PATH="+filepath.Join(r.Root, "test/install/path")+":"+box.Env.Get("PATH"))
	box.Env = box.Env.With(r.Env...)
	box.Output("make-origin")
	if *dist == "" {
		if text, err := box.Command("in-clone", "make", "dist").CombinedOutput(); err != nil {
			t.Fatalf("make dist: %v\n%s", err, text)
		}
	}

	r.RunScripts(t, "scripts")
	if *full {
		r.RunScripts(t, "full")
	} else {
		t.Log("make test-apps runs the other applications")
	}
}

// findPackager returns the nfpm that the Makefile builds.
func findPackager() string {
	cache, _ := os.UserCacheDir()
	pattern := filepath.Join(cache, "mpishim", "nfpm-*", "nfpm")
	built, _ := filepath.Glob(pattern)
	return cmp.Or(os.Getenv("NFPM"), append([]string{pattern}, built...)[len(built)])
}

// goEnv lets a sandbox use this Go and its caches.
func goEnv(t *testing.T) job.Env {
	t.Helper()
	text, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(text), "\n")
	return job.Env{"GO=" + values[0] + "/bin/go", "GOCACHE=" + values[1], "GOMODCACHE=" + values[2], "GOPROXY=off"}
}
