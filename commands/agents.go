package commands

import (
	"os"
	"time"

	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/link"
	"mpishim/launcher/pool"
	"mpishim/launcher/process"
	"mpishim/launcher/trace"
	"mpishim/plan"
	"mpishim/report"
)

// agents is one job on a pool, which is its own unless pool is nil. A nil one stands for a launch that reaches no host.
type agents struct {
	*launcher.Job
	pool            *pool.Pool
	log             *trace.Log
	tallies, closed bool
}

// openAgents reaches no host yet, and takes over the signals. With tallies, the job notes when it passes its stages.
func (a *app) openAgents(draft *plan.Draft, request job.Request, shared *pool.Client, log *trace.Log, tallies bool) *agents {
	defer a.signals.Also(request.Forward)
	options := launcher.Options{
		System: a.sys, Hosts: draft.Hosts, Request: request, Stdin: os.Stdin, Stdout: a.Stdout, Stderr: a.Stderr, Signals: a.signals.Watch(true),
		HangNotice: draft.Settings.HangNotice, Notices: report.Notices{Console: a.Console}, Began: a.began,
		Open: link.Open{
			Inheritance: draft.Inheritance(), TaskVariables: draft.TaskVariables(), Limits: process.CurrentLimits(),
			Programs: request.Programs, Probe: draft.Probe(), Timing: draft.Timing(), Tallies: tallies,
		}.WithLocal(draft.Here()),
	}
	if log == nil {
		options.Progress = a.ProgressLine()
	}
	h := &agents{log: log, tallies: tallies}
	if shared != nil {
		options.Open.Limits = options.Open.Limits.InPool(a.openFileLimit())
		h.Job = launcher.New(shared, options)
	} else {
		h.pool = a.newPool(draft, log)
		h.Job = launcher.New(h.pool, options)
	}
	return h
}

func (a *app) newPool(draft *plan.Draft, log *trace.Log) *pool.Pool {
	settings := draft.Settings
	return pool.New(pool.Options{
		Tools: a.tools(log), Hosts: draft.Hosts, Bootstrap: draft.Bootstrap, Network: draft.Request.Reach,
		OpenFileLimit: a.openFileLimit, Self: a.self, MustBeInstalled: draft.Mode != job.ModeNative,
		Setup: link.Setup{
			Fanout: settings.Fanout, Connect: draft.Connect(), Silence: draft.Silence(),
			SignalsReachRanks: draft.Bootstrap.SignalsRanks, LogLevel: settings.Log,
		},
	})
}

// surveyAndPlan reaches the hosts that the draft asks for, until it has a plan.
func (h *agents) surveyAndPlan(draft *plan.Draft) (decided *plan.Plan, err error) {
	var surveys []*job.Survey
	for needed := draft.Needed; decided == nil && err == nil; decided, needed, err = draft.Make(surveys) {
		if h != nil {
			surveys, err = h.Reach(needed)
			if h.EraseProgress(); err != nil {
				return nil, err
			}
			h.log.Note("reached the hosts")
		}
	}
	return decided, err
}

// close returns when nothing of the job or its pool is left.
func (h *agents) close() {
	if h != nil && !h.closed {
		h.closed = true
		if h.Close(); h.pool != nil {
			h.pool.Close()
		}
	}
}

// finish closes the job, and tells when it passed its stages.
func (h *agents) finish(planned time.Time) (timeline launcher.Timeline) {
	if h.close(); h.tallies {
		timeline = h.Timeline(planned)
	}
	return timeline
}
