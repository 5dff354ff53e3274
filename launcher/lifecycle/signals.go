package lifecycle

import (
	"os"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/signals"
)

const (
	// secondPress tells another Ctrl-C from the copy that a wrapper such as timeout passes on.
	secondPress = 200 * time.Millisecond
	// overtaking is how long a SIGCONT that found the job running cancels a SIGTSTP. The runtime hands
	// over waiting signals by number, so of two that were sent in the other order, SIGCONT may come first.
	overtaking = 250 * time.Millisecond
)

type suspension struct {
	on bool
	// count numbers the Ctrl-Zs, and obeyed is the last for which the launcher has stopped itself.
	count, obeyed int
	// cancelledUntil is when the last early SIGCONT loses its effect.
	cancelledUntil time.Duration
}

// SignalledBy is the event for what signals.Catcher.Watch yields.
func SignalledBy(received os.Signal) Signalled {
	signal, _ := signals.MeaningOf(received)
	return Signalled(signal)
}

func (e Signalled) happen(m *Machine) {
	switch signal, meaning := signals.MeaningOf(syscall.Signal(e)); meaning {
	case signals.End:
		if first := m.stop.interruptedAt; first == nil {
			m.stop.interruptedAt = new(m.now)
		} else if signal == syscall.SIGINT && m.now-*first > secondPress {
			m.kill()
			return
		}
		m.interrupt(signal, "")
	case signals.Pass:
		m.tellHosts(link.Signal(signal))
	case signals.Suspend:
		m.suspend()
	case signals.Resume:
		m.resume()
	case signals.Ignore:
		if slices.Contains(m.config.Request.Forward, signal) {
			m.tellHosts(link.Signal(signal))
		}
	}
}

func (e AgentSignalled) happen(m *Machine) { m.interrupt(e.Signal, m.config.Hosts[e.Host].Name) }

func (m *Machine) interrupt(signal syscall.Signal, host string) {
	m.record(job.Failure{Kind: job.FailedInterrupt, Code: int(signal), Host: host})
	grace := m.config.Timing.Grace
	if signal == syscall.SIGTERM || signal == syscall.SIGINT && m.config.Timing.InterruptIsTerm {
		grace = m.config.Timing.TermGrace
	}
	m.stopRanks(link.Stop{Signal: signal, Echoed: true, Grace: grace}, false)
	m.losePatience()
}

// kill waits neither for the grace, nor for a silent host, nor for a stalled reader.
func (m *Machine) kill() {
	if slices.Contains(m.stop.sent, syscall.SIGKILL) {
		return
	}
	m.stopRanks(link.Stop{Signal: syscall.SIGKILL}, true)
	m.after(lastWait, func() {
		m.discardOutput()
		m.giveUpHosts(func(state hostState) bool { return !state.inProcess })
	})
}

// suspend stops the ranks and then the launcher.
func (m *Machine) suspend() {
	s := &m.suspension
	if m.now < s.cancelledUntil {
		s.cancelledUntil = 0
		return
	}
	s.on = true
	s.count++
	this := s.count
	m.tellHosts(link.Suspend(true))
	m.do(Ask{AboutSuspension, this})
	m.after(lastWait, func() { m.stopSelf(this) })
}

func (m *Machine) stopSelf(suspension int) {
	if s := &m.suspension; s.on && suspension == s.count && s.obeyed != suspension {
		s.obeyed = suspension
		m.do(StopSelf{})
	}
}

func (m *Machine) resume() {
	if !m.suspension.on {
		m.suspension.cancelledUntil = m.now + overtaking
		return
	}
	m.suspension.on = false
	m.tellHosts(link.Suspend(false))
}
