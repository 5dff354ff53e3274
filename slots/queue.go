package slots

import "slices"

// A Queue lets launches wait their turn for the slots of a Ledger. T names a launch.
//
// They are served in order, but one that fits may pass a first that does not. Once those that passed
// have had as many slots as there are, nobody passes until the first has started.
type Queue[T comparable] struct {
	*Ledger
	waiting []waiter[T]
	// passed counts the slots that went to others while the first has been first.
	passed int
}

type waiter[T comparable] struct {
	launch T
	demand Demand
}

// An Admission ends a launch's wait.
type Admission[T comparable] struct {
	Launch T
	Grant  Grant
}

// Add puts a launch last. One that could never fit does not wait: it gets its Grant from here.
func (q *Queue[T]) Add(launch T, demand Demand) Grant {
	demand, fits := q.Narrowed(demand)
	if !fits {
		return q.Force(demand)
	}
	q.waiting = append(q.waiting, waiter[T]{launch, demand})
	return nil
}

// Preview returns what a launch would get if it were added now, or nil if it would wait.
func (q *Queue[T]) Preview(demand Demand) (grant Grant) {
	switch demand, fits := q.Narrowed(demand); {
	case !fits:
		grant = q.Force(demand)
	case q.passed < q.total:
		grant = q.Take(demand)
	}
	for _, share := range grant {
		q.Release(share)
	}
	return grant
}

// Remove takes out a launch, if it waits.
func (q *Queue[T]) Remove(launch T) {
	q.remove(func(w waiter[T]) bool { return w.launch == launch })
}

// RemoveUnfit takes out the launches that can never fit since a host was lost.
func (q *Queue[T]) RemoveUnfit() (unfit []T) {
	q.remove(func(w waiter[T]) bool {
		fits := q.layOut(w.demand, q.candidates(w.demand), existing) != nil
		if !fits {
			unfit = append(unfit, w.launch)
		}
		return !fits
	})
	return unfit
}

func (q *Queue[T]) remove(chosen func(waiter[T]) bool) {
	if len(q.waiting) == 0 {
		return
	}
	first := q.waiting[0].launch
	if q.waiting = slices.DeleteFunc(q.waiting, chosen); len(q.waiting) == 0 || q.waiting[0].launch != first {
		q.passed = 0
	}
}

// Waiting counts the launches.
func (q *Queue[T]) Waiting() int { return len(q.waiting) }

// Advance takes out the launches whose turn has come. It is for after every change.
func (q *Queue[T]) Advance() (admitted []Admission[T]) {
	for place := 0; place < len(q.waiting) && q.free > 0 && (place == 0 || q.passed < q.total); {
		next, before := q.waiting[place], q.free
		grant := q.Take(next.demand)
		if grant == nil {
			place++
			continue
		}
		if q.passed += before - q.free; place == 0 {
			q.passed = 0
		}
		admitted, q.waiting = append(admitted, Admission[T]{next.launch, grant}), slices.Delete(q.waiting, place, place+1)
	}
	return admitted
}
