package commands

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/link"
	"mpishim/launcher/pool"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// run is mpirun.
func (a *app) run(args []string) error {
	// Until a job takes the signals over, nothing has started that would need cleaning up.
	releaseSignals := signals.Ahead(func(signal syscall.Signal) { os.Exit(job.StatusSignal + int(signal)) })
	defer releaseSignals()
	go a.processes.Prepare()
	l, err := a.readCommandLine(args)
	if err != nil {
		return err
	}
	if l.request.Action != job.ActionLaunch {
		releaseSignals()
	}
	switch l.request.Action {
	case job.ActionHelp:
		return a.print(dialect.Help(l.request.Dialect, a.name) + "\n" + settingsHelp())
	case job.ActionVersion:
		library := l.settings.flavor
		if !known(library) {
			library = mpi.Module(a.sys, a.self).Flavor
		}
		return a.print(dialect.Version(a.name, l.request.Dialect, library) + versionLine())
	default:
	}
	if err := l.checkReportFile(); err != nil {
		return err
	}
	err = l.carryOut(releaseSignals)
	if ended, early := errors.AsType[*launcher.Ended](err); early {
		l.history.outcome = ended.Outcome
		err = l.report(nil, ended.Outcome)
	}
	if l.givesAccount() {
		return l.account(err)
	}
	return err
}

func (l *launch) carryOut(releaseSignals func()) error {
	if err := l.findHosts(); err != nil {
		return l.saidOnce(err)
	}
	l.history.prepared = time.Now()
	if l.request.Action == job.ActionLaunch && l.mode == job.ModeNative {
		running := l.newJob()
		releaseSignals()
		return l.runNative(running)
	}
	releaseSignals()
	d, err := l.decideAhead()
	if err != nil {
		return l.saidOnce(err)
	}
	var foreign *foreignLaunch
	if l.mode != job.ModeNative {
		if foreign, err = l.planForeign(&d.Plan, l.settings.timingUnder(l.allocation.Scheduler)); err != nil {
			return err
		}
	}
	switch l.request.Action {
	case job.ActionDryRunJSON:
		return l.printPlanJSON(&d.Plan)
	case job.ActionDryRun:
		return l.print(planText(&d.Plan))
	}
	l.announce(d)
	outcome, err := foreign.start()
	if err != nil {
		return err
	}
	l.history.outcome = outcome
	return l.report(d, outcome)
}

func (l *launch) saidOnce(refusal error) error {
	if task := l.allocation.Task; task != nil {
		return saidOnce(task, refusal)
	}
	return refusal
}

// decideAhead makes a plan that our agents will not run. They still survey the hosts, since ours may
// be a login host that has neither their cores nor their network. A dry run contacts no host.
func (l *launch) decideAhead() (*decision, error) {
	if l.request.Action != job.ActionLaunch || l.allocation.OnlyTasks {
		return l.decideWithRules(func() (*decision, error) { return l.decide(nil) })
	}
	running := l.newJob()
	defer l.closeJob(running)
	return l.reachAndDecide(running)
}

// reachAndDecide reaches the hosts that the layout seems to need, and more if it spills onto them
// once their real cores are known.
func (l *launch) reachAndDecide(running *launcher.Job) (*decision, error) {
	return l.decideWithRules(func() (*decision, error) { return l.reachAndPlace(running) })
}

func (l *launch) reachAndPlace(running *launcher.Job) (*decision, error) {
	for needed := l.needed; ; {
		greetings, err := running.Reach(needed)
		running.EraseProgress()
		if err != nil {
			return nil, err
		}
		l.log.Note("reached the hosts")
		d, err := l.place(greetings)
		if err != nil {
			return nil, err
		}
		needed = slices.DeleteFunc(slices.Clone(d.used), func(host int) bool { return greetings[host] != nil })
		if len(needed) == 0 {
			return d, l.applyRules(d, greetings)
		}
	}
}

func (l *launch) runNative(running *launcher.Job) error {
	d, outcome, err := l.reachAndRun(running)
	l.closeJob(running)
	if err != nil {
		return err
	}
	if outcome.Status == 0 && ranCutOff(l.sys, &d.World, outcome) {
		outcome.Status, outcome.Failures = 1, []job.Failure{cutOffFailure(&d.World, outcome)}
	}
	l.history.outcome = outcome
	return l.report(d, outcome)
}

func (l *launch) reachAndRun(running *launcher.Job) (*decision, job.Outcome, error) {
	d, err := l.reachAndDecide(running)
	if err != nil {
		return nil, job.Outcome{}, err
	}
	l.announce(d)
	l.log.Note("made the plan")
	outcome, err := running.Run(&d.World, l.spawner(d))
	l.log.Note("the job has ended")
	return d, outcome, err
}

func (l *launch) closeJob(running *launcher.Job) {
	running.Close()
	l.pool.Close()
	if l.givesAccount() {
		l.history.timeline = running.Timeline(l.history.planned)
	}
}

// signals takes them over. The survey and the run share one channel, so that none is lost in between.
func (a *app) signals() <-chan os.Signal {
	if a.received == nil {
		a.received = signals.Watch(true)
	}
	return a.received
}

// newJob makes a pool for this one job, and takes over the signals.
func (l *launch) newJob() *launcher.Job {
	l.pool = pool.New(pool.Options{
		Tools: l.tools(l.log), Hosts: l.hosts, Bootstrap: l.bootstrap, Network: l.request.Reach,
		Self: l.self, MustBeInstalled: l.mode != job.ModeNative,
		Setup: link.Setup{
			Fanout: l.settings.fanout, Connect: l.settings.connect, Silence: l.settings.silenceLimits(),
			SignalsReachRanks: l.bootstrap.SignalsRanks, LogLevel: l.settings.log,
		},
	})
	return launcher.New(l.pool, launcher.Options{
		Request: l.request, Stdin: l.stdin, Stdout: l.stdout, Stderr: l.stderr, Signals: l.signals(),
		HangNotice: l.settings.hangNotice, Notices: notices{l.app}, Began: l.began, Progress: l.progressLine(),
		Open: link.Open{
			Inheritance: schedulers.Inheritance(l.sys, l.allocation, l.inherited), TaskVariables: schedulers.Named(l.allocation.Scheduler).TaskVariables(l.sys),
			Limits: process.CurrentLimits(), Programs: l.request.Programs, Probe: l.probe(),
			Timing: l.settings.timingUnder(l.allocation.Scheduler), Tallies: l.givesAccount(),
		}.WithLocal(l.local),
	})
}
