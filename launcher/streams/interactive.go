package streams

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	// debuggers may stand anywhere on a command line, as after env or numactl.
	debuggers = []string{"gdb", "cuda-gdb", "rocgdb", "gdb-oneapi", "gdb-multiarch", "cgdb", "rust-gdb", "lldb", "pdb", "ipdb"}
	// prompters read commands from their terminal when they are given no script.
	prompters = []string{"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "python", "ipython", "julia", "R"}
)

// Interactive reports whether a command line is that of a debugger, or of a shell or interpreter
// with no script. For these Ctrl-C is a command, and not the wish to end the job.
func Interactive(argv []string) bool {
	named := func(names []string, word string) bool {
		return slices.Contains(names, strings.TrimRight(filepath.Base(word), "0123456789.-")) // as in python3.12, lldb-17
	}
	if named(prompters, argv[0]) {
		isOperand := func(argument string) bool { return !strings.HasPrefix(argument, "-") }
		if !slices.ContainsFunc(argv[1:], isOperand) || argv[1] == "-i" {
			return true
		}
		argv = strings.Fields(strings.Join(argv, " ")) // as in sh -c 'gdb ./app'
	}
	return slices.ContainsFunc(argv, func(word string) bool { return named(debuggers, word) })
}
