package commands

import (
	"os"
	"syscall"
	"time"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/launcher/inspect"
	"mpishim/launcher/process"
	"mpishim/launcher/singleton"
	"mpishim/mpi"
	"mpishim/plan"
	"mpishim/report"
)

// run is mpirun.
func (a *app) run(args []string) error {
	alias := mpi.AliasNamed(a.Name)
	if err := a.stepAside(alias, args); err != nil {
		return err
	}
	// Until a job takes the signals over, nothing has started that would need cleaning up.
	a.signals.Ahead(func(signal syscall.Signal) { os.Exit(job.StatusSignal + int(signal)) })
	defer a.signals.Release()
	go a.processes.Prepare()
	held := &heldSlots{poolVariable: a.takePoolVariable()}
	command, err := plan.ReadAs(alias, a.sys, a.self, args)
	if err != nil {
		untouched, err := command.Untouched(err)
		if err != nil {
			return err
		}
		return a.becomeVendor(command, untouched)
	}
	request := command.Request
	if request.Action != job.ActionLaunch {
		a.signals.Release()
	}
	switch request.Action {
	case job.ActionHelp:
		return a.Print(a.Help(request.Dialect))
	case job.ActionVersion:
		return a.Print(dialect.Version(a.Name, request.Dialect, command.Library()) + a.VersionLine())
	}
	if err := report.CheckFile(command.Settings); err != nil {
		return err
	}
	record := &report.Record{Command: command, Began: a.began}
	status := a.Close(record, a.launch(command, held, record))
	held.release(int(status))
	return status
}

// serveSingleton is the mpiexec that a program without a launcher starts for itself.
func (a *app) serveSingleton(caller *singleton.Caller) error {
	err := a.run(caller.Args(a.self, a.sys.Hostname))
	if err != nil {
		caller.End()
	}
	return err
}

// launch calls the stages of a launch in order, and notes in the record how far they came.
func (a *app) launch(command *plan.Command, held *heldSlots, record *report.Record) (err error) {
	log := a.newLog(command.Settings.Log)
	log.Note("chose the dialect", "dialect", string(command.Request.Dialect))

	if record.Resources, err = command.Allocate(); err != nil {
		return err
	}
	inspection := a.openInspection(record.Resources.Allocation, inspect.Launch{State: "waiting"})
	draft, err := a.draftAmongOthers(command, record.Resources, held)
	if err != nil {
		return err
	}
	if lacked := draft.Unsupported(); lacked != nil {
		if untouched, err := command.Untouched(lacked); err == nil {
			return a.becomeVendor(command, untouched)
		}
	}
	record.Mode, record.Prepared = draft.Mode, time.Now()
	log.Note("found the hosts", "scheduler", string(draft.Allocation.Scheduler), "bootstrap", draft.Bootstrap.Name,
		"hosts", len(draft.Needed), "mode", string(draft.Mode))

	var hosts *agents
	if draft.NeedsAgents() {
		hosts = a.openAgents(draft, draft.Request, held.pool, log, record.Wanted())
		inspection.AnswerWith(hosts.Inspect)
		defer func() { record.Timeline = hosts.finish(record.Planned) }()
	}
	decided, err := hosts.surveyAndPlan(draft)
	if err != nil {
		return err
	}
	var handover *plan.Foreign
	if decided.Mode != job.ModeNative {
		inspection.AnswerWith(report.InspectForeign(&decided.Plan))
		hosts.close()
		if handover, err = decided.HandOver(process.CurrentLimits().WithOpenFiles(a.openFileLimit())); err != nil {
			return err
		}
	}
	if decided.Request.Action.IsDryRun() {
		return a.DryRun(&decided.Plan)
	}
	record.Plan, record.Planned = decided, time.Now()
	if err := a.Announce(&decided.Plan); err != nil {
		return err
	}
	log.Note("made the plan")

	if handover != nil {
		record.Outcome, err = a.runForeign(decided, handover, draft.Timing(), held.pool)
	} else {
		hosts.Request.Tools = decided.Request.Tools // a rule may have given one
		record.Outcome, err = hosts.Run(&decided.World, decided.Spawn)
	}
	log.Note("the job has ended")
	return err
}
