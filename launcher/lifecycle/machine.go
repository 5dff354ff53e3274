// Package lifecycle decides how a job starts, suspends and ends. A Machine does no I/O and reads no clock:
// events go in, and actions come out.
//
//	starting ─WorldStarted─▶ running ─last rank gone─▶ cleaning ─last host done─▶ flushing ─▶ over
//	                                       End                       FlushOutput
//
// A failure or a signal stops the ranks in any phase, and the job then runs through the rest.
package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// Config is what a Machine needs to know of its job.
type Config struct {
	Hosts   []job.Host
	Request job.Request
	Timing  link.Timing
	// HangNotice is how long ranks may wait at start-up before the missing ones are named.
	HangNotice time.Duration
	// KeepUsage asks for what each rank has used.
	KeepUsage bool
}

type phase int

const (
	starting phase = iota
	running
	cleaning
	flushing
	over
)

// A Machine is the state of one job.
type Machine struct {
	config  Config
	phase   phase
	now     time.Duration
	timers  []timer
	actions []Action

	hosts      hosts
	ranks      ranks
	stop       stop
	suspension suspension
	outcome    job.Outcome
}

type timer struct {
	at  time.Duration
	act func()
}

// New returns the state of a job that has just begun.
func New(config Config) *Machine {
	m := &Machine{config: config, hosts: hosts{states: make([]hostState, len(config.Hosts))}}
	m.ranks.progressAt = map[progressKind]int{}
	if config.Request.Timeout > 0 {
		m.after(config.Request.Timeout, m.timeIsUp)
	}
	return m
}

// Step takes an event, and returns what is to be done about it, in order.
func (m *Machine) Step(event Event) []Action {
	m.actions = nil
	if m.phase != over {
		event.happen(m)
		m.advance()
	}
	return m.actions
}

func (m *Machine) advance() {
	if m.phase == running && m.ranks.running == 0 {
		m.blameEcho()
		m.judgeSurvival()
		m.phase = cleaning
		m.tellHosts(link.End{Failed: m.Failed()})
	}
	if m.phase == cleaning {
		m.dismissHosts()
	}
	if m.phase == flushing && m.stop.discarding {
		m.phase = over
	}
}

func (e Tick) happen(m *Machine) {
	for m.now = time.Duration(e); len(m.timers) > 0 && m.timers[0].at <= m.now; {
		due := m.timers[0]
		m.timers = m.timers[1:]
		due.act()
	}
}

func (OutputFlushed) happen(m *Machine) {
	if m.phase == flushing {
		m.phase = over
	}
}

func (m *Machine) after(delay time.Duration, act func()) {
	m.timers = append(m.timers, timer{m.now + delay, act})
	slices.SortStableFunc(m.timers, func(a, b timer) int { return cmp.Compare(a.at, b.at) })
}

func (m *Machine) do(action Action)   { m.actions = append(m.actions, action) }
func (m *Machine) tellHosts(body any) { m.do(Send{body}) }

// Deadline tells when the next Tick is due, if one is.
func (m *Machine) Deadline() (at time.Duration, due bool) {
	if len(m.timers) == 0 || m.phase == over {
		return 0, false
	}
	return m.timers[0].at, true
}

// Ending reports whether it is too late to start ranks.
func (m *Machine) Ending() bool { return m.stop.begun || m.phase > running }

// Suspended reports whether the job stands between Ctrl-Z and fg, when no rank may start.
func (m *Machine) Suspended() bool { return m.suspension.on }

// Over reports whether nothing is left to wait for.
func (m *Machine) Over() bool { return m.phase == over }

// Failed reports whether anything has gone wrong so far.
func (m *Machine) Failed() bool { return m.stop.begun || len(m.outcome.Failures) > 0 }

// Outcome tells how the job has gone. The first failure gives the status.
func (m *Machine) Outcome() job.Outcome {
	outcome := m.outcome
	if len(outcome.Failures) > 0 {
		outcome.Status = outcome.Failures[0].Status()
	}
	if len(m.ranks.worlds) > 0 {
		outcome.Statuses = m.ranks.worlds[0].statuses
	}
	return outcome
}
