package main

import (
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/internal/machine"
	"mpishim/job"
)

// killedBase plus a signal's number is how PBS reports a task that the signal ended.
const (
	killedBase = 256
	notStarted = 254
)

// A request asks a host's daemon for one thing. The reply is a number, or two for a task: its process
// id, then its status.
type request struct {
	// Argv starts a task, with Env added to the job's variables.
	Argv []string
	Env  job.Env
	Dir  string
	// Attach adopts a session.
	Attach int
	// Signal goes to every process of the job on the host. The reply counts them.
	Signal syscall.Signal
}

type daemon struct {
	env      job.Env
	mu       sync.Mutex
	sessions map[int]bool
	tasks    int
	// warned says that the job is being deleted. What a task leaves then has the rest of the grace.
	warned atomic.Bool
}

// mom is one host's daemon: pbs_mom HOST NAME=VALUE... Its own streams are the job's output, and the
// job ends when its input does.
func mom(s site, args []string) int {
	listener, err := net.Listen("unix", s.path(args[0]+".socket"))
	check(err)
	d := &daemon{env: args[1:], sessions: map[int]bool{}}
	syscall.Umask(0o077)
	signal.Ignore(syscall.SIGHUP)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go d.serve(conn)
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
	check(listener.Close())
	d.signal(syscall.SIGKILL)
	return 0
}

func (d *daemon) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var req request
	if gob.NewDecoder(conn).Decode(&req) != nil {
		return
	}
	// A caller that has died takes nothing with it: the task runs on.
	reply := func(number int) { _, _ = fmt.Fprintln(conn, number) }
	switch {
	case req.Attach != 0:
		d.track(req.Attach)
		reply(0)
	case req.Argv == nil:
		d.warned.CompareAndSwap(false, req.Signal == syscall.SIGTERM)
		reply(d.signal(req.Signal))
	default:
		reply(d.runTask(req, reply))
	}
}

func (d *daemon) runTask(req request, started func(pid int)) int {
	d.mu.Lock()
	d.tasks++
	env := d.env.With(fmt.Sprintf("PBS_TASKNUM=%08X", d.tasks)).With(req.Env...)
	d.mu.Unlock()
	if req.Dir == "" {
		req.Dir = env.Get("HOME")
	}
	path, err := machine.System{Env: env, Dir: req.Dir, FS: machine.RootFS("")}.LookPath(req.Argv[0])
	task := &exec.Cmd{
		Path: path, Args: req.Argv, Env: env, Dir: req.Dir, Stdout: os.Stdout, Stderr: os.Stderr, Err: err,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if task.Start() != nil {
		started(0)
		return fail(notStarted, "%s: No such file or directory", req.Argv[0])
	}
	d.track(task.Process.Pid)
	started(task.Process.Pid)
	code, killer := waitFor(task)
	for d.warned.Load() && signalSessions(map[int]bool{task.Process.Pid: true}, 0) > 0 {
		time.Sleep(poll)
	}
	signalSessions(map[int]bool{task.Process.Pid: true}, syscall.SIGKILL)
	d.mu.Lock()
	delete(d.sessions, task.Process.Pid)
	d.mu.Unlock()
	if killer != 0 {
		return killedBase + int(killer)
	}
	return code
}

func (d *daemon) track(session int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sessions[session] = true
}

func (d *daemon) signal(number syscall.Signal) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return signalSessions(d.sessions, number)
}

// signalSessions signals each process of the sessions by itself, and counts them.
func signalSessions(sessions map[int]bool, number syscall.Signal) int {
	count := 0
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if session, err := unix.Getsid(pid); err == nil && sessions[session] && syscall.Kill(pid, number) == nil {
			count++
		}
	}
	return count
}

// ask sends a request to a host's daemon, and returns a function that reads the next reply.
func (s site) ask(host string, req request) (next func() int, err error) {
	conn, err := net.Dial("unix", s.path(host+".socket"))
	if err != nil {
		return nil, err
	}
	return func() int {
		number := killedBase + int(syscall.SIGKILL) // stays when the daemon has gone
		_, _ = fmt.Fscanln(conn, &number)
		return number
	}, gob.NewEncoder(conn).Encode(req)
}
