package lifecycle

import "time"

// A Clock brings real time to a Machine.
type Clock struct {
	began time.Time
	// alarm rings at the deadline set.
	alarm <-chan time.Time
	set   time.Duration
}

// NewClock starts at the moment when its job begins.
func NewClock() *Clock { return &Clock{began: time.Now()} }

// Step gives the machine a Tick, and then the event unless that is nil.
func (c *Clock) Step(m *Machine, event Event) []Action {
	now := time.Since(c.began)
	if now >= c.set {
		c.alarm = nil
	}
	actions := m.Step(Tick(now))
	if event != nil {
		actions = append(actions, m.Step(event)...)
	}
	return actions
}

// Alarm yields when the machine needs a Step.
func (c *Clock) Alarm(m *Machine) <-chan time.Time {
	at, due := m.Deadline()
	if !due {
		return nil
	}
	if c.alarm == nil || at != c.set {
		c.alarm, c.set = time.After(at-time.Since(c.began)), at
	}
	return c.alarm
}
