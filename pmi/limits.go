package pmi

import "fmt"

// The limits on what ranks may store. docs/pmi.md lists them.
const (
	// maxStoredKey is far above MaxKey, which not every library keeps to.
	maxStoredKey = 1024
	// A world's store, and the news of one fence, may hold baseStore, and storePerRank for each rank.
	baseStore    = 64 << 20
	storePerRank = 16 << 10
	maxNames     = 64 << 20
	// entryCost is counted for each entry, besides its text.
	entryCost = 64
	// maxInside bounds the fences that one rank is in at once: as a rule one for each of its threads.
	maxInside = 1024
)

// A limitError refuses a request. It counts as ErrTooLong.
type limitError string

func (e limitError) Error() string        { return string(e) }
func (e limitError) Is(target error) bool { return target == ErrTooLong }

func storeLimit(ranks int) int64 { return baseStore + storePerRank*int64(ranks) }

func costOf(key, value string) int64 { return int64(len(key) + len(value) + entryCost) }

func (n News) cost() (total int64) {
	for _, entry := range n.Keys {
		total += costOf(entry.Key, entry.Value)
	}
	for _, card := range n.Cards {
		total += int64(len(card.Data) + entryCost)
	}
	return total
}

// admit checks an entry that the rank wants stored. The user is told of its first refusal, since
// libraries pass on no reason.
func (r *Rank) admit(key, value string) error {
	var err limitError
	switch limit := storeLimit(r.World.Size()); {
	case len(key) > maxStoredKey:
		err = limitError(fmt.Sprintf("the key %.20q has %d bytes, and the limit is %d", key, len(key), maxStoredKey))
	case len(value) > MaxValue:
		err = limitError(fmt.Sprintf("the value of %.40q has %d bytes, and the limit is %d", key, len(value), MaxValue))
	case r.World.stored+costOf(key, value) > limit:
		err = limitError(fmt.Sprintf("the store has reached its limit of %d MiB", limit>>20))
	default:
		return nil
	}
	r.refuse(string(err))
	return err
}

func (r *Rank) refuse(reason string) {
	if !r.refused {
		r.refused = true
		r.Warn("a PMI request was refused: " + reason)
	}
}

func (w *World) set(key, value string) {
	if old, found := w.keys[key]; found {
		w.stored -= costOf(key, old)
	}
	w.keys[key] = value
	w.stored += costOf(key, value)
}

func (w *World) unset(key string) {
	if old, found := w.keys[key]; found {
		w.stored -= costOf(key, old)
		delete(w.keys, key)
	}
}

// spread notes that all hosts have, or can fetch, the keys that were put here.
func (w *World) spread() {
	w.stored -= News{Keys: w.fresh}.cost()
	w.fresh = nil
}
