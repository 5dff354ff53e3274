package main

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"

	"mpishim/job"
)

// blaunch is blaunch [-n] [-no-shell] HOST COMMAND. The task gets the caller's environment, with its own
// host's GPUs: host nK has GPU K.
func blaunch(_ site, args []string) int {
	flags := flag.NewFlagSet("blaunch", flag.ExitOnError)
	noInput := flags.Bool("n", false, "read /dev/null")
	noShell := flags.Bool("no-shell", false, "run the words as they are")
	check(flags.Parse(args))
	switch {
	case flags.NArg() < 2:
		return fail(1, "Usage: blaunch [-n] [host_name] [-no-shell] command [argument ...]")
	case os.Getenv("LSB_JOBID") == "":
		return fail(1, "blaunch: not in an LSF job")
	case !slices.Contains(strings.Fields(os.Getenv("LSB_MCPU_HOSTS")), flags.Arg(0)):
		return fail(1, "blaunch: host <%s> is not in the job's allocation", flags.Arg(0))
	}
	argv := flags.Args()[1:]
	if !*noShell {
		argv = []string{"/bin/sh", "-c", strings.Join(argv, " ")}
	}
	task := onHost(flags.Arg(0), argv...)
	task.Env = job.Env(os.Environ()).With("LSF_PM_TASKID=1", "CUDA_VISIBLE_DEVICES="+strings.TrimPrefix(flags.Arg(0), "n"))
	if !*noInput {
		task.Stdin = os.Stdin
	}
	return runAll([]*exec.Cmd{task}, false)
}
