package rig

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"mpishim/job"
)

// RunScripts runs every folder/AREA/NAME.txtar as the parallel subtest AREA/NAME.
func (r *Rig) RunScripts(t *testing.T, folder string) { r.RunMatching(t, folder, "*/*") }

// RunMatching is RunScripts for the scripts whose AREA/NAME matches a shell pattern. With values, it
// runs only the variants that have them, where a script offers them.
func (r *Rig) RunMatching(t *testing.T, folder, pattern string, values ...string) {
	files, err := filepath.Glob(filepath.Join(folder, pattern+".txtar"))
	if check(t, err); len(files) == 0 {
		t.Fatalf("no script matches %s", pattern)
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		check(t, err)
		for _, variant := range variants(string(archive.Comment), values) {
			name := filepath.Base(filepath.Dir(file)) + "/" + strings.TrimSuffix(filepath.Base(file), ".txtar")
			for _, entry := range variant {
				_, value, _ := strings.Cut(entry, "=")
				name += "/" + value
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r.runScript(t, file, variant)
			})
		}
	}
}

// variants returns every combination that the script's lines "each NAME VALUE..." ask for.
// Under -short only the first values count.
func variants(script string, preferred []string) []job.Env {
	all := []job.Env{nil}
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != "each" {
			continue
		}
		values := slices.DeleteFunc(slices.Clone(words[2:]), func(value string) bool { return !slices.Contains(preferred, value) })
		if len(values) == 0 {
			values = words[2:]
		}
		if testing.Short() {
			values = values[:1]
		}
		var grown []job.Env
		for _, variant := range all {
			for _, value := range values {
				grown = append(grown, variant.With(words[1]+"="+value))
			}
		}
		all = grown
	}
	return all
}

// A script is the state of one running scenario.
type script struct {
	box *Sandbox
	// watchdog starts anew with each of our commands, and so also bounds testscript's own.
	watchdog   *time.Timer
	limit      time.Duration
	background map[string]*exec.Cmd
}

func (r *Rig) runScript(t *testing.T, file string, variant job.Env) {
	box := r.Sandbox(t)
	box.Env = box.Env.With(variant...)
	s := &script{box: box, limit: timeLimit, background: map[string]*exec.Cmd{}}
	s.watchdog = time.AfterFunc(s.limit, box.expire)
	defer s.watchdog.Stop()
	testscript.RunT(inline{t}, testscript.Params{
		Files:              []string{file},
		WorkdirRoot:        box.home,
		RequireUniqueNames: true,
		Setup:              s.setUp,
		Condition:          s.condition,
		Cmds:               s.commands(),
	})
}

func (s *script) setUp(env *testscript.Env) error {
	env.Vars = job.Env(env.Vars).Without(job.Names{"GOTRACEBACK", "exe", "/", ":"}).With(s.box.Env...)
	env.Defer(s.box.killAll)
	return filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return allowScript(path)
	})
}

// condition answers [A=B], [A=B|C] and [PART].
func (s *script) condition(text string) (bool, error) {
	if value, choices, isMatch := strings.Cut(text, "="); isMatch {
		return slices.Contains(strings.Split(choices, "|"), value), nil
	}
	reason, err := s.box.rig.lacks(text)
	return reason == "", err
}

// inSandbox runs action with the script's present directory and environment, and hands changes back.
func (s *script) inSandbox(ts *testscript.TestScript, action func()) {
	// testscript has no way to list its variables but to run a program.
	file := filepath.Join(s.box.home, "environment")
	ts.Check(ts.Exec("/bin/sh", "-c", `exec /usr/bin/env -0 >"$0"`, file))
	text, err := os.ReadFile(file)
	ts.Check(err)
	s.box.Dir, s.box.Env = ts.MkAbs("."), splitEnv(string(text)).Without(shellsOwn)
	action()
	for _, entry := range s.box.Env {
		if name, value, _ := strings.Cut(entry, "="); ts.Getenv(name) != value {
			ts.Setenv(name, value)
		}
	}
}

// inline makes testscript run its one file in the subtest that we made for it.
type inline struct{ *testing.T }

func (inline) Parallel()                              {}
func (inline) Verbose() bool                          { return testing.Verbose() }
func (t inline) Run(_ string, run func(testscript.T)) { run(t) }
