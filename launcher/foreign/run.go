package foreign

import (
	"fmt"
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
	// TermGrace, if longer, replaces Grace after a SIGTERM from outside.
	TermGrace time.Duration
	// RunOn keeps the job going after a rank has failed, if the foreign launcher does.
	RunOn bool
}

type run struct {
	Job
	table    *process.Table
	launcher *process.Process
	outcome  job.Outcome
	step     string
	memory   map[int]job.MemoryKill
	// earlyResumeAt is when a SIGCONT last found the job running.
	earlyResumeAt time.Time
	suspended     bool
	// ending is set once we have told the job to end. Each firing of next takes one harsher step.
	ending   bool
	endingAt time.Time
	next     <-chan time.Time
	steps    []syscall.Signal
}

// Run runs the foreign launcher to its end.
func (j Job) Run(table *process.Table) (job.Outcome, error) {
	if err := emptyFiles(j.Output, j.World); err != nil {
		return job.Outcome{}, err
	}
	r := &run{
		Job: j, table: table, memory: map[int]job.MemoryKill{},
		outcome: job.Outcome{Worlds: []*job.World{j.World}, Statuses: make([]int, len(j.World.Ranks))},
	}
	received := signals.Watch(true)
	output, err := newRelay()
	if err != nil {
		return job.Outcome{}, err
	}
	table.AdoptOrphans()
	if j.Handover.SignalStep == nil {
		// If we are killed, Hydra passes its SIGTERM on and then waits for good for ranks that ignore it.
		sweeper := table.NewSweeper()
		defer sweeper.Dismiss()
		sweeper.Patience, r.Handover.Env = ownCleanup, r.Handover.Env.With(sweeper.Mark())
		_ = sweeper.Start(nil) // the job can do without
	}
	err = r.start(output.childEnds())
	output.start()
	if err == nil {
		defer r.launcher.Release()
		r.attend(received, output)
		// Its helpers, left to end by themselves, also end what they started on other hosts.
		sweep(table, ownCleanup/4)
	}
	r.drain(received, output)
	if err != nil {
		return job.Outcome{}, fmt.Errorf("cannot run %s: %w", j.Handover.Argv[0], err)
	}
	r.outcome.Printed = output.printed()
	return conclude(r.outcome, r.launcher.Status().Shell()), nil
}

// drain waits for the last output. A reader that has stalled holds up only a job that ended by itself.
func (r *run) drain(received <-chan os.Signal, output *relay) {
	done := output.finish()
	var limit <-chan time.Time
	if r.ending {
		limit = time.After(ownCleanup)
	}
	for {
		select {
		case late := <-output.reports:
			r.note(late)
		case failure := <-output.failures:
			r.fail(failure)
		case signal := <-received:
			if number, meaning := signals.MeaningOf(signal); meaning == signals.End {
				r.fail(job.Failure{Kind: job.FailedInterrupt, Code: int(number)})
				return
			}
		case <-limit:
			return
		case <-done:
			return
		}
	}
}

func (r *run) start(output []uintptr) (err error) {
	command := r.Handover.Command
	// If we are killed, SIGTERM makes each of these launchers end its ranks.
	spec := process.Spec{
		Path: command.Argv[0], Argv: command.Argv, Env: command.Env, Dir: command.Dir,
		Files: append([]uintptr{0}, output...), Orphaned: syscall.SIGTERM,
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

func (r *run) attend(received <-chan os.Signal, output *relay) {
	var timeout, failed <-chan time.Time
	if r.Timeout > 0 {
		timeout = time.After(r.Timeout)
	}
	for {
		select {
		case signal := <-received:
			r.obey(signal, received)
		case failure := <-output.failures:
			r.fail(failure)
			r.end(syscall.SIGTERM, r.Grace)
		case found := <-output.reports:
			if r.note(found) && failed == nil && (!r.RunOn || found.Kind == reportStart) {
				failed = time.After(ownCleanup)
			}
		case <-failed:
			r.end(syscall.SIGTERM, r.Grace)
		case <-timeout:
			r.fail(job.Failure{Kind: job.FailedTimeout, Text: r.Timeout.String()})
			r.end(syscall.SIGTERM, r.Grace)
		case <-r.next:
			r.escalate()
		case <-r.launcher.Done():
			return
		}
	}
}

func (r *run) obey(signal os.Signal, received <-chan os.Signal) {
	switch number, meaning := signals.MeaningOf(signal); meaning {
	case signals.End:
		if r.ending && number == syscall.SIGINT && time.Since(r.endingAt) > signals.SecondPress {
			r.escalate()
		}
		r.fail(job.Failure{Kind: job.FailedInterrupt, Code: int(number)})
		if number == syscall.SIGTERM {
			r.end(number, max(r.Grace, r.TermGrace))
		} else {
			r.end(number, r.Grace)
		}
	case signals.Suspend:
		if time.Since(r.earlyResumeAt) >= signals.Overtaking {
			r.suspended = true
			r.signalRanks(number)
			signals.StopUnlessResumed(received, func(next os.Signal) { r.obey(next, received) })
		}
	case signals.Resume:
		if !r.suspended {
			r.earlyResumeAt = time.Now()
		}
		r.suspended = false
		r.signalRanks(number)
	case signals.Pass:
		r.signalRanks(number)
	case signals.Ignore:
	}
}

// signalRanks signals the launcher alone: its group holds its ssh commands, which would die of it.
func (r *run) signalRanks(number syscall.Signal) {
	if r.Handover.SignalStep != nil && r.step != "" {
		// Slurm refuses when it is ending the job, and has then signalled the ranks itself.
		go func(command job.Command) { _, _ = r.table.Run(command) }(r.Handover.SignalStep(r.step, number))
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

func (r *run) end(number syscall.Signal, grace time.Duration) {
	if r.ending {
		return
	}
	if r.step == "" && r.Handover.SignalStep != nil || r.Handover.SignalStep == nil && number != syscall.SIGINT {
		number = syscall.SIGTERM // launchers die of SIGHUP and SIGQUIT, and srun takes one SIGINT for a question
	}
	r.ending, r.endingAt, r.next = true, time.Now(), time.After(grace)
	if r.steps = []syscall.Signal{syscall.SIGKILL}; r.Handover.SignalStep != nil {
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

// sweep ends the orphans of our children, after leaving them some time to end by themselves. SIGTERM
// comes first, on which an srun ends its step on every host; after SIGKILL the step would run on.
func sweep(table *process.Table, patience time.Duration) {
	const poll = 5 * time.Millisecond
	warned := false
	for start := time.Now(); time.Since(start) < patience+2*ownCleanup; time.Sleep(poll) {
		strays := table.Strays()
		switch waited := time.Since(start); {
		case len(strays) == 0:
			return
		case waited >= patience+ownCleanup:
			process.SignalAll(strays, syscall.SIGKILL)
		case waited >= patience && !warned:
			warned = true
			process.SignalAll(strays, syscall.SIGTERM)
		}
	}
}
