package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/wireup"
)

func (a *Agent) greet(greeting link.Greeting) {
	a.facts = greeting.Facts
	a.send(greeting)
}

// Greet surveys this host for the programs, whose ranks would inherit what inherited gives.
func Greet(tools Tools, probe job.Probe, programs []job.Program, inherited func(job.Program) job.Env) link.Greeting {
	var greeting link.Greeting
	type resolved struct {
		job.ProbeProgram
		link.Problem
	}
	known := map[string]resolved{}
	var own, surveyed job.Env
	for _, program := range programs {
		// An app file may have thousands of programs that differ in nothing that a survey looks at.
		if !job.Same(own, program.Env) {
			own, surveyed = program.Env, program.Env.Only(job.SurveyedVariables())
		}
		program.Env = surveyed
		key := fmt.Sprintf("%q", []any{program.Argv[0], program.Dir, program.Path, program.Env, program.Unset, strconv.FormatBool(program.LoginEnv)})
		found, seen := known[key]
		if !seen {
			found.ProbeProgram, found.Problem = resolve(tools.System, program, inherited(program))
			known[key] = found
		}
		found.Argv = program.Argv
		probe.Programs = append(probe.Programs, found.ProbeProgram)
		greeting.Problems = append(greeting.Problems, found.Problem)
	}
	if len(probe.Programs) > 0 {
		// The GPUs to share out are those that the ranks will see.
		devices := job.DeviceVariables()
		tools.System.Env = tools.System.Env.Without(devices).With(probe.Programs[0].Env.Only(devices)...)
	}
	facts, err := tools.Survey(tools.System, probe)
	if greeting.Facts = &facts; err != nil {
		greeting.Fault = link.Problem{Status: job.StatusOf(err), Text: err.Error()}
	}
	return greeting
}

// inherited is the environment that a program's ranks get on this host before their own variables.
func (a *Agent) inherited(program job.Program) job.Env {
	if a.remote && program.LoginEnv {
		return a.loginEnv
	}
	return a.rankEnv
}

// mergeEnv works out, once, what ranks inherit on this host.
func (a *Agent) mergeEnv() {
	if a.rankEnv = a.setup.Inheritance.Env; a.remote {
		a.loginEnv = wireup.Scrub(a.System.Env)
		a.rankEnv = a.setup.Inheritance.On(a.loginEnv)
	}
}

// resolve finds a program as its ranks on this host would: in its own folders, by its own PATH,
// and last in its working directory, as Open MPI does.
func resolve(sys job.System, program job.Program, inherited job.Env) (job.ProbeProgram, link.Problem) {
	env := inherited.Without(program.Unset).With(slices.Concat(job.Env{"PWD=" + program.Dir}, program.Env)...)
	found := job.ProbeProgram{Argv: program.Argv, Dir: program.Dir, Env: env}
	sys.Env, sys.Dir = env, program.Dir
	switch info, err := sys.Stat(program.Dir); {
	case errors.Is(err, fs.ErrPermission) || err == nil && info.IsDir() && denied(sys.Abs(program.Dir)):
		return found, link.Problem{Status: job.StatusLaunch, Text: fmt.Sprintf(
			"the working directory %s cannot be entered: permission denied; name another with -wdir", program.Dir)}
	case err != nil || !info.IsDir():
		return found, link.Problem{Status: job.StatusLaunch, Text: fmt.Sprintf(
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
			return found, link.Problem{}
		}
		if errors.Is(err, fs.ErrPermission) {
			failure = err
		}
	}
	return found, notRunnable(sys, name, failure)
}

// denied reports whether the kernel will not let us run a file or enter a folder, whatever its mode says.
func denied(path string) bool { return errors.Is(syscall.Access(path, unix.X_OK), syscall.EACCES) }

func notRunnable(sys job.System, name string, cause error) link.Problem {
	_, unseen := sys.Stat(name)
	switch {
	case errors.Is(cause, syscall.EACCES), errors.Is(unseen, fs.ErrPermission) && strings.Contains(name, "/"):
		return startProblem(sys, name, name, syscall.EACCES)
	case errors.Is(cause, fs.ErrPermission):
		if info, err := sys.Stat(name); err == nil && info.IsDir() {
			return link.Problem{Status: job.StatusNotExecutable, Text: fmt.Sprintf("cannot run %q: it is a folder; name the program inside it", name)}
		}
		return link.Problem{Status: job.StatusNotExecutable, Text: fmt.Sprintf("cannot run %q: it is not executable; try chmod +x", name)}
	case strings.Contains(name, "/"):
		return link.Problem{Status: job.StatusNotFound, Text: fmt.Sprintf(
			"cannot run %q: %s was not found; check the path, and that every host can see it", name, "/"+sys.FSName(name))}
	default:
		return link.Problem{Status: job.StatusNotFound, Text: fmt.Sprintf(
			"cannot run %q: it was not found on PATH or in %s; check the spelling, load its module, or give its path", name, sys.Dir)}
	}
}
