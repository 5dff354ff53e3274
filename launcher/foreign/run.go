package foreign

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
)

const (
	// ownCleanup is how long the foreign launcher gets to end a failed job by itself, and to exit once told.
	ownCleanup = 2 * time.Second
	stuckPoll  = 100 * time.Millisecond
)

// A Job is one run of a foreign launcher.
type Job struct {
	Handover job.Handover
	World    *job.World
	Request  job.Request
	Timing   link.Timing
	// Signals brings those that are meant for the job.
	Signals <-chan os.Signal
	// Cancelled, unless nil, brings a reason to end the job.
	Cancelled <-chan error
}

// A run has the same lifecycle as a job of our agents. To that, the foreign launcher is the only host.
type run struct {
	Job
	life     *lifecycle.Machine
	clock    *lifecycle.Clock
	launcher *launcher
	output   *relay
	reported reported
	// These are nil until they are waited for.
	flushed    <-chan struct{}
	readerPoll <-chan time.Time
}

// Run runs the foreign launcher to its end.
func (j Job) Run(table *process.Table) (job.Outcome, error) {
	if err := emptyFiles(j.Request.Output, j.World); err != nil {
		return job.Outcome{}, err
	}
	r := &run{
		Job: j, clock: lifecycle.NewClock(), reported: newReported(j.World),
		life: lifecycle.New(lifecycle.Config{Hosts: make([]job.Host, 1), Request: j.Request, Timing: j.Timing}),
	}
	var err error
	if r.output, err = newRelay(); err != nil {
		return job.Outcome{}, err
	}
	r.launcher, err = startLauncher(table, j, r.output.childEnds())
	if r.output.start(); err != nil {
		return job.Outcome{}, fmt.Errorf("cannot run %s: %w", j.Handover.Argv[0], err)
	}
	defer r.launcher.close()
	r.step(lifecycle.HostJoined{InProcess: true})
	r.step(lifecycle.WorldStarted{World: j.World})
	r.attend()
	outcome := r.reported.complete(r.life.Outcome())
	outcome.Printed = r.output.printed()
	return conclude(outcome, r.launcher.Status().Shell()), nil
}

func (r *run) attend() {
	for exited := r.launcher.Done(); !r.life.Over(); {
		select {
		case signal := <-r.Signals:
			r.step(lifecycle.SignalledBy(signal))
		case <-r.clock.Alarm(r.life):
			r.step(nil)
		case failure := <-r.output.failures:
			r.step(lifecycle.Failed{Failure: failure})
		case reason := <-r.Cancelled:
			r.step(lifecycle.Failed{Failure: job.OutputFailure(reason)})
		case found := <-r.output.reports:
			r.note(found)
		case <-r.launcher.next:
			r.launcher.escalate()
		case <-exited:
			exited = nil
			r.step(lifecycle.RanksGone{})
		case <-r.readerPoll:
			r.readerPoll = time.After(stuckPoll)
			r.step(lifecycle.ReaderStalled(r.output.stuckFor()))
		case <-r.flushed:
			r.step(lifecycle.OutputFlushed{})
		}
	}
}

func (r *run) note(found report) {
	if found.Kind == reportStep {
		r.launcher.step = found.Text
		return
	}
	switch failure, failed := r.reported.note(found); {
	case !failed:
	case r.Request.RunsOnAfter(failure, r.World.Flavor.Linked): // if the foreign launcher lets them
		r.step(lifecycle.Failed{Failure: failure, Patience: link.Unbounded})
	default:
		r.step(lifecycle.Failed{Failure: failure, Patience: ownCleanup})
	}
}

func (r *run) step(event lifecycle.Event) {
	for _, action := range r.clock.Step(r.life, event) {
		switch action := action.(type) {
		case lifecycle.Send:
			r.obey(action.Body)
		case lifecycle.Ask:
			r.step(lifecycle.Answered{Ask: action})
		case lifecycle.StopSelf:
			for _, signal := range signals.StopUnlessResumed(r.Signals) {
				r.step(lifecycle.SignalledBy(signal))
			}
		case lifecycle.WatchReader:
			r.readerPoll = time.After(0)
		case lifecycle.FlushOutput:
			r.flushed = r.output.finish()
		}
	}
}

// obey does with a message what an agent would.
func (r *run) obey(body any) {
	switch body := body.(type) {
	case link.Signal:
		r.launcher.signalRanks(syscall.Signal(body))
	case link.Suspend:
		r.launcher.suspend(bool(body))
	case link.Stop:
		r.launcher.stop(body)
	case link.Discard:
		r.output.discard()
	case link.End:
		r.launcher.awaitOrphans(body.Failed || r.launcher.Status().Shell() != 0 || r.Timing.EndLeftovers)
		r.step(lifecycle.HostDone{})
	}
}
