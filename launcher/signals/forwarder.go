package signals

import (
	"sync"
	"syscall"
	"time"

	"mpishim/launcher/process"
)

const (
	// echoWindow is the time within which copies of one signal may arrive from several senders.
	echoWindow = time.Second
	// repeatWindow is that for one sender. A scheduler may signal a job's group, and then each of its processes.
	repeatWindow = 50 * time.Millisecond
)

// A Sender is where a signal for the ranks comes from.
type Sender int

// The senders.
const (
	FromLauncher  Sender = iota
	FromOutside          // sent to this process
	FromScheduler        // sent to the ranks as well
)

// A Forwarder sees to it that one host's ranks get a signal once, though it may come by several ways.
// A signal that ends the job is passed on only once at all.
type Forwarder struct {
	// Deliver signals the ranks. It is called on any goroutine.
	Deliver func(syscall.Signal)
	// Echo, unless 0, is how long a scheduler's own copy of a signal is given to show.
	Echo time.Duration

	mu    sync.Mutex
	probe *process.SignalProbe
	last  map[syscall.Signal]delivery
}

type delivery struct {
	from Sender
	at   time.Time
}

// Watch starts to look out for a scheduler's signals, unless there is no Echo.
func (f *Forwarder) Watch(table *process.Table) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Echo > 0 && f.probe == nil {
		f.probe, err = table.StartSignalProbe(func(signal syscall.Signal) { f.admit(signal, FromScheduler) })
	}
	return err
}

// Watching reports whether the Forwarder itself sees what a scheduler sends.
func (f *Forwarder) Watching() bool { return f.currentSignalProbe() != nil }

func (f *Forwarder) currentSignalProbe() *process.SignalProbe {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.probe
}

// Close ends the watch.
func (f *Forwarder) Close() {
	f.mu.Lock()
	probe := f.probe
	f.probe = nil
	f.mu.Unlock()
	if probe != nil {
		probe.Dismiss()
	}
}

// Pass passes on a signal that a scheduler may be sending at this very moment. It never waits.
func (f *Forwarder) Pass(signal syscall.Signal, from Sender) {
	if f.Echo == 0 || from == FromScheduler {
		f.PassNow(signal, from)
	} else {
		time.AfterFunc(f.Echo, func() { f.PassNow(signal, from) })
	}
}

// PassNow is Pass for a signal that is our own idea.
func (f *Forwarder) PassNow(signal syscall.Signal, from Sender) {
	if probe := f.currentSignalProbe(); probe != nil {
		probe.Settle()
	}
	if f.admit(signal, from) {
		f.Deliver(signal)
	}
}

// admit notes a signal, and reports whether the ranks still lack it.
func (f *Forwarder) admit(signal syscall.Signal, from Sender) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	last, had := f.last[signal]
	isEcho := last.from != from && time.Since(last.at) < f.Echo+echoWindow || f.Echo > 0 && time.Since(last.at) < repeatWindow
	if from != FromScheduler && had && (isEcho || table()[signal] == End) {
		return false
	}
	if f.last == nil {
		f.last = map[syscall.Signal]delivery{}
	}
	f.last[signal] = delivery{from, time.Now()}
	return from != FromScheduler
}

// SchedulerSent reports whether the ranks have had the signal from a scheduler.
func (f *Forwarder) SchedulerSent(signal syscall.Signal) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.last[signal].from == FromScheduler
}
