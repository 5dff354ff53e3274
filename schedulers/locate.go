package schedulers

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/internal/shell"
	"mpishim/job"
)

// IsJob reports whether a user may mean a job by an id. Schedulers let them leave out its server.
func IsJob(jobID, typed string) bool {
	short, _, _ := strings.Cut(jobID, ".")
	return jobID != "" && (typed == jobID || typed == short)
}

// OnHostOf spells the command that runs a program where a job's script runs. argv is given the id as the job knows it.
func OnHostOf(sys machine.System, jobID string, argv func(jobID string) []string) (command job.Command, err error) {
	failure := errors.ErrUnsupported
	for _, s := range All() {
		at, err := s.Locate(sys, jobID)
		if err != nil {
			if failure == errors.ErrUnsupported { //nolint:errorlint // it is our own
				failure = err
			}
			continue
		}
		command = job.Command{Argv: slices.Concat(at.Enter, argv(cmp.Or(at.JobID, jobID))), Env: sys.Env}
		if at.Enter == nil {
			command.Argv = slices.Concat([]string{"ssh"}, sshOptions, []string{"--", at.Host, shell.Words(command.Argv)})
		}
		command.Argv[0], err = sys.LookPath(command.Argv[0])
		return command, err
	}
	return command, failure
}
