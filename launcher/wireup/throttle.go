package wireup

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/launcher/poll"
)

const (
	// eagerAfter requests in a row, each answered at once, show a client that reads the whole store.
	eagerAfter = 16
	// timeSlice is how long the same clients may keep the others waiting.
	timeSlice = 20 * time.Millisecond
	// lullTime is the silence that shows that they have turned to other work.
	lullTime = time.Millisecond
)

// A throttle lets only a few eager clients ask at a time. Where ranks outnumber CPUs, serving them all in
// rotation makes each wake to cold caches and an empty TLB, which costs more than the request itself.
type throttle struct {
	width            int
	current, waiting []*conn
	began            time.Time
}

// noteRequest is called when a client's request has been served.
func (t *throttle) noteRequest(c *conn, answered bool) {
	if c.streak++; !answered {
		t.leave(c)
	} else if c.streak == eagerAfter && len(c.backlog) == 0 {
		t.join(c)
	}
}

func (t *throttle) join(c *conn) {
	if len(t.current) < t.width {
		t.current = append(t.current, c)
		return
	}
	if len(t.waiting) == 0 {
		t.began = time.Now()
	}
	t.waiting = append(t.waiting, c)
	c.await(0)
}

// leave forgets a client that has ended, or that waits for others.
func (t *throttle) leave(c *conn) {
	if c.streak >= eagerAfter {
		same := func(other *conn) bool { return other == c }
		t.current = slices.DeleteFunc(t.current, same)
		if at := slices.Index(t.waiting, c); at >= 0 {
			t.waiting = slices.Delete(t.waiting, at, at+1)
			c.resume()
		}
		t.admit()
	}
	c.streak = 0
}

func (t *throttle) admit() {
	for len(t.waiting) > 0 && len(t.current) < t.width {
		t.waiting[0].resume()
		t.current, t.waiting, t.began = append(t.current, t.waiting[0]), t.waiting[1:], time.Now()
	}
}

// advance ends a time slice that is over, and returns how long the server may now sleep.
func (t *throttle) advance(lull bool) time.Duration {
	if len(t.waiting) > 0 && (lull || time.Since(t.began) > timeSlice) {
		for _, c := range t.current {
			c.streak = 0
		}
		t.current = t.current[:0]
		t.admit()
	}
	if len(t.waiting) == 0 {
		return poll.Forever
	}
	return lullTime
}

func (c *conn) resume() {
	if len(c.backlog) > 0 {
		c.await(unix.EPOLLIN | unix.EPOLLOUT)
	} else {
		c.await(unix.EPOLLIN)
	}
}
