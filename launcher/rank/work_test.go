package rank

import (
	"testing"
	"time"

	"mpishim/launcher/process"
)

func TestHowLongLeftoversAreWaitedFor(t *testing.T) {
	const minute = time.Minute
	asleep := func(pid, parent int) sighting {
		return sighting{pid: pid, Stat: process.Stat{State: 'S', Parent: parent}}
	}
	// Each function gives the processes at a moment, of which the last are gone after a minute.
	for name, c := range map[string]struct {
		at      func(now time.Duration) []sighting
		want    time.Duration
		givenUp bool
	}{
		"nothing":      {func(time.Duration) []sighting { return nil }, 0, false},
		"idle daemons": {func(time.Duration) []sighting { return []sighting{asleep(2, 1), asleep(3, 1)} }, workWindow, false},
		"threads that compute": {func(now time.Duration) []sighting {
			return []sighting{{pid: 2, Stat: process.Stat{State: 'S', CPU: now / 2}}}
		}, minute, false},
		"a wait for the disk": {func(time.Duration) []sighting { return []sighting{{pid: 2, Stat: process.Stat{State: 'D'}}} }, minute, false},
		"an upload": {func(now time.Duration) []sighting {
			return []sighting{{pid: 2, Stat: process.Stat{State: 'S'}, written: int(now.Microseconds())}}
		}, minute, false},
		"a script that sleeps and then works": {func(now time.Duration) []sighting {
			return []sighting{asleep(2, 1), {pid: 3, Stat: process.Stat{State: 'S', Parent: 2, CPU: max(now-8*time.Second, 0)}}}
		}, minute, false},
		"a pipeline that stands still": {func(time.Duration) []sighting {
			return []sighting{{pid: 2, pipes: [2]string{"", "pipe:[7]"}}, {pid: 3, pipes: [2]string{"pipe:[7]", ""}}}
		}, pauseLimit, true},
		"a monitor": {func(now time.Duration) []sighting {
			return []sighting{{pid: 2, Stat: process.Stat{State: 'S', CPU: now / 50}, written: int(now.Milliseconds())}}
		}, pauseLimit, true},
	} {
		var watch workWatch
		began, now := time.Now(), time.Duration(0)
		for now < minute && watch.goesOn(began.Add(now), c.at(now)) {
			now += rarestPoll
		}
		if now != c.want || watch.givenUp != c.givenUp {
			t.Errorf("%s: waited %s and gave up: %t; want %s, %t", name, now, watch.givenUp, c.want, c.givenUp)
		}
	}
}
