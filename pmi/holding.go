package pmi

import (
	"slices"
	"strconv"

	"mpishim/job"
)

// In a large job a fence leaves values where they were put, and only tells the Hub their keys' digests:
//
//	reader ──Want──▶ Hub ──Recall──▶ holder
//	reader ◀─Parcel─ Hub ◀─Parcel─── holder
//
// A value that a host has is never out of date, since each fence names the keys that were put again.
// This file is a host's side, and depot.go the Hub's.

const (
	// fewValues travel with a fence for less than a Parcel of them costs.
	fewValues = 16
	// maxAbsent bounds the keys that a host remembers to be missing.
	maxAbsent = 1024
)

// A holding is what a host knows of the values that a world's fences have left in place.
type holding struct {
	// own holds those of this host, as of the last such fence. It is nil before the first.
	own map[string]string
	// absent holds the keys that nobody has, and seen the hosts whose cards have come or never will.
	absent map[string]bool
	seen   map[int]bool
	// readers wait for the answer to the one Want that is under way, which may well serve them too.
	asking  bool
	readers []func()
}

// holdsBack reports whether so many new values stay on this host. Those of a job that runs on after
// failures never do, as they must outlive it.
func (w *World) holdsBack(values int) bool {
	from := w.OnDemandFrom
	return from > 0 && !w.RunsOn && values >= min(from, fewValues) && values >= (from-1)/len(w.UsedHosts)+1
}

func describeHeld(news News) *Held {
	held := &Held{Values: len(news.Keys) + len(news.Cards), Cost: news.cost(), Digests: make([]byte, 0, len(news.Keys)*digestSize)}
	for _, entry := range news.Keys {
		sum := digestOf(entry.Key)
		held.Digests = append(held.Digests, sum[:]...)
	}
	return held
}

// hold ends a fence that has left values in place, among them the given ones of this host.
func (w *World) hold(own []job.KeyValue, replaced []Claim) {
	if w.held.own == nil {
		w.held.own = map[string]string{}
	}
	w.held.absent, w.held.seen = map[string]bool{}, map[int]bool{}
	clear(w.cards)
	w.store(own)
	for _, entry := range own {
		w.held.own[entry.Key] = entry.Value
	}
	for key, holder := range w.holdersOf(replaced) {
		if holder != w.host.Index {
			w.unset(key)
			delete(w.held.own, key)
		}
	}
}

// holdersOf finds the last claim on each of the keys that this host has.
func (w *World) holdersOf(claims []Claim) map[string]int {
	if len(claims) == 0 {
		return nil
	}
	keys, holders := make(map[digest]string, len(w.keys)), map[string]int{}
	for key := range w.keys {
		keys[digestOf(key)] = key
	}
	for _, claim := range claims {
		for sum := range slices.Chunk(claim.Digests, digestSize) {
			if key, found := keys[digest(sum)]; found {
				holders[key] = claim.Host
			}
		}
	}
	return holders
}

// find is Value, but also brings a key that another host holds.
func (w *World) find(key string, done func(value string, found bool)) {
	if value, found := w.Value(key); found || w.held.own == nil || w.held.absent[key] || len(key) > maxStoredKey {
		done(value, found)
		return
	}
	absent := w.held.absent // a fence that ends before the answer makes a new one
	w.want(Want{Key: key}, func() { w.find(key, done) }, func() {
		if _, found := w.keys[key]; !found {
			if len(absent) == maxAbsent {
				clear(absent)
			}
			absent[key] = true
		}
	})
}

// want asks the Hub, unless a question is under way. Either way it calls retry after the next answer.
func (w *World) want(want Want, retry, answered func()) {
	if w.held.readers = append(w.held.readers, retry); w.held.asking {
		return
	}
	want.World, w.held.asking = w.ID, true
	w.host.ask(&Up{Want: &want}, func(*Answer) {
		answered()
		readers := w.held.readers
		w.held.asking, w.held.readers = false, nil
		for _, retry := range readers {
			retry()
		}
	})
}

func (w *World) parcel() *Parcel {
	var keys, cards []byte
	for key, value := range w.held.own {
		keys = pack(keys, key, value)
	}
	for _, rank := range w.Local {
		if rank.commit != nil {
			cards = pack(cards, strconv.Itoa(rank.ID.Rank), string(rank.commit.far))
		}
	}
	return &Parcel{World: w.ID, Keys: string(keys), Cards: string(cards)}
}

func (h *Host) takeParcel(parcel *Parcel) {
	w := h.worlds[parcel.World]
	if w == nil || w.held.own == nil {
		return // it was sent to all hosts, and this one has no rank of that world
	}
	if parcel.Host == h.Index { // so every host has it now
		clear(w.held.own)
		return
	}
	w.held.seen[parcel.Host] = true
	for key, value := range unpack(parcel.Keys) {
		if _, newer := w.keys[key]; !newer {
			w.keys[key], w.stored = value, w.stored+costOf(key, value)
		}
	}
	for number, data := range unpack(parcel.Cards) {
		rank, _ := strconv.Atoi(number)
		if _, newer := w.cards[rank]; !newer {
			w.cards[rank] = []byte(data)
		}
	}
}
