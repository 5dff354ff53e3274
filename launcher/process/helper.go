package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

const (
	defaultRunTimeout = 10 * time.Second
	maxRunOutput      = 64 << 20
	// maxComplaint is how much of the end of a helper's standard error is kept.
	maxComplaint = 4 << 10
	// complaintWait covers a grandchild that keeps a dead helper's stream open.
	complaintWait = 200 * time.Millisecond
)

// A Helper is a child that works for us, such as ssh or a scheduler's command, with pipes for its streams.
type Helper struct {
	*Process
	Stdin, Stdout *os.File

	stderr    *os.File
	mu        sync.Mutex
	complaint []byte
	// streamEnds has a channel for each overheard stream, which closes at its end.
	streamEnds []chan struct{}
}

// StartHelper finds a command by its own PATH and starts it. When we die it gets SIGINT: that ends
// an ssh, or a command that still waits for its step, but leaves running agents the time to clean up.
//
// It starts with the signals blocked that a scheduler sends to all of a job. An ssh would die of them,
// and its host's ranks with it, when they were meant to write a checkpoint.
func (t *Table) StartHelper(command job.Command) (*Helper, error) {
	return t.startCommand(command, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
}

func (t *Table) startCommand(command job.Command, blocked ...syscall.Signal) (*Helper, error) {
	path, err := lookUp(command)
	if err != nil {
		return nil, err
	}
	return t.startHelper(Spec{Path: path, Argv: command.Argv, Env: command.Env, Dir: command.Dir, Orphaned: syscall.SIGINT, Blocked: blocked})
}

func (t *Table) startHelper(spec Spec) (*Helper, error) {
	var pipes []Pipe
	var err error
	for _, open := range []func() (Pipe, error){PipeToChild, PipeFromChild, PipeFromChild} {
		var pipe Pipe
		if pipe, err = open(); err != nil {
			break
		}
		pipes, spec.Files = append(pipes, pipe), append(spec.Files, pipe.Theirs)
	}
	var child *Process
	if err == nil {
		child, err = t.Start(spec)
	}
	for _, pipe := range pipes {
		pipe.CloseTheirs()
		if err != nil {
			_ = pipe.Ours.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", spec.Path, err)
	}
	helper := &Helper{Process: child, Stdin: pipes[0].Ours, Stdout: pipes[1].Ours, stderr: pipes[2].Ours}
	helper.Overhear(helper.stderr)
	return helper, nil
}

func lookUp(command job.Command) (string, error) {
	dir := command.Dir
	if dir == "" {
		dir, _ = os.Getwd()
	}
	path, err := machine.System{Env: command.Env, Dir: dir, FS: machine.RootFS("")}.LookPath(command.Argv[0])
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("cannot run %s: it was not found; install it, or add its folder to PATH", command.Argv[0])
	}
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", command.Argv[0], err)
	}
	return path, nil
}

// Overhear adds all that from yields to the helper's complaint, in the background. Call it before the
// helper is shared.
func (h *Helper) Overhear(from io.Reader) {
	end := make(chan struct{})
	h.streamEnds = append(h.streamEnds, end)
	go func() {
		defer close(end)
		h.gather(from)
	}()
}

func (h *Helper) gather(from io.Reader) {
	buffer := make([]byte, maxComplaint)
	for {
		count, err := from.Read(buffer)
		h.mu.Lock()
		h.complaint = append(h.complaint, buffer[:count]...)
		h.complaint = h.complaint[max(0, len(h.complaint)-maxComplaint):]
		h.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Complaint returns the end of what the helper wrote to standard error and to other overheard streams.
func (h *Helper) Complaint() string {
	if h.ended() {
		for _, end := range h.streamEnds {
			select {
			case <-end:
			case <-time.After(complaintWait):
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(string(h.complaint), "\r", ""))
}

// Finish gives the helper until the limit to end by itself, then ends it and closes its streams.
func (h *Helper) Finish(limit time.Duration) {
	if !h.Wait(limit) {
		h.Signal(syscall.SIGTERM) // a scheduler's command may take it though it is blocked
		h.Signal(syscall.SIGINT)
		h.Wait(time.Second)
		h.Release()
		h.Wait(time.Second)
	}
	for _, file := range []*os.File{h.Stdin, h.Stdout, h.stderr} {
		_ = file.Close()
	}
}

// Run runs a command to its end and returns its standard output. It serves as machine.System.Run.
func (t *Table) Run(command job.Command) ([]byte, error) {
	helper, err := t.startCommand(command)
	if err != nil {
		return nil, err
	}
	defer helper.Finish(0)
	limit := cmp.Or(command.Timeout, defaultRunTimeout)
	deadline := time.Now().Add(limit)
	go func() {
		_, _ = helper.Stdin.Write(command.Stdin)
		_ = helper.Stdin.Close()
	}()
	_ = helper.Stdout.SetReadDeadline(deadline)
	output, err := io.ReadAll(io.LimitReader(helper.Stdout, maxRunOutput+1))
	switch name := command.Argv[0]; {
	case len(output) > maxRunOutput:
		return nil, fmt.Errorf("%s printed more than %d MiB", name, maxRunOutput>>20)
	case err != nil || !helper.Wait(time.Until(deadline)):
		return output, fmt.Errorf("%s did not finish within %s", name, limit)
	case helper.Status() != Status{}:
		return output, errors.New(strings.TrimSuffix(
			fmt.Sprintf("%s ended with status %d: %s", name, helper.Status().Shell(), helper.Complaint()), ": "))
	}
	return output, nil
}
