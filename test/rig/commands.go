package rig

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// commands returns what scripts can say beyond testscript's own commands.
func (s *script) commands() map[string]scriptCommand {
	table := []struct {
		usage string
		least int
		run   func(ts *testscript.TestScript, args []string)
	}{
		{"each NAME VALUE...", 2, func(*testscript.TestScript, []string) {}}, // see variants
		{"need PART...", 1, s.need},
		{"load LIBRARY", 1, s.load},
		{"build [-mpi=LIBRARY] NAME [FLAG...]", 1, s.build},
		{"gobuild PACKAGE FILE [NAME=VALUE...]", 2, s.goBuild},
		{"limit DURATION", 1, s.setLimit},
		{"status N COMMAND...", 2, status},
		{"sorted FILE WANTED", 2, sorted},
		{"await [-count=N] PATTERN FILE", 2, await},
		{"until COMMAND...", 1, s.until},
		{"start NAME COMMAND...", 2, s.start},
		{"signal SIGNAL NAME", 2, s.signal},
		{"finish NAME STATUS", 2, s.finish},
		{"nothing-left", 0, s.nothingLeft},
	}
	commands := map[string]scriptCommand{}
	for _, row := range table {
		commands[strings.Fields(row.usage)[0]] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated || len(args) < row.least {
				ts.Fatalf("usage: %s", row.usage)
			}
			s.watchdog.Reset(s.limit)
			row.run(ts, args)
			s.watchdog.Reset(s.limit)
		}
	}
	for _, program := range []string{"mpirun", "mpiexec", "mpishim", "on", "cluster", "mpis", "sh"} {
		commands[program] = func(ts *testscript.TestScript, negated bool, args []string) {
			s.watchdog.Reset(s.limit)
			if got := execute(ts, program, args); negated != (got != 0) {
				ts.Fatalf("unexpected exit status %d", got)
			}
		}
	}
	return commands
}

func execute(ts *testscript.TestScript, program string, args []string) int {
	err := ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return statusOf(exit.ProcessState)
	}
	ts.Check(err)
	return 0
}

func expectStatus(ts *testscript.TestScript, got int, wanted string) {
	if !slices.Contains(strings.Split(wanted, "|"), strconv.Itoa(got)) {
		ts.Fatalf("exit status %d, want %s", got, wanted)
	}
}

func status(ts *testscript.TestScript, args []string) {
	expectStatus(ts, execute(ts, args[1], args[2:]), args[0])
}

func (s *script) need(ts *testscript.TestScript, args []string) {
	s.inSandbox(ts, func() { s.box.Need(args...) })
}

func (s *script) load(ts *testscript.TestScript, args []string) {
	s.inSandbox(ts, func() { s.box.Load(args[0]) })
}

func (s *script) build(ts *testscript.TestScript, args []string) {
	library := s.box.library
	if chosen, ok := strings.CutPrefix(args[0], "-mpi="); ok && len(args) > 1 {
		library, args = chosen, args[1:]
	}
	s.inSandbox(ts, func() { s.box.BuildWith(library, args[0], args[1:]...) })
}

func (s *script) goBuild(ts *testscript.TestScript, args []string) {
	s.watchdog.Stop() // a first build for another architecture compiles the standard library
	target := ts.MkAbs(args[1])
	ts.Check(os.MkdirAll(filepath.Dir(target), 0o755))
	ts.Check(os.Link(s.box.GoBuild(args[0], args[2:]...), target))
}

func (s *script) setLimit(ts *testscript.TestScript, args []string) {
	var err error
	s.limit, err = time.ParseDuration(args[0])
	ts.Check(err)
}

func sorted(ts *testscript.TestScript, args []string) {
	got := slices.Sorted(strings.Lines(ts.ReadFile(args[0])))
	want := slices.Sorted(strings.Lines(os.Expand(ts.ReadFile(args[1]), ts.Getenv)))
	if diff := cmp.Diff(want, got); diff != "" {
		ts.Fatalf("sorted lines differ (-%s +%s):\n%s", args[1], args[0], diff)
	}
}

func await(ts *testscript.TestScript, args []string) {
	count := 1
	if text, ok := strings.CutPrefix(args[0], "-count="); ok && len(args) > 2 {
		var err error
		count, err = strconv.Atoi(text)
		ts.Check(err)
		args = args[1:]
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	var text []byte
	if !Eventually(func() bool {
		text, err = os.ReadFile(ts.MkAbs(args[1]))
		return err == nil && len(pattern.FindAll(text, count)) == count
	}) {
		ts.Fatalf("%s never held %d of %#q (%v):\n%s", args[1], count, args[0], err, text)
	}
}

func (s *script) until(ts *testscript.TestScript, args []string) {
	var last Result
	s.inSandbox(ts, func() {
		if !Eventually(func() bool { last = s.box.Run(args...); return last.Status == 0 }) {
			ts.Fatalf("the command never succeeded; last: %+v", last)
		}
	})
}

// start runs a command in the background, as the leader of a process group, like a shell's job.
func (s *script) start(ts *testscript.TestScript, args []string) {
	name := args[0]
	s.inSandbox(ts, func() {
		cmd := s.box.Command(args[1:]...)
		stdout, stderr := create(ts, name+".out"), create(ts, name+".err")
		cmd.Stdout, cmd.Stderr = stdout, stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		ts.Check(errors.Join(cmd.Start(), stdout.Close(), stderr.Close()))
		s.background[name] = cmd
		ts.Setenv(name+"_pid", strconv.Itoa(cmd.Process.Pid))
		ts.Defer(func() {
			if s.background[name] == cmd {
				s.box.killAll()
				s.box.Wait(cmd)
				ts.Logf("[%s.out]\n%s[%s.err]\n%s", name, ts.ReadFile(stdout.Name()), name, ts.ReadFile(stderr.Name()))
			}
		})
	})
}

func create(ts *testscript.TestScript, name string) *os.File {
	file, err := os.Create(ts.MkAbs(name))
	ts.Check(err)
	return file
}

func (s *script) started(ts *testscript.TestScript, name string) *exec.Cmd {
	if s.background[name] == nil {
		ts.Fatalf("no command called %q is running", name)
	}
	return s.background[name]
}

// signal signals a started command, or with "-NAME" its process group.
func (s *script) signal(ts *testscript.TestScript, args []string) {
	number := unix.SignalNum("SIG" + args[0])
	if number == 0 {
		ts.Fatalf("no signal is called %q", args[0])
	}
	name, group := strings.CutPrefix(args[1], "-")
	pid := s.started(ts, name).Process.Pid
	if group {
		pid = -pid
	}
	ts.Check(syscall.Kill(pid, number))
}

func (s *script) finish(ts *testscript.TestScript, args []string) {
	cmd := s.started(ts, args[0])
	delete(s.background, args[0])
	_ = cmd.Wait() // the status tells all
	_, outErr := ts.Stdout().Write([]byte(ts.ReadFile(filepath.Join(cmd.Dir, args[0]+".out"))))
	_, errErr := ts.Stderr().Write([]byte(ts.ReadFile(filepath.Join(cmd.Dir, args[0]+".err"))))
	ts.Check(errors.Join(outErr, errErr))
	expectStatus(ts, statusOf(cmd.ProcessState), args[1])
}

func (s *script) nothingLeft(ts *testscript.TestScript, _ []string) {
	var running []int
	for _, cmd := range s.background {
		running = append(running, cmd.Process.Pid)
	}
	ts.Check(s.box.NothingLeft(running...))
}
