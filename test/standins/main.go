// Standins imitates the commands of schedulers that cannot be installed on the test cluster.
// It keeps their awkward behaviour and really starts the processes.
//
//	standins DIR openpbs|torque|alps|pals|lsf|flux
//
// puts that system's commands into DIR/bin. They keep their state in DIR. With CLUSTER_DIR set, tasks
// run on the hosts of that test cluster; without it, all run here.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A site is the folder of one installation.
type site string

func (s site) path(names ...string) string {
	return filepath.Join(append([]string{string(s)}, names...)...)
}

func (s site) isTorque() bool {
	_, err := os.Stat(s.path("bin", "pbs_tmrsh"))
	return err != nil
}

type command func(s site, args []string) int

func systems() map[string]map[string]command {
	return map[string]map[string]command{
		"openpbs": {"pbs_job": runJob, "pbs_mom": mom, "qdel": qdel, "qsig": qsig, "pbsdsh": pbsdsh, "pbs_tmrsh": tmrsh, "pbs_attach": attach},
		"torque":  {"pbs_job": runJob, "pbs_mom": mom, "qdel": qdel, "pbsdsh": pbsdsh},
		"pals":    {"mpiexec": palsMpiexec, "palstat": palstat},
		"lsf":     {"blaunch": blaunch},
		"flux":    {"flux": flux},
		"alps":    {"aprun": aprun, "apstat": apstat},
	}
}

func main() {
	self, err := os.Executable()
	check(err)
	for _, commands := range systems() {
		if run := commands[filepath.Base(self)]; run != nil {
			os.Exit(run(site(filepath.Dir(filepath.Dir(self))), os.Args[1:]))
		}
	}
	if len(os.Args) != 3 || systems()[os.Args[2]] == nil {
		check(errors.New("usage: standins DIR openpbs|torque|alps|pals|lsf|flux"))
	}
	target := site(os.Args[1])
	check(os.MkdirAll(target.path("bin"), 0o755))
	check(os.MkdirAll(target.path("aux"), 0o755))
	for name := range systems()[os.Args[2]] {
		// Hard links, so that each command learns its name and site from the kernel, with no variable.
		check(os.Link(self, target.path("bin", name)))
	}
}

// check ends the program on a fault of the stand-in itself, with a status that no real command uses.
func check(err error) {
	if err != nil {
		os.Exit(fail(99, "standins: %v", err))
	}
}

func fail(status int, format string, args ...any) int {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	return status
}

// onHost prepares a command for a host of the test cluster. It dies with us.
func onHost(host string, argv ...string) *exec.Cmd {
	if os.Getenv("CLUSTER_DIR") != "" {
		argv = append([]string{"cluster", "on", host}, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func hostname() string {
	name, err := os.Hostname()
	check(err)
	return name
}

// waitFor returns a command's exit code, or the signal that ended it.
func waitFor(cmd *exec.Cmd) (code int, signal syscall.Signal) {
	_ = cmd.Wait() // the state tells all
	if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 0, status.Signal()
	}
	return cmd.ProcessState.ExitCode(), 0
}
