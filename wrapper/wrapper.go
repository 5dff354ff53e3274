// Package wrapper knows the commands that stand between a launcher and a program, and carries what a
// rank needs through those that clear the environment.
package wrapper

import (
	"io"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// maxScript is how much of a script is read.
const maxScript = 64 << 10

// tools run the program that their arguments name.
var tools = []string{
	"env", "bwrap", "apptainer", "singularity",
	"nice", "ionice", "chrt", "nohup", "setsid", "time", "timeout", "stdbuf", "setarch", "prlimit", "unshare",
	"numactl", "taskset", "hwloc-bind", "valgrind", "strace", "ltrace", "perf", "nsys", "ncu", "rocprof", "hpcrun", "tau_exec",
}

// A Command is a rank's command line, read for its wrappers.
type Command struct {
	argv []string
	// Program is the file that the wrappers lead to, or "" when it cannot be found.
	Program string
	// script holds the words of the script or shell command that they lead to, if it is one.
	script []string
	// clearings are the wrappers that start the rest with an empty environment.
	clearings []clearing
	// container is how far one among the wrappers, or in the script, shuts the rank in.
	container containment
}

// Read follows a program's command line through its wrappers.
func Read(sys machine.System, program job.ProbeProgram) Command {
	sys.Env, sys.Dir = program.Env, program.Dir
	argv := program.Argv
	c := Command{argv: argv}
	at := 0
	for ; at < len(argv); at++ {
		name := path.Base(argv[at])
		if found, clears := clearingAt(argv, at); clears {
			c.clearings = append(c.clearings, found)
		}
		if slices.Contains(tools, name) || isContainer(name) || at > 0 && isOperand(argv[at-1], argv[at]) {
			continue
		}
		file := program.Path
		if at > 0 || file == "" {
			file, _ = sys.LookPath(argv[at])
		}
		if file != "" || at == 0 {
			c.Program, c.script = file, scriptWords(sys, file, argv[at+1:])
			break
		}
	}
	c.container = max(containmentOf(sys.Env, argv[:at]), containmentOf(sys.Env, c.script))
	return c
}

// isOperand finds the words of a wrapper that need no search, and those that only look like a program.
func isOperand(before, word string) bool {
	return strings.HasPrefix(word, "-") || path.Base(before) == "perf"
}

// scriptWords splits a script and its arguments roughly as a shell would. It gives nil for another program.
func scriptWords(sys machine.System, file string, arguments []string) []string {
	text := ""
	if !slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh"}, path.Base(file)) {
		if text = scriptText(sys, file); !strings.HasPrefix(text, "#!") {
			return nil
		}
	} else if i := slices.IndexFunc(arguments, func(word string) bool { return !strings.HasPrefix(word, "-") }); i >= 0 {
		text = scriptText(sys, arguments[i])
	}
	var words []string
	for line := range strings.Lines(text + "\n" + strings.Join(arguments, "\n")) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.FieldsFunc(line, func(char rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", char) })...)
		}
	}
	return words
}

func scriptText(sys machine.System, name string) string {
	if info, err := sys.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := sys.FS.Open(sys.FSName(name))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	if string(start) == "\x7fE" {
		return ""
	}
	rest, _ := io.ReadAll(io.LimitReader(file, maxScript))
	return string(start) + string(rest)
}

// ClearedWords returns the words of a script that clears the environment by itself, where nothing can
// be carried through. The program that it starts is likely among them. It is nil for any other command.
func (c Command) ClearedWords() []string {
	for at, word := range c.script {
		_, clears := clearingAt(c.script, at)
		follows := func(before string) bool { return at > 0 && c.script[at-1] == before }
		if clears || word == "-c" && follows("exec") || strings.HasPrefix(word, "PMI") && (follows("unset") || follows("-u")) {
			return c.script
		}
	}
	return nil
}
