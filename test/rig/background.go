package rig

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// start runs a command in the background, as the leader of a process group, like a shell's job.
func (s *script) start(ts *testscript.TestScript, args []string) {
	name := args[0]
	s.inSandbox(ts, func() {
		cmd := s.box.Command(args[1:]...)
		stdout, stderr := create(ts, name+".out"), create(ts, name+".err")
		cmd.Stdout, cmd.Stderr = stdout, stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		ts.Check(errors.Join(cmd.Start(), stdout.Close(), stderr.Close()))
		s.background[name] = cmd
		ts.Setenv(name+"_pid", strconv.Itoa(cmd.Process.Pid))
		ts.Defer(func() {
			if s.background[name] == cmd {
				s.box.killAll()
				s.box.Wait(cmd)
				ts.Logf("[%s.out]\n%s[%s.err]\n%s", name, ts.ReadFile(stdout.Name()), name, ts.ReadFile(stderr.Name()))
			}
		})
	})
}

func create(ts *testscript.TestScript, name string) *os.File {
	file, err := os.Create(ts.MkAbs(name))
	ts.Check(err)
	return file
}

func (s *script) started(ts *testscript.TestScript, name string) *exec.Cmd {
	if s.background[name] == nil {
		ts.Fatalf("no command called %q is running", name)
	}
	return s.background[name]
}

// signal signals a started command, or with "-NAME" its process group.
func (s *script) signal(ts *testscript.TestScript, args []string) {
	number := unix.SignalNum("SIG" + args[0])
	if number == 0 {
		ts.Fatalf("no signal is called %q", args[0])
	}
	name, group := strings.CutPrefix(args[1], "-")
	pid := s.started(ts, name).Process.Pid
	if group {
		pid = -pid
	}
	ts.Check(syscall.Kill(pid, number))
}

func (s *script) finish(ts *testscript.TestScript, args []string) {
	cmd := s.started(ts, args[0])
	delete(s.background, args[0])
	_ = cmd.Wait() // the status tells all
	_, outErr := ts.Stdout().Write([]byte(ts.ReadFile(filepath.Join(cmd.Dir, args[0]+".out"))))
	_, errErr := ts.Stderr().Write([]byte(ts.ReadFile(filepath.Join(cmd.Dir, args[0]+".err"))))
	ts.Check(errors.Join(outErr, errErr))
	expectStatus(ts, StatusOf(cmd.ProcessState), args[1])
}

func (s *script) nothingLeft(ts *testscript.TestScript, args []string) {
	limit := settleLimit
	if len(args) > 0 {
		var err error
		limit, err = time.ParseDuration(args[0])
		ts.Check(err)
	}
	var running []int
	for _, cmd := range s.background {
		running = append(running, cmd.Process.Pid)
	}
	ts.Check(s.box.NothingLeftAfter(limit, running...))
}

// hasEnded asks without reaping, which is left to finish.
func hasEnded(cmd *exec.Cmd) bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, cmd.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && info.Signo != 0
}
