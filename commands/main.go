// Package commands reads our own subcommands, calls the stages of a launch and exits. It decides nothing:
// start at launch, in launch.go.
package commands

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/config"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/pool"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
	"mpishim/launcher/signals"
	"mpishim/launcher/singleton"
	"mpishim/launcher/trace"
	"mpishim/placement"
	"mpishim/plan"
	"mpishim/preflight"
	"mpishim/report"
)

const ownName = "mpishim"

// An app is this process: its console, its machine and its children.
type app struct {
	*report.Console
	self      string // the path of this binary
	began     time.Time
	sys       machine.System
	processes *process.Table
	signals   *signals.Catcher
}

// Main runs the command that args name, and returns its exit status.
func Main(args []string) int {
	preflight.Finish()
	if len(args) > 1 && args[1] == process.SweepFlag {
		return runSweep()
	}
	console := &report.Console{Name: ownName, Version: version(), Env: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr}
	a := &app{Console: console, began: time.Now(), processes: process.NewTable()}
	defer a.processes.Close()
	if len(args) > 0 && !slices.Contains(args[1:min(2, len(args))], plan.RankEntry) {
		a.Name = filepath.Base(args[0])
		preflight.ReserveThreads()
	}
	a.signals = signals.Catch(func(signal syscall.Signal) {
		a.Say("ended by " + unix.SignalName(signal))
		os.Exit(job.StatusSignal + int(signal))
	})
	return a.Conclude(a.dispatch(args[min(1, len(args)):]))
}

func (a *app) dispatch(args []string) error {
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	if err := a.lookAround(first != agent.Flag && first != plan.RankEntry); err != nil {
		return err
	}
	switch {
	case first == agent.Flag:
		return agent.Serve(a.tools(nil), args, a.signals.Watch(false), a.newLog)
	case first == plan.RankEntry:
		return a.runRank(args[1:])
	case first == pool.RelayFlag:
		pool.Relay(a.signals.Watch(false))
		return nil
	case first == rank.LimitsFlag:
		return rank.TakeLimits(a.sys, args[1:])
	case first == plan.TaskShellEntry:
		return a.taskShell(args[1:])
	case first == singleton.Entry:
		return singleton.Relay(a.sys, args[1:])
	case singleton.Recognise(args) != nil:
		return a.serveSingleton(singleton.Recognise(args))
	case first == probeEntry:
		return a.probe(args[1:])
	case first == helloEntry:
		return a.hello(true)
	case !strings.HasPrefix(a.Name, ownName):
		return a.run(args)
	case first == "run":
		return a.run(args[1:])
	}
	return a.subcommands().Run(append([]string{a.Name}, args...))
}

// lookAround learns what every command needs to know of the machine.
func (a *app) lookAround(needsDir bool) error {
	a.sys = machine.System{Env: a.Env, FS: machine.RootFS(""), Run: a.processes.Run}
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

// openFileLimit is the soft limit that we were started with.
func (a *app) openFileLimit() uint64 {
	if limit := preflight.OpenFileLimit(); limit > 0 {
		return limit
	}
	return a.processes.OpenFileLimit()
}

func (a *app) tools(log *trace.Log) agent.Tools {
	return agent.Tools{System: a.sys, Processes: a.processes, Log: log, Shift: placement.Shift}
}

// newLog returns the log that the setting "log" asks for.
func (a *app) newLog(level string) *trace.Log {
	switch level {
	case config.LogText:
		return trace.New(a.Stderr, a.Name, a.sys.Hostname)
	case config.LogJSON:
		return trace.NewJSON(a.Stderr, a.sys.Hostname)
	}
	return nil
}
