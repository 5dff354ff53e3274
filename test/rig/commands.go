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
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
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
		{"need PART...", 1, s.boxed(s.box.Need)},
		{"load LIBRARY", 1, s.boxed(func(args ...string) { s.box.Load(args[0]) })},
		{"allocate OPTION...", 1, s.boxed(s.box.Allocate)},
		{"via WAY", 1, s.boxed(func(args ...string) { s.box.Via(args[0]) })},
		{"user NAME", 1, s.boxed(func(args ...string) { s.box.User(args[0]) })},
		{"build [-mpi=LIBRARY] NAME [FLAG...]", 1, s.build},
		{"gobuild PACKAGE FILE [NAME=VALUE...]", 2, s.goBuild},
		{"limit DURATION", 1, s.setLimit},
		{"status N COMMAND...", 2, status},
		{"sorted FILE WANTED", 2, sorted},
		{"await [-count=N] PATTERN FILE", 2, s.await},
		{"until COMMAND...", 1, s.until},
		{"start NAME COMMAND...", 2, s.start},
		{"signal SIGNAL NAME", 2, s.signal},
		{"finish NAME STATUS", 2, s.finish},
		{"nothing-left [DURATION]", 0, s.nothingLeft},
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
		return StatusOf(exit.ProcessState)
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

// boxed makes a command of a Sandbox's method.
func (s *script) boxed(method func(args ...string)) func(*testscript.TestScript, []string) {
	return func(ts *testscript.TestScript, args []string) { s.inSandbox(ts, func() { method(args...) }) }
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

func (s *script) await(ts *testscript.TestScript, args []string) {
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
	var found bool
	writer := s.background[strings.TrimSuffix(args[1], filepath.Ext(args[1]))]
	Eventually(func() bool {
		hopeless := writer != nil && hasEnded(writer)
		text, err = os.ReadFile(ts.MkAbs(args[1]))
		found = err == nil && len(pattern.FindAll(text, count)) == count
		return found || hopeless
	})
	if !found {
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
