package link

import (
	"fmt"
	"time"
)

// pingsPerSilence pings must go missing before a link counts as silent.
const pingsPerSilence = 4

// Silence says what to make of a link on which nothing arrives. Its other end may only be stopped,
// so by default it is left to the kernel to find a connection dead.
type Silence struct {
	// Notice is how long it takes until the user is told.
	Notice time.Duration
	// Limit, unless 0, is how long until the link counts as cut.
	Limit time.Duration
}

// Watch pings the other end, which also keeps the kernel trying the connection. It calls changed
// when the link has been silent for the time of the notice, and when it speaks again. It counts
// ticks, and not the clock, so that a pause of our own is not held against the other end.
func (l *Link) Watch(silence Silence, changed func(silentFor time.Duration)) {
	period := silence.Notice / pingsPerSilence
	if silence.Limit > 0 {
		period = min(period, silence.Limit/pingsPerSilence)
	}
	go func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for quiet, silent := time.Duration(0), false; silence.Limit == 0 || quiet < silence.Limit; {
			if now := quiet >= silence.Notice; now != silent {
				silent = now
				changed(min(quiet, silence.Notice))
			}
			select {
			case <-l.closed:
				return
			case <-ticker.C:
			}
			if quiet += period; l.heard.Swap(false) || l.suspended.Load() {
				quiet = 0
			}
			if l.control.Empty() { // or pings would pile up behind an end that reads no more
				l.Send(Message{Body: ping(true)})
			}
		}
		l.fail(fmt.Errorf("no sign of life for %s", silence.Limit))
	}()
}
