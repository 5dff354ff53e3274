package stacks

import (
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

// crashLimit is how long the search for the place of a crash may hold up the end of a job.
const crashLimit = 3 * time.Second

// A Dump is a rank that may have left a core file.
type Dump struct {
	// PID and Program are 0 and "" behind a wrapper, which only tells that its child crashed.
	PID          int
	Program, Dir string
	Since        time.Time
}

// Examine finds the core file, and the stack in it. own is false if another process's has replaced it.
func (d Dump) Examine(sys machine.System) (crash job.Crash, own bool) {
	setting := func(name string) string {
		text, _ := fs.ReadFile(sys.FS, "proc/sys/kernel/"+name)
		return strings.TrimSpace(string(text))
	}
	pattern := setting("core_pattern")
	if handler := strings.Fields(strings.TrimPrefix(pattern, "|")); strings.HasPrefix(pattern, "|") && len(handler) > 0 {
		if d.PID != 0 {
			crash.CoreHandler = path.Base(handler[0])
		}
		return crash, true
	}
	if setting("core_uses_pid") == "1" && !strings.Contains(pattern, "%p") {
		pattern += ".%p"
	}
	if crash.Core = d.newest(sys, d.glob(pattern)); crash.Core == "" {
		return crash, true
	}
	pid, program := identify(sys, crash.Core)
	if _, err := sys.Stat(program); program != "" && err == nil { // the rank's own may be a wrapper
		d.Program = program
	}
	// The system's debugging files are left out: see isSystemLibrary.
	euStack := []string{"eu-stack", "-s", "-i", "--debuginfo-path=:.debug", "--core", crash.Core}
	gdb := []string{"gdb", "-batch", "-nx", "-iex", "set debug-file-directory /dev/null", "-c", crash.Core, "-ex", "bt " + strconv.Itoa(maxFrames)}
	if d.Program != "" {
		euStack, gdb = append(euStack, "-e", d.Program), append(gdb, d.Program)
	}
	frames, _ := debug(sys, crashLimit/2, euStack, gdb) // the file's name is of use without them
	crash.Frames = insideMain(frames)
	return crash, d.PID == 0 || pid == 0 || pid == d.PID
}

func identify(sys machine.System, core string) (pid int, program string) {
	file, err := sys.FS.Open(sys.FSName(core))
	if err != nil {
		return 0, ""
	}
	defer func() { _ = file.Close() }()
	return whoseCore(file.(io.ReaderAt))
}

// glob matches the names that the kernel makes of its pattern.
func (d Dump) glob(pattern string) string {
	quote := strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`).Replace
	var glob strings.Builder
	if !path.IsAbs(pattern) {
		glob.WriteString(quote(d.Dir) + "/")
	}
	for {
		before, after, found := strings.Cut(pattern, "%")
		switch glob.WriteString(quote(before)); {
		case !found || after == "":
			return glob.String()
		case after[0] == 'p' && d.PID != 0:
			glob.WriteString(strconv.Itoa(d.PID))
		default:
			glob.WriteString("*")
		}
		pattern = after[1:]
	}
}

func (d Dump) newest(sys machine.System, glob string) (newest string) {
	const clockTick = 20 * time.Millisecond // files get a coarse time
	paths, _ := filepath.Glob(glob)
	latest := d.Since.Add(-clockTick)
	for _, found := range slices.Backward(paths) {
		if info, err := sys.Stat(found); err == nil && info.Mode().IsRegular() && info.ModTime().After(latest) {
			newest, latest = found, info.ModTime()
		}
	}
	return newest
}
