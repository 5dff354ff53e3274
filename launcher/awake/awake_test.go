package awake

import (
	"testing"
	"testing/synctest"
	"time"
)

// What a pause does is shown by the scenario launcher/pause.
func TestItFiresOnTimeUnlessStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, fired := time.Now(), make(chan time.Duration, 8)
		note := func() { fired <- time.Since(began) }
		for _, delay := range []time.Duration{0, stride / 2, stride, 7 * stride / 2} {
			began = time.Now()
			if AfterFunc(delay, note); <-fired != delay {
				t.Errorf("not after %s", delay)
			}
		}
		stop := AfterFunc(3*stride, note)
		time.Sleep(3 * stride / 2)
		stop()
		if time.Sleep(time.Hour); len(fired) > 0 {
			t.Error("a stopped timer fired")
		}
	})
}
