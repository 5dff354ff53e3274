package agent

import "sync"

const (
	// buffersPerWindow full buffers may be on their way, so that reading and showing overlap.
	buffersPerWindow = 4
	minBuffer        = 16 << 10
	// pieceCost stands for the memory that a piece of output takes beyond its bytes.
	pieceCost = 128
)

// A window bounds the output that is on its way to the launcher, and owns the buffers that hold it.
// Credit comes back in the order of sending, so it also tells when a buffer is free again.
type window struct {
	size int

	mu             sync.Mutex
	changed        sync.Cond
	spent, granted int
	discarding     bool
	lent           []loan
	free           [][]byte
}

// A loan is a buffer that is in use until this much credit has been granted.
type loan struct {
	buffer []byte
	until  int
}

func newWindow(size int) *window {
	w := &window{size: size}
	w.changed.L = &w.mu
	return w
}

// buffer waits until more may be sent, and returns an empty buffer: the same one until it is lent.
func (w *window) buffer() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.spent-w.granted >= w.size && !w.discarding {
		w.changed.Wait()
	}
	if len(w.free) == 0 {
		w.free = append(w.free, make([]byte, 0, max(w.size/buffersPerWindow, minBuffer)))
	}
	return w.free[0]
}

// spend returns the cost of sending data, or 0 if nobody wants it. With lend, data lies in the buffer.
func (w *window) spend(data []byte, lend bool) (cost int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.discarding {
		return 0
	}
	cost = len(data) + pieceCost
	if lend {
		cost = cap(w.free[0])
		w.lent, w.free = append(w.lent, loan{w.free[0], w.spent + cost}), w.free[1:]
	}
	w.spent += cost
	return cost
}

func (w *window) credit(amount int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.granted += amount; len(w.lent) > 0 && w.lent[0].until <= w.granted; {
		w.free, w.lent = append(w.free, w.lent[0].buffer), w.lent[1:]
	}
	w.changed.Signal()
}

// discard makes room for good, since nobody reads any longer.
func (w *window) discard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.discarding = true
	w.changed.Signal()
}
