package main

import (
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

const (
	poll            = 10 * time.Millisecond
	daemonStartTime = 20 * time.Second
	pbsKillDelay    = 10 * time.Second
	torqueKillDelay = 2 * time.Second
)

// runJob runs a job's script on this host and waits for it, in place of qsub:
//
//	pbs_job [-id ID] [-ncpus N,N...] LINE,LINE... COMMAND...
//
// The lines are those of the node file. Unlike PBS it starts the script in the caller's directory and
// environment, which spares every scenario a prologue; other tasks get neither.
func runJob(s site, args []string) int {
	flags := flag.NewFlagSet("pbs_job", flag.ExitOnError)
	id := flags.String("id", "7.server", "the job's id")
	cpus := flags.String("ncpus", "1", "the threads of each host's chunk; the last count serves the rest")
	check(flags.Parse(args))
	lines := strings.Split(flags.Arg(0), ",")
	nodeFile := s.path("aux", *id)
	check(os.WriteFile(nodeFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	check(os.WriteFile(s.path("primary"), []byte(hostname()), 0o644))
	defer func() { check(os.Remove(nodeFile)) }()

	env := s.jobEnv(*id, len(lines))
	counts := strings.Split(*cpus, ",")
	hosts := job.Allocation{Shares: job.SharesOf(append([]string{hostname()}, lines...))}.Hosts()
	for number, host := range hosts {
		hostEnv := env.With("PBS_NODENUM=" + strconv.Itoa(number))
		if count := counts[min(number, len(counts)-1)]; !s.isTorque() {
			hostEnv = hostEnv.With("NCPUS="+count, "OMP_NUM_THREADS="+count)
		}
		if number == 0 || !s.isTorque() {
			hostEnv = hostEnv.With("PBS_NODEFILE=" + nodeFile)
		}
		defer s.startDaemon(host, hostEnv)()
	}
	dir, err := os.Getwd()
	check(err)
	callers := job.Env(os.Environ()).Without(job.Names{"OMP_NUM_THREADS"})
	script := flags.Args()[1:]
	if !s.isTorque() {
		script = append([]string{"/bin/sh", "-c", `"$@"; exit $?`, "login-shell"}, script...)
	}
	next, err := s.ask(hosts[0], request{Argv: script, Env: callers, Dir: dir})
	check(err)
	next()
	status := next()
	if status > killedBase {
		return status - killedBase + job.StatusSignal
	}
	return status
}

func (s site) jobEnv(id string, lines int) job.Env {
	env := job.Env(os.Environ()).Only(job.Names{"HOME", "RIG_MARK", "GORACE"}).With(
		"PATH=/bin:/usr/bin", "ENVIRONMENT=BATCH", "PBS_ENVIRONMENT=PBS_BATCH", "PBS_JOBID="+id,
		"PBS_JOBCOOKIE=49A945CA3E4FACCE", "PBS_MOMPORT=15003", "PBS_O_HOME="+os.Getenv("HOME"))
	if s.isTorque() {
		return env.With("PBS_VERSION=TORQUE-6.1.3", "PBS_NP="+strconv.Itoa(lines), "PBS_VNODENUM=0")
	}
	temporary := s.path("pbs." + id)
	check(os.MkdirAll(temporary, 0o700))
	return env.With("TMPDIR="+temporary, "PBS_JOBDIR="+os.Getenv("HOME"))
}

func (s site) startDaemon(host string, env job.Env) (stop func()) {
	cmd := onHost(host, slices.Concat([]string{s.path("bin", "pbs_mom"), host}, env)...)
	cmd.SysProcAttr.Pdeathsig = 0 // the end of its input tells it, and lets it kill the tasks first
	input, err := cmd.StdinPipe()
	check(err)
	check(cmd.Start())
	for start := time.Now(); ; time.Sleep(poll) {
		if _, err = s.signalHost(host, 0); err == nil || time.Since(start) > daemonStartTime {
			check(err)
			return func() { stopDaemon(cmd, input) }
		}
	}
}

func stopDaemon(cmd *exec.Cmd, input io.Closer) {
	check(input.Close())
	check(cmd.Wait())
}

func (s site) signalHost(host string, number syscall.Signal) (int, error) {
	next, err := s.ask(host, request{Signal: number})
	if err != nil {
		return 0, err
	}
	return next(), nil
}

// qdel ends the site's job. Only the primary host gets a warning: OpenPBS kills the others after it,
// and Torque before.
func qdel(s site, _ []string) int {
	primary, err := os.ReadFile(s.path("primary"))
	check(err)
	sockets, _ := filepath.Glob(s.path("*.socket"))
	killAllBut := func(spared string) {
		for _, socket := range sockets {
			if host := strings.TrimSuffix(filepath.Base(socket), ".socket"); host != spared {
				_, _ = s.signalHost(host, syscall.SIGKILL) // the job may have ended by now
			}
		}
	}
	delay := pbsKillDelay
	if s.isTorque() {
		killAllBut(string(primary))
		delay = torqueKillDelay
	}
	left, err := s.signalHost(string(primary), syscall.SIGTERM)
	if err != nil {
		return fail(1, "qdel: Unknown Job Id")
	}
	_, _ = s.signalHost(string(primary), syscall.SIGCONT) // the job may have ended by now
	for start := time.Now(); left > 0 && time.Since(start) < delay; time.Sleep(poll) {
		left, _ = s.signalHost(string(primary), 0)
	}
	killAllBut("")
	return 0
}

// qsig is qsig -s NAME. It reaches only the primary host, and there the login shell too.
func qsig(s site, args []string) int {
	primary, err := os.ReadFile(s.path("primary"))
	check(err)
	if len(args) < 2 || args[0] != "-s" {
		return fail(2, "usage: qsig [-s signal] job_identifier...")
	}
	if _, err := s.signalHost(string(primary), unix.SignalNum("SIG"+args[1])); err != nil {
		return fail(1, "qsig: Unknown Job Id")
	}
	return 0
}
