package rig

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mpishim/job"
)

const (
	// timeLimit is generous: it is there to end a hang, not to measure speed.
	timeLimit = 90 * time.Second
	// settleLimit is how long processes that were told to end may take.
	settleLimit = 20 * time.Second
)

// A Result is how a command ended. The status of one that a signal ended is 128 plus its number.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command to its end, with no input. The test fails if that takes too long.
func (s *Sandbox) Run(argv ...string) Result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.Command(argv...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check(s.t, cmd.Start())
	status := s.Wait(cmd)
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: status}
}

// Output is Run for a command that must succeed. It returns the standard output.
func (s *Sandbox) Output(argv ...string) string {
	s.t.Helper()
	result := s.Run(argv...)
	if result.Status != 0 {
		s.t.Fatalf("%q: status %d\n%s%s", argv, result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Wait returns the status of a started command. The test fails if that takes too long.
func (s *Sandbox) Wait(cmd *exec.Cmd) int {
	watchdog := time.AfterFunc(timeLimit, s.expire)
	defer watchdog.Stop()
	_ = cmd.Wait() // the status tells all
	return StatusOf(cmd.ProcessState)
}

// StatusOf gives an exit status as a shell does.
func StatusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return job.StatusSignal + int(status.Signal())
	}
	return state.ExitCode()
}

func (s *Sandbox) expire() {
	s.t.Errorf("the time limit has passed; killing:\n%s", describe(s.Processes()))
	s.killAll()
}

// Eventually reports whether condition came true before the time limit.
func Eventually(condition func() bool) bool { return within(timeLimit/2, condition) }

func within(limit time.Duration, condition func() bool) bool {
	for end := time.Now().Add(limit); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

// mark is in the environment of all the test's processes. The cluster's ssh passes it on.
func (s *Sandbox) mark() string { return "RIG_MARK=" + s.home }

// Processes returns the command lines of the test's living processes on all hosts, by process id.
// One that has dropped its environment is known by its working directory.
func (s *Sandbox) Processes() map[int]string {
	found := map[int]string{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		// A process that has gone, or is another user's, reads as empty.
		environ, _ := os.ReadFile(folder + "/environ")
		dir, _ := os.Readlink(folder + "/cwd")
		marked := slices.Contains(splitEnv(string(environ)), s.mark())
		if !marked && !strings.HasPrefix(dir, s.home+"/") {
			continue
		}
		line, _ := os.ReadFile(folder + "/cmdline")
		pid, _ := strconv.Atoi(filepath.Base(folder))
		found[pid] = strings.Join(splitEnv(string(line)), " ")
	}
	return found
}

func (s *Sandbox) processesBut(pids []int) map[int]string {
	found := s.Processes()
	maps.DeleteFunc(found, func(pid int, _ string) bool { return slices.Contains(pids, pid) })
	return found
}

// NothingLeft returns an error unless all the test's processes, but for those listed, end soon.
func (s *Sandbox) NothingLeft(except ...int) error { return s.NothingLeftAfter(settleLimit, except...) }

// NothingLeftAfter is NothingLeft with a time limit of the caller's.
func (s *Sandbox) NothingLeftAfter(limit time.Duration, except ...int) error {
	var left map[int]string
	except = slices.Concat(except, s.standing)
	if within(limit, func() bool {
		left = s.processesBut(except)
		return len(left) == 0
	}) {
		return nil
	}
	return fmt.Errorf("processes are left:\n%s", describe(left))
}

// ParentOf returns the id of a process's parent, or 0 once it has gone.
func ParentOf(pid int) int {
	parent, _ := strconv.Atoi(statusField(pid, "PPid"))
	return parent
}

func statusField(pid int, name string) (value string) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// EndJobs kills the test's processes, but keeps its allocation.
func (s *Sandbox) EndJobs() { s.killAllBut(s.standing) }

func (s *Sandbox) killAll() { s.killAllBut(nil) }

func (s *Sandbox) killAllBut(spared []int) {
	within(settleLimit, func() bool {
		left := s.processesBut(spared)
		for pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
		return len(left) == 0
	})
}

func describe(processes map[int]string) string {
	var text strings.Builder
	for _, pid := range slices.Sorted(maps.Keys(processes)) {
		fmt.Fprintf(&text, "%7d %1s %.200s\n", pid, statusField(pid, "State"), processes[pid])
	}
	return text.String()
}
