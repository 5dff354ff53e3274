package rig

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
)

// shellsOwn lists what a shell adds to the environment that it was given.
var shellsOwn = job.Names{"PWD", "OLDPWD", "SHLVL", "_"}

// A Sandbox is one test's folder, environment and processes. Its methods fail the test on any error.
type Sandbox struct {
	Dir string
	Env job.Env

	t       testing.TB
	rig     *Rig
	home    string // holds Dir, and marks the test's processes
	library string
	// standing lists the processes that hold a stand-in's job, which are no leftovers.
	standing []int
}

// Sandbox returns a fresh folder and a bare environment with our mpirun first on PATH. Processes that
// are still running when t ends are killed.
func (r *Rig) Sandbox(t testing.TB) *Sandbox {
	t.Helper()
	home, err := os.MkdirTemp(r.dir, "") //nolint:usetesting // goes with the rig's folder
	check(t, err)
	check(t, os.Chmod(home, 0o755))
	s := &Sandbox{Dir: filepath.Join(home, "work"), t: t, rig: r, home: home}
	for _, name := range []string{"work", "tmp"} {
		check(t, os.Mkdir(filepath.Join(home, name), 0o755))
	}
	s.Env = job.Env{
		"PATH=" + r.path(),
		"HOME=" + home,
		"TMPDIR=" + filepath.Join(home, "tmp"),
		"ROOT=" + r.Root,
		"BIN=" + r.Bin(),
		"MPIS_DIR=" + cmp.Or(os.Getenv("MPIS_DIR"), "/opt/mpis"),
		"RIG_CI=" + os.Getenv("CI"),
		s.mark(),
	}.With(r.Env...)
	if r.detectsRaces {
		s.collectRaces()
	}
	t.Cleanup(s.killAll)
	return s
}

// Setenv sets a variable for later commands.
func (s *Sandbox) Setenv(name, value string) { s.Env = s.Env.With(name + "=" + value) }

// Load does what `module load` would for one of the libraries, but keeps our mpirun first on PATH.
func (s *Sandbox) Load(library string) {
	s.t.Helper()
	s.Need("mpi:" + library)
	loaded := splitEnv(s.Output("mpis", "env", library, "env", "-0"))
	s.Env = s.Env.With(loaded.Without(shellsOwn)...)
	s.Setenv("PATH", s.rig.Bin()+":"+strings.Replace(s.Env.Get("PATH"), s.rig.Bin()+":", "", 1))
	s.library = library
}

// Build compiles NAME.c, from Dir or else from test/programs, to the program NAME in Dir. It links
// the loaded library, or none.
func (s *Sandbox) Build(name string, flags ...string) {
	s.t.Helper()
	s.BuildWith(s.library, name, flags...)
}

// BuildWith is Build for a library that need not be loaded; "" is none.
func (s *Sandbox) BuildWith(library, name string, flags ...string) {
	s.t.Helper()
	s.Need("exec:gcc")
	compiler := []string{"gcc"}
	if library != "" {
		s.Need("mpi:" + library)
		compiler = []string{"mpis", "cc", library}
	}
	compile := func(source, target string) error {
		_, err := output(s.Command(slices.Concat(compiler, []string{"-g", "-Wall", "-o", target, source}, flags)...))
		return err
	}
	target := filepath.Join(s.Dir, name)
	if exists(target + ".c") {
		check(s.t, compile(target+".c", target))
		return
	}
	source := filepath.Join(s.rig.Root, "test", "programs", name+".c")
	cached := filepath.Join(s.rig.dir, fmt.Sprintf("%s-%s-%.4x", name, library, sha256.Sum256(fmt.Append(nil, flags))))
	check(s.t, s.rig.once(cached, func() error { return compile(source, cached) }))
	s.Output("cp", "--remove-destination", cached, target)
}

// GoBuild builds a package of this module, such as ./test/standins/x, and returns the binary's path.
// All tests share that file. env may set GOARCH.
func (s *Sandbox) GoBuild(pkg string, env ...string) string {
	s.t.Helper()
	folder := fmt.Sprintf("go-%.4x", sha256.Sum256(fmt.Append(nil, pkg, env)))
	target := filepath.Join(s.rig.dir, folder, filepath.Base(filepath.Join("mpishim", pkg)))
	check(s.t, s.rig.GoBuild(target, pkg, env...))
	return target
}

// WriteFile makes a file in Dir. One that begins with "#!" can be run.
func (s *Sandbox) WriteFile(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(s.t, os.WriteFile(path, []byte(text), 0o644))
	check(s.t, allowScript(path))
}

func allowScript(path string) error {
	text, err := os.ReadFile(path)
	if err != nil || !strings.HasPrefix(string(text), "#!") {
		return err
	}
	return withoutForks(func() error {
		return errors.Join(os.Remove(path), os.WriteFile(path, text, 0o755), os.Chmod(path, 0o755))
	})
}

// withoutForks is for writing programs. A child that another test forks meanwhile would hold the file
// open for writing until its exec, and running the file would fail with "text file busy".
func withoutForks(write func() error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return write()
}

// Command prepares a command that runs in Dir with Env, found by Env's PATH.
func (s *Sandbox) Command(argv ...string) *exec.Cmd {
	path, err := machine.System{Env: s.Env, Dir: s.Dir, FS: machine.RootFS("")}.LookPath(argv[0])
	if err != nil {
		err = fmt.Errorf("%s: %w", argv[0], err)
	}
	return &exec.Cmd{Path: path, Args: argv, Dir: s.Dir, Env: s.Env.With("PWD=" + s.Dir), Err: err}
}

func splitEnv(text string) job.Env {
	return strings.FieldsFunc(text, func(char rune) bool { return char == 0 })
}
