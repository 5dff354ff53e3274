package soak

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"mpishim/test/rig"
)

const poll = 2 * time.Millisecond

// A launch is a trial under way.
type launch struct {
	trial
	site *site
	cmd  *exec.Cmd
	// ready is closed once every rank has said so, ended when the launcher has, and drained when its output has.
	ready, ended, drained chan struct{}
	// readyInTime says that all ranks ran before the fault's delay was over.
	began       time.Time
	readyInTime bool

	output    *os.File
	read      func() // starts reading the output, once
	size      int    // of the output so far
	errorFile *os.File
}

func (s *site) start(t trial) (*launch, error) {
	l := &launch{trial: t, site: s, began: time.Now(), ready: make(chan struct{}), ended: make(chan struct{}), drained: make(chan struct{})}
	launcher := []string{s.mpirun}
	if t.way == "pool" {
		launcher = []string{"mpishim", "pool", "-host", "login:2,n1:1,n2:1,n3:2", "./campaign"}
		if err := os.Truncate(filepath.Join(s.box.Dir, "launcher"), 0); err != nil {
			return nil, err
		}
	}
	l.cmd = s.box.Command(slices.Concat([]string{"on", s.from}, launcher, t.arguments())...)
	l.cmd.Env = s.envs[t.loaded()].With("PWD="+s.box.Dir, "HELPER_LIFE="+t.helperLife())
	var err error
	if l.errorFile, err = os.Create(filepath.Join(s.box.Dir, "stderr")); err != nil {
		return nil, err
	}
	if l.output, l.cmd.Stdout, err = os.Pipe(); err != nil {
		return nil, err
	}
	l.cmd.Stderr, l.cmd.SysProcAttr = l.errorFile, &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(l.cmd.Start(), l.cmd.Stdout.(*os.File).Close(), l.errorFile.Close()); err != nil {
		return nil, err
	}
	l.read = sync.OnceFunc(func() { go l.drain() })
	go func() {
		_ = l.cmd.Wait() // the status tells all
		close(l.ended)
	}()
	return l, nil
}

// drain counts bytes and not lines, since a line that a slow rank leaves unfinished may be broken.
func (l *launch) drain() {
	defer close(l.drained)
	ready := 0
	for output := bufio.NewReader(l.output); ; {
		line, err := output.ReadString('\n')
		if l.size += len(line); err != nil {
			return
		}
		if strings.HasSuffix(line, "ready\n") {
			if ready++; ready == ranks {
				l.readyInTime = time.Since(l.began) < l.delay
				close(l.ready)
			}
		}
	}
}

// vendorWasStarting reports whether the fault may have met a vendor's launcher before its ranks ran. Signalled
// then, with or without us, Intel's leaves its proxies and Open MPI 5's its session folder.
func (l *launch) vendorWasStarting() bool {
	return l.way == "vendor" && l.status() != 0 && (!happened(l.ready) || !l.readyInTime)
}

// excusedProxies lists what Intel's launcher is known to leave.
func (l *launch) excusedProxies() (pids []int) {
	if l.library == "impi" && l.vendorWasStarting() {
		for pid, line := range l.site.box.Processes() {
			if program, _, _ := strings.Cut(line, " "); strings.HasPrefix(filepath.Base(program), "hydra_") {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func happened(event chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// until polls, and gives up when the launcher ends or hangs.
func (l *launch) until(condition func() bool) bool {
	for start := time.Now(); !condition(); time.Sleep(poll) {
		if happened(l.ended) || time.Since(start) > l.site.hangLimit {
			return false
		}
	}
	return true
}

// awaitMoment counts the delay from when the scripts that enter the host have become the launcher.
func (l *launch) awaitMoment() {
	l.until(func() bool {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", l.pid()))
		return filepath.Base(program) == "mpishim"
	})
	select {
	case <-time.After(l.delay):
	case <-l.ready:
	case <-l.ended:
	}
}

// pid is mpirun's, or 0 while a pool has yet to start it.
func (l *launch) pid() int {
	if l.way != "pool" {
		return l.cmd.Process.Pid
	}
	text, _ := os.ReadFile(filepath.Join(l.site.box.Dir, "launcher"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

func (l *launch) send(signal syscall.Signal) {
	if l.way != "pool" {
		_ = l.cmd.Process.Signal(signal) // it may have ended
	} else if pid := l.pid(); l.site.box.Processes()[pid] != "" {
		_ = syscall.Kill(pid, signal)
	}
}

func (l *launch) killPool() {
	l.read()
	l.awaitMoment()
	_ = l.cmd.Process.Kill()
}

func sending(signal syscall.Signal) func(*launch) {
	return func(l *launch) {
		l.read()
		l.awaitMoment()
		l.send(signal)
	}
}

func (l *launch) suspend() {
	sending(syscall.SIGTSTP)(l)
	time.Sleep(time.Duration(50+3*l.code) * time.Millisecond)
	l.send(syscall.SIGCONT)
}

func (l *launch) readLate() { l.awaitMoment() }

func (l *launch) closeReader() {
	l.read()
	l.awaitMoment()
	_ = l.output.Close()
}

func (l *launch) stallReader() {
	l.awaitMoment()
	l.send(syscall.SIGTERM)
	l.until(func() bool { return happened(l.ended) })
}

func isAgent(argv []string) bool { return len(argv) > 1 && argv[1] == "--shim-agent" }

func isCarrier(argv []string) bool {
	return len(argv) > 0 && slices.Contains([]string{"ssh", "srun"}, filepath.Base(argv[0]))
}

func killing(matches func(argv []string) bool) func(*launch) {
	return func(l *launch) {
		l.read()
		l.awaitMoment()
		early := !happened(l.ready)
		l.until(func() bool { return l.killOne(matches) })
		// A launcher may well reach a host a second time, as long as no rank has started.
		if early && l.until(func() bool { return happened(l.ready) }) {
			l.killOne(matches)
		}
	}
}

// killOne passes over the copies that a process forks of itself, as srun does.
func (l *launch) killOne(matches func(argv []string) bool) bool {
	processes := l.site.box.Processes()
	targets := slices.DeleteFunc(slices.Sorted(maps.Keys(processes)), func(pid int) bool {
		return !matches(strings.Fields(processes[pid])) || processes[rig.ParentOf(pid)] == processes[pid]
	})
	return len(targets) > 0 && syscall.Kill(targets[l.victim%len(targets)], syscall.SIGKILL) == nil
}
