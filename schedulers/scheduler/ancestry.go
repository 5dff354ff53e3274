package scheduler

import (
	"io/fs"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

const maxAncestors = 64

// A Process is the launcher or one of its ancestors.
type Process struct {
	pid, parent string
	Name        string
	HasTerminal bool
}

// IsLauncher reports whether p is this very process.
func (p Process) IsLauncher() bool { return p.pid == "self" }

// Title returns the command line, with a NUL after each word.
func (p Process) Title(sys machine.System) string {
	text, _ := fs.ReadFile(sys.FS, "proc/"+p.pid+"/cmdline")
	return string(text)
}

// Env returns the environment with which the process's program started, or nil.
func (p Process) Env(sys machine.System) job.Env {
	text, _ := fs.ReadFile(sys.FS, "proc/"+p.pid+"/environ")
	if len(text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// Nearest returns the nearest ancestor that has one of the names, and its child on the way to us.
// Where the site hides other users' processes, as root's daemons, only the child is returned: the
// oldest ancestor that can be seen. Both are zero if there is no such ancestor.
func Nearest(sys machine.System, names job.Names) (ancestor, child Process) {
	pid := "self"
	for range maxAncestors {
		current, seen := read(sys, pid)
		switch {
		case !seen && pid != "0":
			return Process{}, child
		case !seen:
			return Process{}, Process{}
		case names.Match(current.Name):
			return current, child
		}
		child, pid = current, current.parent
	}
	return Process{}, Process{}
}

// FirstEnv returns the environment with which a scheduler's daemon started the script that we run in.
// It is nil where that is not known, as after the script's "exec mpirun".
func FirstEnv(sys machine.System, traits Traits) job.Env {
	_, first := Nearest(sys, traits.Daemons)
	if env, id := first.Env(sys), traits.Variables.Job; !first.IsLauncher() && env.Get(id) == sys.Env.Get(id) {
		return env
	}
	return nil
}

// read reads "PID (NAME) STATE PARENT GROUP SESSION TERMINAL ...".
func read(sys machine.System, pid string) (Process, bool) {
	data, err := fs.ReadFile(sys.FS, "proc/"+pid+"/stat")
	text := string(data)
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if err != nil || open < 0 || end < open {
		return Process{}, false
	}
	fields := strings.Fields(text[end+1:])
	if len(fields) < 5 {
		return Process{}, false
	}
	return Process{pid: pid, parent: fields[1], Name: text[open+1 : end], HasTerminal: fields[4] != "0"}, true
}
