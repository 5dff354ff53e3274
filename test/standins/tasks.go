package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

const tmrshFailure = 255

// taskManagerFault says why this process cannot talk to PBS, or returns "".
func taskManagerFault() string {
	if os.Getenv("PBS_ENVIRONMENT") == "" {
		return "not executing under PBS"
	}
	if os.Getenv("PBS_JOBID") == "" {
		return "PBS jobid not in environment"
	}
	for _, name := range []string{"PBS_JOBCOOKIE", "PBS_TASKNUM", "PBS_MOMPORT"} {
		if os.Getenv(name) == "" {
			return "tm_init: bad environment (17005)"
		}
	}
	return ""
}

func readLines(name string) []string {
	text, _ := os.ReadFile(name) // a missing file has no hosts
	return strings.Fields(string(text))
}

// nodes lists the job's hosts as PBS knows them, whatever PBS_NODEFILE says.
func (s site) nodes() []string { return readLines(s.path("aux", os.Getenv("PBS_JOBID"))) }

// tmrsh is pbs_tmrsh HOST PROGRAM ARGUMENT... It finds the host's line in PBS_NODEFILE, and starts the
// task on whichever host has that line in the original.
func tmrsh(s site, args []string) int {
	if len(args) < 2 || strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[1], "-") {
		return fail(tmrshFailure, "usage: pbs_tmrsh [-n][-l username] host [-n][-l username] command")
	}
	if fault := taskManagerFault(); fault != "" {
		return fail(tmrshFailure, "pbs_tmrsh: %s", fault)
	}
	if os.Getenv("PBS_NODEFILE") == "" {
		return fail(tmrshFailure, "pbs_tmrsh: cannot find PBS_NODEFILE")
	}
	line, nodes := slices.Index(readLines(os.Getenv("PBS_NODEFILE")), args[0]), s.nodes()
	if line < 0 || line >= len(nodes) {
		return fail(tmrshFailure, "pbs_tmrsh: host %q is not a node in job <%s>", args[0], os.Getenv("PBS_JOBID"))
	}
	next, err := s.ask(nodes[line], request{Argv: args[1:]})
	if err != nil {
		return fail(tmrshFailure, "pbs_tmrsh: tm_poll(spawn): host %q err TM_ESYSTEM", args[0])
	}
	next()
	status := next()
	if !slices.Contains(nodes, hostname()) && status == 0 {
		time.Sleep(time.Hour) // after a first chunk with mpiprocs=0, the real one misses its task's end
	}
	return status % killedBase
}

// pbsdsh is pbsdsh -n LINE -- PROGRAM ARGUMENT... Its status is 0 whatever the task did.
func pbsdsh(s site, args []string) int {
	name, report := "pbsdsh", os.Stdout
	if s.isTorque() {
		name, report = "pbsdsh()", os.Stderr
	}
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	line := flags.Int("n", 0, "the line of the node file, from 0")
	check(flags.Parse(args))
	if fault := taskManagerFault(); fault != "" {
		return fail(1, "%s: %s", name, fault)
	}
	nodes := s.nodes()
	if len(nodes) == 0 || s.isTorque() && *line >= len(nodes) {
		return fail(1, "%s: only %d nodes available", name, len(nodes))
	}
	req := request{Argv: flags.Args()}
	if s.isTorque() {
		req.Env = job.Env{"PBS_VNODENUM=" + strconv.Itoa(*line)}
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	next, err := s.ask(nodes[*line%len(nodes)], req)
	if err != nil {
		return fail(1, "%s: tm_poll failed", name)
	}
	pid, ended := next(), make(chan int)
	go func() { ended <- next() }()
	select {
	case status := <-ended:
		if status != 0 {
			_, _ = fmt.Fprintf(report, "%s: task %d exit status %d\n", name, *line, status)
		}
		return 0
	case received := <-signals:
		number, _ := received.(syscall.Signal)
		_, _ = fmt.Fprintf(report, "%s: killing task %d signal %d\n", name, *line, number)
		if pid > 0 {
			signalSessions(map[int]bool{pid: true}, number)
		}
		return 1
	}
}

// attach is pbs_attach -j ID PROGRAM ARGUMENT... It makes its session part of the job.
func attach(s site, args []string) int {
	flags := flag.NewFlagSet("pbs_attach", flag.ExitOnError)
	id := flags.String("j", "", "the job's id")
	check(flags.Parse(args))
	session, err := unix.Getsid(0)
	check(err)
	var next func() int
	if _, err = os.Stat(s.path("aux", *id)); err == nil {
		next, err = s.ask(hostname(), request{Attach: session})
	}
	if err != nil {
		return fail(1, "pbs_attach: tm_attach: no matching job found (17006)")
	}
	next()
	path, err := exec.LookPath(flags.Arg(0))
	if err == nil {
		err = syscall.Exec(path, flags.Args(), append(os.Environ(), "MPICH_PROCESS_GROUP=no"))
	}
	return fail(tmrshFailure, "%s: %v", flags.Arg(0), err)
}
