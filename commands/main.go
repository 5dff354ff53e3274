// Package commands wires the stages of a launch together, and holds all text for people.
package commands

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
	"mpishim/launcher/trace"
	"mpishim/placement"
	"mpishim/preflight"
)

const ownName = "mpishim"

// An app is this process: its name, its machine and its streams.
type app struct {
	name                  string
	self                  string // the path of this binary
	began                 time.Time
	sys                   machine.System
	processes             *process.Table
	stdin, stdout, stderr *os.File
	received              <-chan os.Signal
}

// exitStatus is the error of a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Main runs the command that args name, and returns its exit status.
func Main(args []string) int {
	preflight.Finish()
	if len(args) > 1 && args[1] == rankEntry {
		return runRank(args[2:])
	}
	if len(args) > 1 && args[1] == process.SweepFlag {
		return runSweep()
	}
	a := &app{name: ownName, began: time.Now(), processes: process.NewTable(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	defer a.processes.Close()
	if len(args) > 0 {
		a.name, args = filepath.Base(args[0]), args[1:]
	}
	preflight.ReserveThreads()
	signals.OnCrashSignal(func(signal syscall.Signal) {
		a.say("ended by " + unix.SignalName(signal))
		os.Exit(job.StatusSignal + int(signal))
	})
	return a.conclude(a.dispatch(args))
}

// conclude says what is still to be said of a command's error, and returns the exit status.
func (a *app) conclude(err error) int {
	if status, said := errors.AsType[exitStatus](err); said {
		return int(status)
	}
	if err != nil {
		a.say(err.Error())
	}
	return job.StatusOf(err)
}

func (a *app) dispatch(args []string) error {
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	if err := a.lookAround(first != agent.Flag); err != nil {
		return err
	}
	switch {
	case first == agent.Flag:
		return agent.Serve(a.tools(nil), args, a.newLog)
	case first == taskShellEntry:
		return a.taskShell(args[1:])
	case first == helloEntry:
		return a.hello(true)
	case !strings.HasPrefix(a.name, ownName):
		return a.run(args)
	case first == "run":
		return a.run(args[1:])
	}
	return a.subcommands().Run(append([]string{a.name}, args...))
}

// lookAround learns what every command needs to know of the machine.
func (a *app) lookAround(needsDir bool) error {
	a.sys = machine.System{Env: os.Environ(), FS: machine.RootFS(""), Run: a.processes.Run}
	var err error
	if a.sys.Dir, err = os.Getwd(); err != nil {
		if needsDir {
			return errors.New("the current directory no longer exists; change to one that does")
		}
		a.sys.Dir = "/"
	}
	if a.sys.Hostname, err = os.Hostname(); err != nil {
		return fmt.Errorf("cannot read this host's name: %w", err)
	}
	if a.self, err = os.Executable(); err != nil {
		return fmt.Errorf("cannot find its own file; is /proc mounted? %w", err)
	}
	return nil
}

func (a *app) tools(log *trace.Log) agent.Tools {
	return agent.Tools{System: a.sys, Processes: a.processes, Log: log, Survey: survey, Shift: placement.Shift}
}

// newLog returns the log that the setting "log" asks for.
func (a *app) newLog(level string) *trace.Log {
	switch level {
	case logText:
		return trace.New(a.stderr, a.name, a.sys.Hostname)
	case logJSON:
		return trace.NewJSON(a.stderr, a.sys.Hostname)
	}
	return nil
}
