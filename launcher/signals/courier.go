package signals

import (
	"sync"
	"syscall"
	"time"

	"mpishim/launcher/process"
)

// echoWindow is the time within which copies of one signal may arrive from several senders.
const echoWindow = time.Second

// A Sender is where a signal for the ranks comes from.
type Sender int

// The senders.
const (
	FromLauncher  Sender = iota
	FromOutside          // sent to this process
	FromScheduler        // sent to the ranks as well
)

// A Courier sees to it that one host's ranks get a signal once, though it may come by several ways.
// A signal that ends the job is passed on only once at all.
type Courier struct {
	// Deliver signals the ranks. It is called on any goroutine.
	Deliver func(syscall.Signal)
	// Echo, unless 0, is how long a scheduler's own copy of a signal is given to show.
	Echo time.Duration

	mu      sync.Mutex
	witness *process.Witness
	last    map[syscall.Signal]delivery
}

type delivery struct {
	from Sender
	at   time.Time
}

// Watch starts to look out for a scheduler's signals, unless there is no Echo.
func (c *Courier) Watch(table *process.Table) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Echo > 0 && c.witness == nil {
		c.witness, err = table.StartWitness(func(signal syscall.Signal) { c.admit(signal, FromScheduler) })
	}
	return err
}

// Watching reports whether the Courier itself sees what a scheduler sends.
func (c *Courier) Watching() bool { return c.currentWitness() != nil }

func (c *Courier) currentWitness() *process.Witness {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.witness
}

// Close ends the watch.
func (c *Courier) Close() {
	c.mu.Lock()
	witness := c.witness
	c.witness = nil
	c.mu.Unlock()
	if witness != nil {
		witness.Dismiss()
	}
}

// Pass passes on a signal that a scheduler may be sending at this very moment. It never waits.
func (c *Courier) Pass(signal syscall.Signal, from Sender) {
	if c.Echo == 0 || from == FromScheduler {
		c.PassNow(signal, from)
	} else {
		time.AfterFunc(c.Echo, func() { c.PassNow(signal, from) })
	}
}

// PassNow is Pass for a signal that is our own idea.
func (c *Courier) PassNow(signal syscall.Signal, from Sender) {
	if witness := c.currentWitness(); witness != nil {
		witness.Settle()
	}
	if c.admit(signal, from) {
		c.Deliver(signal)
	}
}

// admit notes a signal, and reports whether the ranks still lack it.
func (c *Courier) admit(signal syscall.Signal, from Sender) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, had := c.last[signal]
	isEcho := last.from != from && time.Since(last.at) < c.Echo+echoWindow
	if from != FromScheduler && had && (isEcho || table()[signal] == End) {
		return false
	}
	if c.last == nil {
		c.last = map[syscall.Signal]delivery{}
	}
	c.last[signal] = delivery{from, time.Now()}
	return from != FromScheduler
}

// SchedulerSent reports whether the ranks have had the signal from a scheduler.
func (c *Courier) SchedulerSent(signal syscall.Signal) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last[signal].from == FromScheduler
}
