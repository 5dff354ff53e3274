package commands

import (
	"cmp"
	"slices"
	"strings"
	"syscall"

	"mpishim/job"
	"mpishim/schedulers"
)

// pbsShellEntry is the first argument of this binary as a vendor's rsh.
const pbsShellEntry = "--shim-pbs-shell"

// pbsShell takes "BOOTSTRAP HOST WORD..." and runs the words there as a task of the PBS job. The vendors
// quote them for a shell, which PBS's own commands do not start.
func (a *app) pbsShell(args []string) error {
	if len(args) < 3 {
		return job.Usagef("usage: %s BOOTSTRAP HOST COMMAND", pbsShellEntry)
	}
	alloc, err := schedulers.Detect(a.sys, string(job.SchedulerPBS))
	if err != nil {
		return err
	}
	way, err := schedulers.Bootstrap(a.sys, alloc, args[0], job.Reach{})
	if err != nil || way.Commands == nil {
		return cmp.Or(err, job.Usagef("%s starts no task of PBS", args[0]))
	}
	// Open MPI cuts the domain off a name, and PBS wants the node file's spelling.
	host, hosts := args[1], alloc.Hosts()
	if i := slices.IndexFunc(hosts, func(name string) bool { return strings.HasPrefix(name, host+".") }); i >= 0 && !slices.Contains(hosts, host) {
		host = hosts[i]
	}
	line := []string{cmp.Or(a.sys.Env.Get("SHELL"), "/bin/sh"), "-c", strings.Join(args[2:], " ")}
	commands, err := way.Commands([]string{host}, func(string) []string { return line })
	if err != nil {
		return err
	}
	return syscall.Exec(commands[0].Argv[0], commands[0].Argv, commands[0].Env)
}
