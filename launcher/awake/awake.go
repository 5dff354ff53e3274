// Package awake measures time limits in the time for which this process has run. By the clock, a
// launcher that was stopped, held by a debugger or suspended by its scheduler would find on waking
// that everyone it waits for is late.
package awake

import (
	"sync"
	"time"
)

// stride is the most that one pause can count for.
const stride = time.Second

// AfterFunc is time.AfterFunc by that measure.
func AfterFunc(delay time.Duration, act func()) (stop func()) {
	c := &countdown{left: delay, act: act}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stopped = true
		c.timer.Stop()
	}
}

type countdown struct {
	act func()

	mu      sync.Mutex
	left    time.Duration
	timer   *time.Timer
	stopped bool
}

func (c *countdown) advance() {
	step := min(c.left, stride)
	if c.left -= step; c.left == 0 {
		c.timer = time.AfterFunc(step, c.act)
		return
	}
	c.timer = time.AfterFunc(step, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.stopped {
			c.advance()
		}
	})
}
