// Package race times commands that take turns, so that a change in the machine's load falls on all alike.
package race

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
)

const (
	// heats is how many timed rounds every runner gets before the hopeless ones leave.
	heats = 2
	// keptOutput is how much of each stream a Run keeps.
	keptOutput = 16 << 10
)

// A Race is several commands that do the same work.
type Race struct {
	Runners []Runner
	Rounds  int
	// Inherits names the variables that the runners get from whoever holds the race.
	Inherits job.Names
	// Limit ends a run that hangs.
	Limit time.Duration
}

// A Runner is one command.
type Runner struct {
	Path      string
	Argv, Env []string
	// MayLeave lets it go after the heats if it takes over twice the time of another that may leave.
	MayLeave bool
}

// A Result holds a runner's timed runs. One that fails is not run again.
type Result struct {
	Runs    []Run
	Failure string
}

// A Run is one command from its start to its exit and the end of its output.
type Run struct {
	Time time.Duration
	// Output is the start of the standard output, and Bytes its whole length.
	Output string
	Bytes  int64
	// PageFaults and Switches count those of all processes that it waited for.
	PageFaults, Switches int64
}

// Hold runs one untimed round, which warms the caches, and then the timed ones, each in a new order.
func (r Race) Hold() []Result {
	results := make([]Result, len(r.Runners))
	left := make([]bool, len(r.Runners))
	buffer := make([]byte, 1<<20)
	for i := range r.Runners {
		r.Runners[i].Env = job.Env(r.Runners[i].Env).With(job.Env(os.Environ()).Only(r.Inherits)...)
	}
	for round := range r.Rounds + 1 {
		for _, i := range rand.Perm(len(r.Runners)) {
			if left[i] {
				continue
			}
			if run, err := r.Runners[i].run(r.Limit, buffer); err != nil {
				results[i].Failure, left[i] = err.Error(), true
			} else if round > 0 {
				results[i].Runs = append(results[i].Runs, run)
			}
		}
		if round == heats {
			r.dismiss(results, left)
		}
	}
	return results
}

func (r Race) dismiss(results []Result, left []bool) {
	best := func(i int) time.Duration {
		return slices.MinFunc(results[i].Runs, func(a, b Run) int { return int(a.Time - b.Time) }).Time
	}
	record := time.Duration(math.MaxInt64)
	for i, runner := range r.Runners {
		if runner.MayLeave && !left[i] {
			record = min(record, best(i))
		}
	}
	for i, runner := range r.Runners {
		left[i] = left[i] || runner.MayLeave && best(i)/2 > record
	}
}

func (r Runner) run(limit time.Duration, buffer []byte) (Run, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	stdout, stderr := &head{buffer: buffer}, &head{}
	cmd := exec.CommandContext(ctx, r.Path)
	cmd.Args, cmd.Env, cmd.Stdout, cmd.Stderr = r.Argv, r.Env, stdout, stderr
	// A launcher that is asked to end takes its ranks along; one that does not listen is killed.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if ctx.Err() != nil {
		err = errors.New("stopped at the time limit")
	}
	if err != nil {
		return Run{}, fmt.Errorf("%w after %v\n%s", err, elapsed.Round(time.Millisecond), stderr.kept)
	}
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return Run{
		Time: elapsed, Output: string(stdout.kept), Bytes: stdout.length, PageFaults: usage.Minflt + usage.Majflt, Switches: usage.Nvcsw + usage.Nivcsw,
	}, nil
}

// A head keeps the start of a stream and counts the rest.
type head struct {
	kept, buffer []byte
	length       int64
}

func (h *head) Write(data []byte) (int, error) {
	h.kept = append(h.kept, data[:min(len(data), keptOutput-len(h.kept))]...)
	h.length += int64(len(data))
	return len(data), nil
}

// ReadFrom empties a pipe with each read, where io.Copy's small buffer would slow the writer.
func (h *head) ReadFrom(from io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{h}, struct{ io.Reader }{from}, h.buffer)
}
