package pmi

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"mpishim/job"
)

// The limits that PMI-1 and PMI-2 clients are told. MPICH 3 and libpmi2.so have buffers of
// these sizes.
const (
	MaxName  = 256
	MaxKey   = 64
	MaxValue = 1024
)

// ErrTooLong refuses a value that would overrun its readers' buffers, and whatever else passes a limit.
var ErrTooLong = errors.New("the value is too long")

// Put stores a key of the rank's world. This host sees it at once, and others after the next fence.
func (r *Rank) Put(key, value string) error {
	if err := r.admit(key, value); err != nil {
		return err
	}
	r.put(key, value)
	r.host.out.Stored(r.ID, value)
	return nil
}

func (r *Rank) put(key, value string) {
	// Either may be a small part of a long request.
	key, value = strings.Clone(key), strings.Clone(value)
	w := r.World
	if w.set(key, value); len(w.UsedHosts) > 1 {
		w.fresh, w.stored = append(w.fresh, job.KeyValue{Key: key, Value: value}), w.stored+costOf(key, value)
	}
}

func (w *World) store(entries []job.KeyValue) {
	for _, entry := range entries {
		w.set(entry.Key, entry.Value)
	}
}

// Get finds a key of the named world, or of the rank's own when the name is empty. It never waits
// for a put.
func (r *Rank) Get(name, key string, done func(value string, found bool)) {
	world := r.World
	if name != "" {
		world = r.host.named[name]
	}
	switch {
	case world == nil || key == "":
		done("", false)
	case len(world.Local) > 0:
		world.find(key, done)
	default:
		fetch := &Fetch{Rank: job.RankID{World: world.ID}, Key: key}
		r.host.ask(&Up{Fetch: fetch}, func(a *Answer) { done(a.Text, a.Status == OK) })
	}
}

// Value returns a key that a rank has put, if this host has it, or one of those that the launcher provides.
func (w *World) Value(key string) (string, bool) {
	if value, found := w.keys[key]; found {
		return value, true
	}
	if key == deadKey && w.RunsOn {
		return "", true
	}
	if key == "universeSize" {
		return strconv.Itoa(w.StatedUniverse()), true
	}
	if w.mapping == nil {
		w.mapping = mappingKeys(w)
	}
	value, found := w.mapping[key]
	return value, found
}

// offerKey cannot meet a client's key, since none holds a NUL.
func offerKey(rank int, key string) string { return "\x00" + strconv.Itoa(rank) + " " + key }

// Offer keeps a value of the rank's on this host, for those who ask. No fence spreads it.
func (r *Rank) Offer(key, value string) error {
	if err := r.admit(key, value); err != nil {
		return err
	}
	r.World.set(offerKey(r.ID.Rank, key), value)
	return nil
}

// Withdraw forgets a value of Offer.
func (r *Rank) Withdraw(key string) { r.World.unset(offerKey(r.ID.Rank, key)) }

// Offered finds a value that a rank, which must exist, has offered.
func (h *Host) Offered(id job.RankID, key string, done func(value string, found bool)) {
	if key = offerKey(id.Rank, key); h.Rank(id) != nil {
		done(h.worlds[id.World].Value(key))
		return
	}
	h.ask(&Up{Fetch: &Fetch{Rank: id, Key: key}}, func(a *Answer) { done(a.Text, a.Status == OK) })
}

// An attributeKey names an attribute in one run, so that a script's second program does not read the
// first one's.
type attributeKey struct {
	run  int
	name string
}

type attribute struct {
	value   string
	set     bool
	readers []func(string, bool)
}

func (r *Rank) attribute(name string) *attribute {
	key := attributeKey{r.run, strings.Clone(name)}
	if r.World.attributes[key] == nil {
		r.World.attributes[key] = &attribute{}
		r.World.stored += costOf(name, "")
	}
	return r.World.attributes[key]
}

// PutAttribute stores a value for the world's ranks on this host alone.
func (r *Rank) PutAttribute(name, value string) error {
	if err := r.admit(name, value); err != nil {
		return err
	}
	a := r.attribute(name)
	readers := a.readers
	r.World.stored += int64(len(value) - len(a.value) - entryCost*len(readers))
	*a = attribute{value: strings.Clone(value), set: true}
	r.host.out.Stored(r.ID, value)
	for _, done := range readers {
		done(value, true)
	}
	return nil
}

// GetAttribute finds a value of PutAttribute, waiting for it if asked to.
func (r *Rank) GetAttribute(name string, wait bool, done func(value string, found bool)) {
	switch a := r.World.attributes[attributeKey{r.run, name}]; {
	case a != nil && a.set:
		done(a.value, true)
	case !wait || r.admit(name, "") != nil:
		done("", false)
	default:
		a = r.attribute(name)
		a.readers, r.World.stored = append(a.readers, done), r.World.stored+entryCost
		r.noteWaiting()
	}
}

// Ring offers one value to the rank before this one and one to the rank after it, and finds what
// those two offer in return. All ranks of the world take part.
func (r *Rank) Ring(toLeft, toRight string, done func(left, right string, err error)) {
	size := r.World.Size()
	// No client's key holds a NUL.
	key := func(side string, step int) string { return "\x00" + side + strconv.Itoa((r.ID.Rank+size+step)%size) }
	if err := cmp.Or(r.admit("ring-left", toLeft), r.admit("ring-right", toRight)); err != nil {
		done("", "", err)
		return
	}
	r.put(key("left", 0), toLeft)
	r.put(key("right", 0), toRight)
	r.Enter(Fence{Tag: "ring", Members: r.World.Everyone()}, func(_ uint64, err error) {
		// Both at once: a neighbour on this host may be in its next ring by the time that the other's value comes.
		var values [2]string
		awaited := len(values)
		for side, key := range []string{key("right", -1), key("left", 1)} {
			r.World.find(key, func(value string, _ bool) {
				values[side] = value
				if awaited--; awaited == 0 {
					done(values[0], values[1], err)
				}
			})
		}
	})
}
