package rank

import (
	"sync"

	"mpishim/launcher/link"
)

const (
	// buffersPerWindow full buffers may be on their way, so that reading and showing overlap.
	buffersPerWindow = 4
	minBuffer        = 16 << 10
	// pieceCost stands for the memory that a piece of output takes beyond its bytes.
	pieceCost = 128
)

// A window bounds the output that is on its way to the launcher, and owns the buffers that hold it.
// Credit does not free a buffer: it can come back before the link's write of that buffer has returned.
type window struct {
	size int
	// wake is called when there is room again after hasRoom found none.
	wake func()

	mu                  sync.Mutex
	changed             sync.Cond
	onItsWay            int
	discarding, awaited bool
	free                [][]byte
}

func newWindow(size int, wake func()) *window {
	w := &window{size: size, wake: wake}
	w.changed.L = &w.mu
	return w
}

func (w *window) full() bool { return w.onItsWay >= w.size && !w.discarding }

func (w *window) blocked() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.full()
}

func (w *window) hasRoom() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaited = w.full()
	return !w.awaited
}

// buffer waits until more may be sent, and returns an empty buffer: the same one until it is lent.
func (w *window) buffer() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.full() {
		w.changed.Wait()
	}
	if len(w.free) == 0 {
		w.free = append(w.free, make([]byte, 0, max(w.size/buffersPerWindow, minBuffer)))
	}
	return w.free[0]
}

// spend returns the cost of sending data, or 0 if nobody wants it. With lend, data lies in the buffer.
func (w *window) spend(data []byte, lend bool) (cost int, loan link.Payload) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.discarding {
		return 0, loan
	}
	cost = len(data) + pieceCost
	if lend {
		buffer := w.free[0]
		cost, loan, w.free = cap(buffer), link.Lent(func() { w.takeBack(buffer) }), w.free[1:]
	}
	w.onItsWay += cost
	return cost, loan
}

func (w *window) takeBack(buffer []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.free = append(w.free, buffer)
}

func (w *window) credit(amount int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onItsWay -= amount
	w.announceRoom()
}

// discard makes room for good, since nobody reads any longer.
func (w *window) discard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.discarding = true
	w.announceRoom()
}

func (w *window) announceRoom() {
	if w.changed.Signal(); w.awaited && !w.full() {
		w.awaited = false
		w.wake()
	}
}
