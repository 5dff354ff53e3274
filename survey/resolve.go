package survey

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/internal/machine"
	"mpishim/job"
)

// Resolve finds a program as its ranks on this host would: in its own folders, by its own PATH,
// and last in its working directory, as Open MPI does.
func Resolve(sys machine.System, program job.Program, inherited job.Env) (job.ProbeProgram, job.Problem) {
	other := cmp.Or(sys.Env.Get("HOME"), inherited.Get("HOME"))
	if program.OtherDir == job.AgentsDir {
		other = sys.Dir
	}
	if _, err := sys.Stat(program.Dir); program.OtherDir == job.NoOtherDir || other == "" || !errors.Is(err, fs.ErrNotExist) {
		return resolve(sys, program, inherited)
	}
	warning := fmt.Sprintf("the working directory %s is missing; as with the vendor's launcher, the ranks run in %s", program.Dir, other)
	program.Dir = other
	found, problem := resolve(sys, program, inherited)
	problem.Text = strings.TrimSuffix(warning+"\n"+problem.Text, "\n")
	return found, problem
}

func resolve(sys machine.System, program job.Program, inherited job.Env) (job.ProbeProgram, job.Problem) {
	env := inherited.Without(program.Unset).With(slices.Concat(job.Env{"PWD=" + program.Dir}, program.Env)...)
	found := job.ProbeProgram{Argv: program.Argv, Dir: program.Dir, Env: env}
	sys.Env, sys.Dir = env, program.Dir
	switch info, err := sys.Stat(program.Dir); {
	case errors.Is(err, fs.ErrPermission) || err == nil && info.IsDir() && denied(sys.Abs(program.Dir)):
		return found, job.Problem{Status: job.StatusLaunch, Text: fmt.Sprintf(
			"the working directory %s cannot be entered: permission denied; name another with -wdir", program.Dir)}
	case err != nil || !info.IsDir():
		return found, job.Problem{Status: job.StatusLaunch, Text: fmt.Sprintf(
			"the working directory %s is missing; create it there, or name a shared one with -wdir", program.Dir)}
	}
	name := program.Argv[0]
	failure := fs.ErrNotExist
	for _, look := range []func() (string, error){
		func() (string, error) { return sys.LookIn(name, program.Path) },
		func() (string, error) { return sys.LookPath(name) },
		func() (string, error) { return sys.LookIn(name, []string{""}) },
	} {
		path, err := look()
		if err == nil && denied(path) {
			err = syscall.EACCES
		}
		if err == nil {
			found.Path = path
			return found, job.Problem{}
		}
		if errors.Is(err, fs.ErrPermission) {
			failure = err
		}
	}
	return found, notRunnable(sys, name, failure)
}

// denied reports whether the kernel will not let us run a file or enter a folder, whatever its mode says.
func denied(path string) bool { return errors.Is(syscall.Access(path, unix.X_OK), syscall.EACCES) }

func notRunnable(sys machine.System, name string, cause error) job.Problem {
	_, unseen := sys.Stat(name)
	switch {
	case errors.Is(cause, syscall.EACCES), errors.Is(unseen, fs.ErrPermission) && strings.Contains(name, "/"):
		return StartProblem(sys, name, name, syscall.EACCES)
	case errors.Is(cause, fs.ErrPermission):
		if info, err := sys.Stat(name); err == nil && info.IsDir() {
			return job.Problem{Status: job.StatusNotExecutable, Text: fmt.Sprintf("cannot run %q: it is a folder; name the program inside it", name)}
		}
		return job.Problem{Status: job.StatusNotExecutable, Text: fmt.Sprintf("cannot run %q: it is not executable; try chmod +x", name)}
	case strings.Contains(name, "/"):
		return job.Problem{Status: job.StatusNotFound, Text: fmt.Sprintf(
			"cannot run %q: %s was not found; check the path, and that every host can see it", name, "/"+sys.FSName(name))}
	default:
		return job.Problem{Status: job.StatusNotFound, Text: fmt.Sprintf(
			"cannot run %q: it was not found on PATH or in %s; check the spelling, load its module, or give its path", name, sys.Dir)}
	}
}
