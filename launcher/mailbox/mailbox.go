// Package mailbox is a queue whose sender never waits, so that the loops of the agent tree cannot
// deadlock one another. What enters one is bounded by its senders: output and input by credit, and
// the rest by the number of ranks.
package mailbox

import "sync"

// A Box holds items until its one reader takes them.
type Box[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

// New returns an empty box.
func New[T any]() *Box[T] { return &Box[T]{ready: make(chan struct{}, 1)} }

// Put adds an item.
func (b *Box[T]) Put(item T) {
	b.mu.Lock()
	b.items = append(b.items, item)
	b.mu.Unlock()
	b.wake()
}

// Ready yields when Take may have an item.
func (b *Box[T]) Ready() <-chan struct{} { return b.ready }

// Empty reports whether Take would find nothing at this moment.
func (b *Box[T]) Empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.items) == 0
}

// Take removes the oldest item, if there is one.
func (b *Box[T]) Take() (item T, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.items) == 0 {
		return item, false
	}
	item, b.items[0] = b.items[0], item
	if b.items = b.items[1:]; len(b.items) > 0 {
		b.wake()
	}
	return item, true
}

func (b *Box[T]) wake() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}
