package pmi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A directory is the name service: one table for all hosts and worlds of a job, and behind it the registry.
type directory struct {
	// names holds several entries for a key only when each is read Once: the clients that
	// connect to one Open MPI port all publish the same key, and are accepted in turn.
	names   map[string][]Name
	cost    int64
	waiting []waitingLookup
	answer  func(asker, Answer)

	registry Registry
	after    func(time.Duration, func())
	// polls numbers the timers, of which only the newest counts.
	polls int
	// spawnPorts holds the ports of spawns, by their first part.
	spawnPorts map[string][]string
	// borrowed holds the keys that were answered with another job's name.
	borrowed map[string]bool
	// ranks counts those of all worlds.
	ranks int
}

type waitingLookup struct {
	from asker
	*Lookup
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
	var answer Answer
	for _, name := range naming.Names {
		name.Owner = naming.Owner
		if answer = d.add(name); answer.Status != OK {
			break
		}
	}
	d.answer(from, answer)
	d.serveWaiting()
}

func (d *directory) add(name Name) (answer Answer) {
	if d.shares(name.Key) {
		switch err := d.registry.Add(name); {
		case errors.Is(err, ErrTaken):
			return Answer{Status: Duplicate}
		case errors.Is(err, ErrUnreachable):
			return Answer{Status: Failed, Text: err.Error()}
		case err == nil && name.Once:
			return answer // Two copies could both be read.
		}
	}
	if d.hold(name); d.borrowed[name.Key] {
		delete(d.borrowed, name.Key)
		answer.Text = fmt.Sprintf("it has published %.64q, for which this job was earlier given the port of another of your jobs; "+
			"if the two are not meant to meet, run them with --shim-names job", name.Key)
	}
	return answer
}

func (d *directory) hold(name Name) {
	d.names[name.Key], d.cost = append(d.names[name.Key], name), d.cost+costOf(name.Key, name.Value)
}

func (d *directory) hasAll(keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		_, found := d.find(key)
		return !found
	})
}

func (d *directory) lookup(from asker, lookup *Lookup) {
	isOthers := func(key string) bool {
		if len(d.names[key]) > 0 {
			return false
		}
		name, found := d.find(key)
		return found && !name.Once && !strings.HasPrefix(key, sharedKey)
	}
	switch {
	case lookup.Wait:
		d.waiting = append(d.waiting, waitingLookup{from, lookup})
		d.serve(len(d.waiting) - 1)
		d.poll(firstPause)
	case d.ranks > 1 && slices.ContainsFunc(lookup.Keys, isOthers):
		d.after(ownFirst, func() { d.read(from, lookup.Keys) })
	default:
		d.read(from, lookup.Keys)
	}
}

func (d *directory) serveWaiting() {
	for place := 0; place < len(d.waiting); {
		if !d.serve(place) {
			place++
		}
	}
}

// serve answers a waiting lookup, if its wait is over.
func (d *directory) serve(place int) bool {
	w := d.waiting[place]
	if !d.hasAll(w.Keys) && (w.While == "" || d.registry != nil && d.registry.Runs(w.While)) {
		return false
	}
	d.waiting = slices.Delete(d.waiting, place, place+1)
	d.read(w.from, w.Keys)
	return true
}

func (d *directory) read(from asker, keys []string) {
	answer := Answer{Status: NotFound}
	for _, key := range keys {
		name, found := d.find(key)
		if !found {
			continue
		}
		answer.Status, answer.Names = OK, append(answer.Names, name)
		if held := d.names[key]; name.Once {
			d.keep(key, held[1:], held[:1])
		} else if len(held) == 0 && !strings.HasPrefix(key, sharedKey) {
			d.borrowed[key] = true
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
	withdraw := func(key string) bool { return d.shares(key) && d.registry.Remove(key) }
	var answer Answer
	for _, name := range naming.Names {
		if !withdraw(name.Key) && len(d.names[name.Key]) == 0 {
			answer.Status = NotFound
		}
		d.keep(name.Key, nil, d.names[name.Key])
	}
	if len(naming.Names) == 0 {
		for key, held := range d.names {
			own := slices.DeleteFunc(slices.Clone(held), func(n Name) bool { return n.Owner != naming.Owner })
			if d.keep(key, slices.DeleteFunc(held, func(n Name) bool { return n.Owner == naming.Owner }), own); len(own) > 0 {
				withdraw(key)
			}
		}
	}
	d.answer(from, answer)
}
