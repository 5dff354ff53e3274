package commands

import (
	"strings"
	"syscall"

	"mpishim/job"
	"mpishim/schedulers"
)

// taskShellEntry is the first argument of this binary as a vendor's rsh.
const taskShellEntry = "--shim-task-shell"

// taskShell takes "BOOTSTRAP HOST WORD..." and runs the words there as a task of the job. The vendors
// quote them for a shell, which a scheduler's own commands do not start.
func (a *app) taskShell(args []string) error {
	if len(args) < 3 {
		return job.Usagef("usage: %s BOOTSTRAP HOST COMMAND", taskShellEntry)
	}
	command, err := schedulers.TaskCommand(a.sys, args[0], args[1], strings.Join(args[2:], " "))
	if err != nil {
		return err
	}
	return syscall.Exec(command.Argv[0], command.Argv, command.Env)
}
