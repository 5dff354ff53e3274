package rig

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mpishim/job"
)

// A Rig holds what is built or started once for all the subtests of one test.
type Rig struct {
	// Root is the top folder of the source tree.
	Root string
	// Env is added to every sandbox.
	Env          job.Env
	dir          string
	detectsRaces bool

	mu      sync.Mutex
	builds  map[string]func() error
	idle    []cluster
	skipped map[string]int
}

// New returns a rig that lasts until t and its subtests end. All that it starts is removed then, or
// when the test binary dies.
func New(t testing.TB) *Rig {
	t.Helper()
	r := newRig(t)
	check(t, r.linkBinary())
	return r
}

func newRig(t testing.TB) *Rig {
	t.Helper()
	// Under nohup or "&" our children would inherit these as ignored, unless we catch them.
	for _, ignored := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(ignored) {
			signal.Notify(make(chan os.Signal, 1), ignored)
		}
	}
	module, err := output(exec.Command("go", "env", "GOMOD"))
	check(t, err)
	// Not t.TempDir: sockets below it need short paths, and it must go even if we are killed.
	dir, err := os.MkdirTemp("", "rig") //nolint:usetesting // see above
	check(t, err)
	check(t, os.Chmod(dir, 0o755))
	r := &Rig{
		Root:    filepath.Dir(strings.TrimSpace(module)),
		dir:     dir,
		builds:  map[string]func() error{},
		skipped: map[string]int{},
	}
	// Ordinary users run the tools too, and may have no way into the source tree.
	check(t, withoutForks(func() error { return os.CopyFS(r.tool(""), os.DirFS(filepath.Join(r.Root, "test", "tools"))) }))
	r.sweepAfter(t)
	t.Cleanup(r.reportSkipped)
	check(t, r.linkSystem())
	return r
}

// Bin is the folder that holds mpishim, mpirun and mpiexec.
func (r *Rig) Bin() string { return filepath.Join(r.dir, "bin") }

func (r *Rig) tool(name string) string { return filepath.Join(r.dir, "tools", name) }

func (r *Rig) path() string {
	return strings.Join([]string{r.Bin(), r.tool("path"), r.tool(""), filepath.Join(r.dir, "system")}, ":")
}

func (r *Rig) sweepAfter(t testing.TB) {
	t.Helper()
	sweep := exec.Command(r.tool("sweep"), r.dir)
	sweep.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := sweep.StdinPipe()
	check(t, err)
	check(t, sweep.Start())
	t.Cleanup(func() { check(t, errors.Join(lifeline.Close(), sweep.Wait())) })
}

// linkSystem mirrors the system's programs without its mpirun, which would otherwise choose the
// dialect of every test that loads no module.
func (r *Rig) linkSystem() error {
	system := filepath.Join(r.dir, "system")
	if err := os.Mkdir(system, 0o755); err != nil {
		return err
	}
	seen := map[string]bool{"mpirun": true, "mpiexec": true}
	for _, folder := range []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"} {
		entries, _ := os.ReadDir(folder) // not every system has all four
		for _, entry := range entries {
			if name := entry.Name(); !seen[name] {
				seen[name] = true
				if err := os.Symlink(filepath.Join(folder, name), filepath.Join(system, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *Rig) linkBinary() error {
	if err := r.GoBuild(filepath.Join(r.Bin(), "mpishim"), "."); err != nil {
		return err
	}
	return errors.Join(
		os.Symlink("mpishim", filepath.Join(r.Bin(), "mpirun")),
		os.Symlink("mpishim", filepath.Join(r.Bin(), "mpiexec")))
}

// GoBuild builds a package of this module as a static binary. env may set GOARCH.
func (r *Rig) GoBuild(target, pkg string, env ...string) error {
	return r.once(target, func() error {
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-tags=urfave_cli_no_docs", "-o", target, pkg)
		build.Dir, build.Env = r.Root, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
		if r.detectsRaces {
			build.Env = append(build.Env, "CGO_ENABLED=1")
			build.Args = slices.Insert(build.Args, 2, "-race")
		} else if pkg == "." {
			build.Args = slices.Insert(build.Args, 2, "-ldflags=-E mpishim/preflight.entry") // as packaging/build does
		}
		_, err := output(build)
		return err
	})
}

// once runs build the first time that target is asked for. Later callers wait for its result.
func (r *Rig) once(target string, build func() error) error {
	r.mu.Lock()
	if r.builds[target] == nil {
		r.builds[target] = sync.OnceValue(build)
	}
	result := r.builds[target]
	r.mu.Unlock()
	return result()
}

func (r *Rig) reportSkipped() {
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		fmt.Printf("skipped %d: %s\n", r.skipped[reason], reason)
	}
}

// output runs a command and returns its standard output. The error holds its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
