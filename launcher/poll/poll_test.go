package poll

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func pipe(t *testing.T) (read, write int) {
	t.Helper()
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) })
	return ends[0], ends[1]
}

func TestOnlyWatchedDescriptorsAreServed(t *testing.T) {
	var loop Loop
	served := make(chan string, 8)
	for _, name := range []string{"forgotten", "paused", "watched"} {
		read, write := pipe(t)
		err := loop.Watch(read, func() bool {
			_, _ = unix.Read(read, make([]byte, 8))
			served <- name
			return true
		})
		switch {
		case err != nil:
			t.Fatal(err)
		case name == "forgotten":
			loop.Forget(read)
		case name == "paused":
			loop.Await(read, 0)
		}
		_, _ = unix.Write(write, []byte("x"))
	}
	first := <-served
	if loop.Close(); first != "watched" || len(served) > 0 {
		t.Errorf("served %s and %d more", first, len(served))
	}
	if err := loop.Watch(0, nil); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a closed loop said %v", err)
	}
}

func TestAChoreRunsAgainWhenItsPatienceEnds(t *testing.T) {
	var loop Loop
	defer loop.Close()
	lulls := make(chan struct{}, 1)
	loop.AddChore(func(lull bool) time.Duration {
		if lull {
			lulls <- struct{}{}
			return Forever
		}
		return time.Millisecond
	})
	read, _ := pipe(t)
	if err := loop.Watch(read, nil); err != nil {
		t.Fatal(err)
	}
	loop.Wake()
	select {
	case <-lulls:
	case <-time.After(time.Minute):
		t.Error("it did not run again")
	}
}
