package foreign

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
	"mpishim/launcher/streams"
)

// ownCleanup is how long the foreign launcher gets to end a failed job by itself, and to exit once told.
const ownCleanup = 2 * time.Second

// A Job is one run of a foreign launcher.
type Job struct {
	Handover job.Handover
	World    *job.World
	Output   job.Output
	// Timeout, unless 0, bounds the run. Grace is how long ranks get between the first signal and SIGKILL.
	Timeout, Grace time.Duration
	// RunOn keeps the job going after a rank has failed, if the foreign launcher does.
	RunOn bool
	// SignalStep, when set, spells the command that signals the ranks of a Slurm step: srun itself answers
	// SIGTERM by killing them outright.
	SignalStep func(step string, signal syscall.Signal) job.Command
}

type run struct {
	Job
	table    *process.Table
	launcher *process.Process
	outcome  job.Outcome
	step     string
	// ending is set once we have told the job to end. Each firing of next takes one harsher step.
	ending bool
	next   <-chan time.Time
	steps  []syscall.Signal
}

// Run runs the foreign launcher to its end.
func (j Job) Run(table *process.Table) (job.Outcome, error) {
	if err := j.emptyOutputFiles(); err != nil {
		return job.Outcome{}, err
	}
	r := &run{Job: j, table: table, outcome: job.Outcome{Worlds: []*job.World{j.World}, Statuses: make([]int, len(j.World.Ranks))}}
	received := signals.Watch(true)
	stderr, err := process.PipeFromChild()
	if err != nil {
		return job.Outcome{}, err
	}
	defer func() { _ = stderr.Ours.Close() }()
	table.AdoptOrphans()
	err = r.start(stderr.Theirs)
	stderr.CloseTheirs()
	if err != nil {
		return job.Outcome{}, fmt.Errorf("cannot run %s: %w", j.Handover.Argv[0], err)
	}
	defer r.launcher.Release()

	var printed sample
	reports := make(chan report)
	go r.sift(stderr.Ours, &printed, reports)
	r.attend(received, reports)
	r.sweep()
	_ = stderr.Ours.SetReadDeadline(time.Now().Add(lingerTime))
	for late := range reports {
		r.note(late)
	}
	r.outcome.Printed = printed.bytes()
	return conclude(r.outcome, r.launcher.Status().Shell()), nil
}

// emptyOutputFiles lets keepers append, since several ranks may share a file.
func (j Job) emptyOutputFiles() error {
	writer := streams.NewWriter(streams.Config{Options: job.Output{Files: j.Output.Files}, Stdout: io.Discard, Stderr: io.Discard})
	defer func() { <-writer.Close() }()
	return writer.AddWorld(j.World)
}

func (r *run) start(stderr uintptr) (err error) {
	command := r.Handover.Command
	// If we are killed, SIGTERM makes each of these launchers end its ranks.
	spec := process.Spec{
		Path: command.Argv[0], Argv: command.Argv, Env: command.Env, Dir: command.Dir,
		Files: []uintptr{0, 1, stderr}, Orphaned: syscall.SIGTERM,
	}
	if streams.IsTerminal(os.Stdin) {
		input, err := process.PipeToChild()
		if err != nil {
			return err
		}
		defer input.CloseTheirs()
		spec.Files[0] = input.Theirs
		go streams.Feed(input.Ours, os.Stdin)
	}
	if r.Handover.File != "" {
		descriptor, err := unix.MemfdCreate("hosts", unix.MFD_CLOEXEC)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(descriptor), "hosts")
		defer func() { _ = file.Close() }()
		if _, err := file.WriteAt([]byte(r.Handover.File), 0); err != nil {
			return err
		}
		spec.Files = append(spec.Files, uintptr(descriptor))
	}
	r.launcher, err = r.table.Start(spec)
	return err
}

// sift passes the launcher's stderr on, less the reports. It reads on when ours is closed, so that
// reports still come.
func (r *run) sift(stderr *os.File, printed *sample, reports chan<- report) {
	defer close(reports)
	s := &sieve{to: io.MultiWriter(printed, os.Stderr), found: func(found report) { reports <- found }}
	buffer := make([]byte, outputPiece)
	for {
		count, err := stderr.Read(buffer)
		_, _ = s.Write(buffer[:count])
		if errors.Is(err, os.ErrDeadlineExceeded) && unread(stderr) {
			err = stderr.SetReadDeadline(time.Now().Add(lingerTime)) // our reader was slow
		}
		if err != nil {
			_ = s.flush()
			return
		}
	}
}

func unread(pipe *os.File) bool {
	count := 0
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { count, _ = unix.IoctlGetInt(int(descriptor), unix.TIOCINQ) })
	}
	return count > 0
}

func (r *run) attend(received <-chan os.Signal, reports <-chan report) {
	var timeout, failed <-chan time.Time
	if r.Timeout > 0 {
		timeout = time.After(r.Timeout)
	}
	for {
		select {
		case signal := <-received:
			r.obey(signal)
		case found, open := <-reports:
			if !open {
				reports = nil
			} else if r.note(found) && failed == nil && (!r.RunOn || found.Kind == reportStart) {
				failed = time.After(ownCleanup)
			}
		case <-failed:
			r.end(syscall.SIGTERM)
		case <-timeout:
			r.fail(job.Failure{Kind: job.FailedTimeout, Text: r.Timeout.String()})
			r.end(syscall.SIGTERM)
		case <-r.next:
			r.escalate()
		case <-r.launcher.Done():
			return
		}
	}
}

func (r *run) obey(signal os.Signal) {
	switch number, meaning := signals.MeaningOf(signal); meaning {
	case signals.End:
		if r.ending && number == syscall.SIGINT {
			r.escalate()
		}
		r.fail(job.Failure{Kind: job.FailedInterrupt, Code: int(number)})
		r.end(number)
	case signals.Suspend:
		r.signalRanks(number)
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	case signals.Pass, signals.Resume:
		r.signalRanks(number)
	case signals.Ignore:
	}
}

// signalRanks signals the launcher alone: its group holds its ssh commands, which would die of it.
func (r *run) signalRanks(number syscall.Signal) {
	if r.SignalStep != nil && r.step != "" {
		// Slurm refuses when it is ending the job, and has then signalled the ranks itself.
		go func(command job.Command) { _, _ = r.table.Run(command) }(r.SignalStep(r.step, number))
		return
	}
	r.signalLauncher(number)
}

func (r *run) signalLauncher(number syscall.Signal) {
	select {
	case <-r.launcher.Done():
	default:
		_ = syscall.Kill(r.launcher.PID, number)
	}
}

func (r *run) end(number syscall.Signal) {
	if r.ending {
		return
	}
	if number == syscall.SIGHUP || number == syscall.SIGQUIT || r.SignalStep != nil && r.step == "" {
		number = syscall.SIGTERM // launchers die of the first two, and srun takes one SIGINT for a question
	}
	r.ending, r.next = true, time.After(r.Grace)
	if r.steps = []syscall.Signal{syscall.SIGKILL}; r.SignalStep != nil {
		r.steps = []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}
	}
	r.signalRanks(number)
}

func (r *run) escalate() {
	if len(r.steps) > 0 {
		r.signalLauncher(r.steps[0])
		r.steps, r.next = r.steps[1:], time.After(ownCleanup)
	}
}

// sweep ends what the launcher left on this host. Its helpers first get the time to do so themselves,
// which also ends what they started on other hosts.
func (r *run) sweep() {
	const poll = 10 * time.Millisecond
	for start := time.Now(); time.Since(start) < 2*ownCleanup; time.Sleep(poll) {
		strays := r.table.Strays()
		if len(strays) == 0 {
			return
		}
		if time.Since(start) > ownCleanup/4 {
			for _, pid := range strays {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
