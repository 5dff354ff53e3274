package streams

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	// debuggers may stand anywhere on a command line, as after env or numactl.
	debuggers = []string{"gdb", "cuda-gdb", "rocgdb", "gdb-oneapi", "gdb-multiarch", "cgdb", "rust-gdb", "lldb"}
	// prompters read commands from their terminal when they are given no script.
	prompters = []string{"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "python", "ipython", "julia", "R"}
	// prompting options make them do so with a script too.
	prompting = []string{"-i ", "-m pdb ", "-m ipdb "}
)

// Interactive reports whether a command line is that of a debugger, or of a shell or interpreter
// with no script. For these Ctrl-C is a command, and not the wish to end the job.
func Interactive(argv []string) bool {
	if slices.Contains(prompters, strings.TrimRight(filepath.Base(argv[0]), "0123456789.")) { // as in python3.12
		line := strings.Join(argv[1:], " ")
		begins := func(options string) bool { return strings.HasPrefix(line, options) }
		if !slices.ContainsFunc(argv[1:], namesScript) || slices.ContainsFunc(prompting, begins) {
			return true
		}
		argv = strings.Fields(line) // as in sh -c 'gdb ./app'
	}
	return slices.ContainsFunc(argv, isDebugger)
}

func namesScript(argument string) bool {
	return !strings.HasPrefix(argument, "-") || strings.HasPrefix(argument, "-m") || strings.HasPrefix(argument, "-c")
}

func isDebugger(word string) bool {
	name := filepath.Base(word)
	unversioned, hasVersion := strings.CutSuffix(strings.TrimRight(name, "0123456789."), "-") // as in lldb-17
	return slices.Contains(debuggers, name) || hasVersion && slices.Contains(debuggers, unversioned)
}
