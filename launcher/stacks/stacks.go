// Package stacks finds out where a process stands, or where it crashed.
package stacks

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

// Limit is how long one debugger run may take.
const Limit = 20 * time.Second

const maxFrames = 64

// Of returns the stack of a process's main thread.
func Of(sys machine.System, pid int) ([]job.Frame, error) {
	id := strconv.Itoa(pid)
	return debug(sys, Limit,
		[]string{"eu-stack", "-s", "-i", "-1", "-p", id},
		[]string{"gdb", "-batch", "-nx", "-p", id, "-ex", "thread 1", "-ex", "bt " + strconv.Itoa(maxFrames)})
}

// debug tries the debuggers in turn.
func debug(sys machine.System, limit time.Duration, commands ...[]string) ([]job.Frame, error) {
	failure := errors.New("neither eu-stack nor gdb is installed")
	for _, argv := range commands {
		if _, err := sys.LookPath(argv[0]); err != nil {
			continue
		}
		// eu-stack fails when it cannot unwind to the very end, but has printed the useful part.
		printed, err := sys.Run(job.Command{Argv: argv, Env: toolEnv(sys), Timeout: limit})
		if frames := parse(string(printed)); len(frames) > 0 {
			return frames, nil
		}
		if failure = errors.New(argv[0] + " could not attach; another debugger may hold it, or the sysctl kernel.yama.ptrace_scope forbid it"); err != nil {
			failure = errors.Join(failure, err)
		}
	}
	return nil, failure
}

// toolEnv keeps a tool from waiting for symbols from the network.
func toolEnv(sys machine.System) job.Env {
	return sys.Env.Without(job.Names{"DEBUGINFOD_URLS", "LD_PRELOAD"})
}

// parse reads the first thread's frames: eu-stack's "#1  0x7f12 name", with "FILE:LINE:COLUMN" below it, and gdb's
// "#1  0x7f12 in name (…) at FILE:LINE". gfortran's runtime writes the latter, with "at" on a line of its own.
func parse(printed string) (frames []job.Frame) {
	for line := range strings.Lines(printed) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
			continue
		case words[0] == "TID" && len(frames) > 0:
			return frames[:min(len(frames), maxFrames)]
		case words[0] == "#0":
			frames = []job.Frame{{Function: functionIn(words[1:])}} // gdb also prints the top frame when it selects the thread
		case len(words) > 1 && words[0][0] == '#':
			frames = append(frames, job.Frame{Function: functionIn(words[1:])})
		case len(frames) == 0 || line[0] != ' ' && line[0] != '\t':
			continue
		}
		if source := sourceIn(words[len(words)-1]); source != "" {
			frames[len(frames)-1].Source = source
		}
	}
	return frames[:min(len(frames), maxFrames)]
}

const unknownFunction = "??"

func functionIn(words []string) string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "in" || strings.HasPrefix(word, "0x") })
	if len(words) == 0 || words[0] == "???" {
		return unknownFunction
	}
	name, _, _ := strings.Cut(strings.Join(words, " "), "@")
	return shortName(name)
}

// sourceIn takes "FOLDER/FILE:LINE", with or without a column. It leaves out the system's headers, whose lines
// would hide the program's own.
func sourceIn(word string) string {
	if strings.HasPrefix(word, "/usr/include/") || strings.Contains(word, "/include/c++/") {
		return ""
	}
	file, rest, _ := strings.Cut(path.Base(word), ":")
	line, _, _ := strings.Cut(rest, ":")
	if number, err := strconv.Atoi(line); err != nil || number <= 0 || file == unknownFunction {
		return ""
	}
	return file + ":" + line
}
