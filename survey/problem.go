package survey

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"mpishim/internal/machine"
	"mpishim/job"
)

// StartProblem puts a failed exec into words.
func StartProblem(sys machine.System, name, path string, err error) job.Problem {
	status, why := job.StatusLaunch, err.Error()
	switch {
	case errors.Is(err, syscall.ENOENT):
		status, why = job.StatusNotFound, missingInterpreter(FirstLine(sys, path))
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
	return job.Problem{Status: status, Text: fmt.Sprintf("cannot run %q: %s", name, why)}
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

// FirstLine returns the start of a file, up to its first line end, or "" if it cannot be read.
func FirstLine(sys machine.System, path string) string {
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
