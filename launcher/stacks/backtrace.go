package stacks

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

// A printedCall is a line of backtrace_symbols(3): "FILE(SYMBOL+0xOFFSET) [0xADDRESS]", with any part of it missing.
type printedCall struct {
	file, symbol    string
	offset, address uint64
}

// FromBacktrace reads what a library's signal handler has printed, and looks its addresses up. sys has the rank's directory.
func FromBacktrace(sys machine.System, printed string) (frames []job.Frame) {
	defer func() { frames = insideMain(frames) }()
	calls := printedCalls(printed)
	if len(calls) == 0 {
		// gfortran's runtime prints whole paths, but for those of the system's libraries.
		return parse(regexp.MustCompile(`\tat (\.|/usr/src/debug/).*`).ReplaceAllString(printed, ""))
	}
	deadline := time.Now().Add(crashLimit / 2)
	for place, call := range calls {
		frame := job.Frame{Function: cmp.Or(call.symbol, unknownFunction)}
		if left := time.Until(deadline); left > 0 && !slices.ContainsFunc(frames, func(f job.Frame) bool { return f.Source != "" }) {
			frame = call.lookUp(sys, place > 0, left, frame)
		}
		frames = append(frames, frame)
	}
	return frames
}

// insideMain drops what calls main, which is never the place of a crash.
func insideMain(frames []job.Frame) []job.Frame {
	if start := slices.IndexFunc(frames, func(f job.Frame) bool { return strings.HasPrefix(f.Function, "__libc_start") }); start >= 0 {
		return frames[:start]
	}
	return frames
}

// printedCalls leaves out the handler's own frames, which end with the C library's return from it.
func printedCalls(printed string) (calls []printedCall) {
	line := regexp.MustCompile(`(\S+?)(?:\((\w*)(?:\+0x([0-9a-f]+))?\))? ?\[0x([0-9a-f]+)\]`)
	for _, parts := range line.FindAllStringSubmatch(printed, maxFrames) {
		call := printedCall{file: parts[1], symbol: parts[2]}
		call.offset, _ = strconv.ParseUint(parts[3], 16, 64)
		call.address, _ = strconv.ParseUint(parts[4], 16, 64)
		calls = append(calls, call)
	}
	returns := slices.IndexFunc(calls, func(call printedCall) bool {
		name := path.Base(call.file)
		return strings.HasPrefix(name, "libc.so") || strings.HasPrefix(name, "libpthread.so") || strings.HasPrefix(name, "linux-vdso")
	})
	if returns >= 0 && !strings.Contains(calls[min(returns+1, len(calls)-1)].symbol, "libc_start") {
		return calls[returns+1:]
	}
	return calls
}

// lookUp asks for the instruction before a return address, which is the call.
func (c printedCall) lookUp(sys machine.System, returns bool, limit time.Duration, frame job.Frame) job.Frame {
	file, err := sys.LookPath(c.file)
	if strings.Contains(c.file, "/") {
		file, err = sys.Abs(c.file), nil
	}
	if err != nil || isSystemLibrary(file) {
		return frame
	}
	// An executable at a fixed address has no offset.
	address := cmp.Or(c.offset, c.address)
	if returns {
		address--
	}
	spelt := fmt.Sprintf("%#x", address)
	if c.symbol != "" {
		spelt = c.symbol + "+" + spelt // binutils before 2.39 cannot read this, and the symbol must do
	}
	printed, _ := sys.Run(job.Command{Argv: []string{"addr2line", "-f", "-i", "-C", "-e", file, "--", spelt}, Env: toolEnv(sys), Timeout: limit})
	// Each function that is inlined there has a line for its name and one for its place, the innermost first.
	for lines := strings.Split(string(printed), "\n"); len(lines) > 1 && frame.Source == ""; lines = lines[2:] {
		// Without debugging information, the name is only that of the nearest symbol.
		if words := strings.Fields(lines[1]); len(words) > 0 && (sourceIn(words[0]) != "" || c.symbol == "" && !strings.Contains(file, ".so")) {
			frame = job.Frame{Function: shortName(lines[0]), Source: sourceIn(words[0])}
		}
	}
	return frame
}

// isSystemLibrary picks the files whose lines would hide the program's own, as abort's do those of an assertion.
func isSystemLibrary(file string) bool {
	return strings.HasPrefix(strings.TrimPrefix(file, "/usr"), "/lib") && strings.Contains(path.Base(file), ".so")
}
