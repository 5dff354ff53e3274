package pmi

import "slices"

// A directory is the name service: one table for all hosts and worlds of a job.
type directory struct {
	// names holds several entries for a key only when each is read Once: the clients that
	// connect to one Open MPI port all publish the same key, and are accepted in turn.
	names   map[string][]Name
	cost    int64
	waiting []waitingLookup
	answer  func(asker, Answer)
}

type waitingLookup struct {
	from asker
	keys []string
}

func (d *directory) publish(from asker, naming *Naming) {
	if d.cost+costOfNames(naming.Names) > maxNames {
		d.answer(from, Answer{Status: Full})
		return
	}
	for _, name := range naming.Names {
		if held := d.names[name.Key]; len(held) > 0 && (!name.Once || !held[0].Once) {
			d.answer(from, Answer{Status: Duplicate})
			return
		}
	}
	for _, name := range naming.Names {
		name.Owner = naming.Owner
		d.names[name.Key], d.cost = append(d.names[name.Key], name), d.cost+costOf(name.Key, name.Value)
	}
	d.answer(from, Answer{})
	d.waiting = slices.DeleteFunc(d.waiting, func(w waitingLookup) bool {
		ready := d.hasAll(w.keys)
		if ready {
			d.read(w.from, w.keys)
		}
		return ready
	})
}

func (d *directory) hasAll(keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return len(d.names[key]) == 0 })
}

func (d *directory) lookup(from asker, lookup *Lookup) {
	if lookup.Wait && !d.hasAll(lookup.Keys) {
		d.waiting = append(d.waiting, waitingLookup{from, lookup.Keys})
		return
	}
	d.read(from, lookup.Keys)
}

func (d *directory) read(from asker, keys []string) {
	answer := Answer{Status: NotFound}
	for _, key := range keys {
		if held := d.names[key]; len(held) > 0 {
			answer.Status, answer.Names = OK, append(answer.Names, held[0])
			if held[0].Once {
				d.keep(key, held[1:], held[:1])
			}
		}
	}
	d.answer(from, answer)
}

func costOfNames(names []Name) (total int64) {
	for _, name := range names {
		total += costOf(name.Key, name.Value)
	}
	return total
}

func (d *directory) keep(key string, names, dropped []Name) {
	d.cost -= costOfNames(dropped)
	if d.names[key] = names; len(names) == 0 {
		delete(d.names, key)
	}
}

func (d *directory) giveUp(from asker) {
	if at := slices.IndexFunc(d.waiting, func(w waitingLookup) bool { return w.from == from }); at >= 0 {
		d.waiting = slices.Delete(d.waiting, at, at+1)
		d.answer(from, Answer{Status: TimedOut})
	}
}

func (d *directory) unpublish(from asker, naming *Naming) {
	var answer Answer
	for _, name := range naming.Names {
		if len(d.names[name.Key]) == 0 {
			answer.Status = NotFound
		}
		d.keep(name.Key, nil, d.names[name.Key])
	}
	if len(naming.Names) == 0 {
		for key, held := range d.names {
			own := slices.DeleteFunc(slices.Clone(held), func(n Name) bool { return n.Owner != naming.Owner })
			d.keep(key, slices.DeleteFunc(held, func(n Name) bool { return n.Owner == naming.Owner }), own)
		}
	}
	d.answer(from, answer)
}
