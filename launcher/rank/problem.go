package rank

import (
	"errors"
	"path/filepath"
	"strings"
	"syscall"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/survey"
)

// Execute has start run a program, through the shell if it is a script without "#!", and explains a failure.
func Execute(sys machine.System, spec process.Spec, start func(process.Spec) error) job.Problem {
	err := start(spec)
	if errors.Is(err, syscall.ENOEXEC) && isText(survey.FirstLine(sys, spec.Path)) {
		err = start(spec.ThroughShell())
	}
	if err != nil {
		return survey.StartProblem(sys, spec.Argv[0], spec.Path, err)
	}
	return job.Problem{}
}

// IsWrapper reports whether a program is likely to start others: a script, its interpreter, or a tool such as timeout.
func IsWrapper(sys machine.System, path string) bool {
	name := strings.TrimRight(filepath.Base(path), "0123456789.")
	return process.RunsOthers(path) || name == "python" || name == "perl" || isText(survey.FirstLine(sys, path))
}

func isText(line string) bool { return !strings.ContainsAny(line, "\x00\x7f") }
