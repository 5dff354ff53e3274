// Package stacks asks a debugger where a process stands.
package stacks

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

// Limit is how long one debugger run may take.
const Limit = 20 * time.Second

const maxFrames = 64

// Of returns the functions on the stack of a process's main thread, innermost first.
func Of(sys machine.System, pid int) ([]string, error) {
	id := strconv.Itoa(pid)
	// Neither tool may wait for symbols from the network.
	env := sys.Env.Without(job.Names{"DEBUGINFOD_URLS", "LD_PRELOAD"})
	failure := errors.New("neither eu-stack nor gdb is installed")
	for _, argv := range [][]string{
		{"eu-stack", "-1", "-p", id},
		{"gdb", "-batch", "-nx", "-p", id, "-ex", "thread 1", "-ex", "bt " + strconv.Itoa(maxFrames)},
	} {
		if _, err := sys.LookPath(argv[0]); err != nil {
			continue
		}
		// eu-stack fails when it cannot unwind to the very end, but has printed the useful part.
		printed, err := sys.Run(job.Command{Argv: argv, Env: env, Timeout: Limit})
		if frames := parse(string(printed)); len(frames) > 0 {
			return frames, nil
		}
		if failure = err; err == nil {
			failure = errors.New(argv[0] + " could not attach; see the sysctl kernel.yama.ptrace_scope")
		}
	}
	return nil, failure
}

// parse reads eu-stack's "#1  0x7f12 name" and gdb's "#1  0x7f12 in name (…)" or "#1  name (…)".
func parse(printed string) []string {
	var frames []string
	for line := range strings.Lines(printed) {
		words := strings.Fields(line)
		if len(words) < 2 || !strings.HasPrefix(words[0], "#") {
			continue
		}
		if words[0] == "#0" {
			frames = nil // gdb also prints the top frame when it selects the thread
		}
		name := "??"
		for _, word := range words[1:] {
			if word != "in" && !strings.HasPrefix(word, "0x") {
				name, _, _ = strings.Cut(word, "@")
				break
			}
		}
		frames = append(frames, name)
	}
	return frames[:min(len(frames), maxFrames)]
}
