package rank

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// Execute has start run a program, through the shell if it is a script without "#!", and explains a failure.
func Execute(sys machine.System, spec process.Spec, start func(process.Spec) error) link.Problem {
	err := start(spec)
	if errors.Is(err, syscall.ENOEXEC) && isText(firstLine(sys, spec.Path)) {
		err = start(spec.ThroughShell())
	}
	if err != nil {
		return StartProblem(sys, spec.Argv[0], spec.Path, err)
	}
	return link.Problem{}
}

// IsWrapper reports whether a program is likely to start others: a script, its interpreter, or a tool such as timeout.
func IsWrapper(sys machine.System, path string) bool {
	name := strings.TrimRight(filepath.Base(path), "0123456789.")
	return process.RunsOthers(path) || name == "python" || name == "perl" || isText(firstLine(sys, path))
}

// StartProblem puts a failed exec into words.
func StartProblem(sys machine.System, name, path string, err error) link.Problem {
	status, why := job.StatusLaunch, err.Error()
	switch {
	case errors.Is(err, syscall.ENOENT):
		status, why = job.StatusNotFound, missingInterpreter(firstLine(sys, path))
	case errors.Is(err, syscall.ENOEXEC):
		status, why = job.StatusNotExecutable, "it is not a program for this host's architecture; rebuild it there"
	case errors.Is(err, syscall.EACCES):
		status, why = job.StatusNotExecutable, "permission denied; check its mode, its folder's, and that the file system is not mounted noexec"
	case errors.Is(err, syscall.ETXTBSY):
		status, why = job.StatusNotExecutable, "it is still being written; wait for the build or copy to end"
	case errors.Is(err, syscall.EMFILE):
		why += "; raise the hard limit, ulimit -Hn"
	case errors.Is(err, syscall.EAGAIN):
		why = "the limit on processes is reached; raise ulimit -u, or start fewer ranks on this host"
	}
	return link.Problem{Status: status, Text: fmt.Sprintf("cannot run %q: %s", name, why)}
}

// missingInterpreter explains why a file that exists gave "no such file".
func missingInterpreter(line string) string {
	interpreter, isScript := strings.CutPrefix(line, "#!")
	switch {
	case !isScript:
		return "its dynamic loader is missing; rebuild it on this system"
	case strings.HasSuffix(interpreter, "\r"):
		return "the script has Windows line ends; convert it with dos2unix"
	default:
		return fmt.Sprintf("the interpreter in its first line, %s, is missing", strings.TrimSpace(interpreter))
	}
}

func firstLine(sys machine.System, path string) string {
	file, err := sys.FS.Open(sys.FSName(path))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	head := make([]byte, 256)
	count, _ := file.Read(head)
	line, _, _ := strings.Cut(string(head[:count]), "\n")
	return line
}

func isText(line string) bool { return !strings.ContainsAny(line, "\x00\x7f") }
