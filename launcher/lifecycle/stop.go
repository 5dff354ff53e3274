package lifecycle

import (
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// leastPatience is how long a stalled reader holds up an interrupted job whose ranks have gone.
const leastPatience = 2 * time.Second

// stop is how far the job has been driven towards its end.
type stop struct {
	// begun says that the ranks have been told to end, with this grace.
	begun bool
	grace time.Duration
	// sent holds the signals that they have been sent for that.
	sent []syscall.Signal
	// failedAt is when the first failure came, and interruptedAt when the first signal to end did.
	failedAt      time.Duration
	interruptedAt *time.Duration
	// impatient says that a stalled reader must not keep us, and discarding that it has not.
	impatient, discarding bool
}

func (e Failed) happen(m *Machine) {
	if m.record(e.Failure); e.Patience == 0 {
		m.stopForFailure()
	} else {
		m.after(e.Patience, m.stopForFailure)
	}
}

func (m *Machine) fail(failure job.Failure) { Failed{Failure: failure}.happen(m) }

// record notes a failure, unless it may be our own doing.
func (m *Machine) record(failure job.Failure) {
	if m.stop.begun {
		return
	}
	if len(m.outcome.Failures) == 0 {
		m.stop.failedAt = m.now
	}
	m.outcome.Failures = append(m.outcome.Failures, failure)
}

func (m *Machine) stopForFailure() {
	if !m.stop.begun {
		m.stopRanks(link.Stop{Signal: syscall.SIGTERM, Grace: m.config.Timing.Grace}, false)
	}
}

// stopRanks tells the hosts what is news in a Stop. The first one's grace holds, unless this one is to shorten it.
func (m *Machine) stopRanks(how link.Stop, shorten bool) {
	s := &m.stop
	if !s.begun || shorten && how.Grace < s.grace {
		s.begun, s.grace = true, how.Grace
		m.giveUpSilentHosts()
	} else if how.Grace = link.Unbounded; slices.Contains(s.sent, how.Signal) {
		return
	}
	if slices.Contains(s.sent, how.Signal) {
		how.Signal = 0
	} else {
		s.sent = append(s.sent, how.Signal)
	}
	m.tellHosts(how)
}

func (m *Machine) timeIsUp() {
	if m.config.Request.StackTraces && m.phase == running && !m.stop.begun {
		m.do(Ask{About: AboutStacks})
	} else {
		m.timeOut()
	}
}

func (m *Machine) timeOut() {
	m.fail(job.Failure{Kind: job.FailedTimeout, Text: m.config.Request.Timeout.String()})
	m.losePatience()
}

// losePatience makes sure that the job ends even if nobody reads its output, as behind a paused pager.
func (m *Machine) losePatience() {
	if !m.stop.impatient {
		m.stop.impatient = true
		m.do(WatchReader{})
	}
}

func (e ReaderStalled) happen(m *Machine) {
	patience := leastPatience
	if m.phase == running {
		patience = max(patience, m.config.Timing.Grace)
	}
	if m.stop.impatient && time.Duration(e) >= patience {
		m.discardOutput()
	}
}

func (m *Machine) discardOutput() {
	if !m.stop.discarding {
		m.stop.discarding = true
		m.tellHosts(link.Discard(true))
	}
}
