package pmi

import (
	"maps"
	"slices"

	"mpishim/job"
)

const (
	// maxRecalled bounds the cost of the parcels that are on their way to the Hub.
	maxRecalled = 4 << 20
	// Single fetches are wasted on ranks that go on to read everything. So a host may make one for each
	// hostsPerFetch holders, and no more than one for each valuesPerFetch values in a parcel, since so many
	// cost as much in a fence as a fetch does. minFetches and maxFetches bound that number.
	hostsPerFetch, valuesPerFetch = 16, 4
	minFetches, maxFetches        = 4, 32
	// noHolder is the holder of a key that has travelled with a fence.
	noHolder = -1
)

// A depot knows which host holds which of a world's values, and passes parcels on. It keeps no value.
type depot struct {
	hub     *Hub
	world   int
	index   map[digest]int32
	holders map[int]*holder
	// queue lists the holders that are yet to be sent a Recall, and recalled is the cost of those that were.
	queue    []*holder
	recalled int64

	// fetches counts each host's since the last fence, and patience is how many are too many.
	fetches  map[int]int
	patience int
	// greedy holds the hosts that made too many. One may be gathering; two show that all will read all.
	greedy map[int]bool
	// waiting lists those who have asked while all parcels are on their way to all hosts.
	waiting   []asker
	spreading bool
}

// A holder is a host with values that not every host has.
type holder struct {
	host int
	// cost is that of its parcel, and charged its share of depot.recalled.
	cost, charged int64
	askers        []asker
	// asked counts all askers since the last fence.
	asked int
	// wanted says that its parcel is in the queue or on its way, and outdated that a fence has ended since it left.
	wanted, outdated bool
}

type heldBy struct {
	host int
	*Held
}

func newDepot(hub *Hub, world *job.World) *depot {
	d := &depot{
		hub: hub, world: world.ID, index: map[digest]int32{}, holders: map[int]*holder{},
		fetches: map[int]int{}, greedy: map[int]bool{},
	}
	d.noteSpread(world.Preput)
	return d
}

// noteSpread remembers keys that hosts have, in case they are put again.
func (d *depot) noteSpread(entries []job.KeyValue) {
	for _, entry := range entries {
		sum := digestOf(entry.Key)
		if _, known := d.index[sum]; !known {
			d.index[sum] = noHolder
		}
	}
}

// noteHeld takes what one fence has left in place, and returns the keys that had been put before.
func (d *depot) noteHeld(all []heldBy) (replaced []Claim) {
	values := 0
	for _, held := range all {
		claim := Claim{Host: held.host}
		for sum := range slices.Chunk(held.Digests, digestSize) {
			if _, known := d.index[digest(sum)]; known {
				claim.Digests = append(claim.Digests, sum...)
			}
			d.index[digest(sum)] = int32(held.host) //nolint:gosec // there are fewer hosts than job.MaxRanks
		}
		if claim.Digests != nil {
			replaced = append(replaced, claim)
		}
		if d.holders[held.host] == nil {
			d.holders[held.host] = &holder{host: held.host}
		}
		d.holders[held.host].cost += held.Cost
		values += held.Values
	}
	for _, h := range d.holders {
		h.asked, h.outdated = 0, h.charged > 0
	}
	clear(d.fetches)
	d.patience = max(minFetches, min(len(all)/hostsPerFetch, values/len(all)/valuesPerFetch, maxFetches))
	return replaced
}

func (d *depot) want(from asker, want *Want) {
	host := want.Host
	if want.Key != "" {
		known, found := d.index[digestOf(want.Key)]
		if host = int(known); !found {
			host = noHolder
		}
	}
	h := d.holders[host]
	if h == nil {
		d.hub.answer(from, Answer{})
		return
	}
	if d.fetches[from.host]++; d.fetches[from.host] > d.patience {
		d.greedy[from.host] = true
	}
	if len(d.greedy) > 1 {
		d.waiting = append(d.waiting, from)
		d.spreadAll()
	} else {
		h.askers, h.asked = append(h.askers, from), h.asked+1
		d.enqueue(h)
	}
	d.recall()
}

func (d *depot) spreadAll() {
	if !d.spreading {
		d.spreading = true
		for _, host := range slices.Sorted(maps.Keys(d.holders)) {
			d.enqueue(d.holders[host])
		}
	}
}

func (d *depot) enqueue(h *holder) {
	if !h.wanted {
		h.wanted, d.queue = true, append(d.queue, h)
	}
}

// recall asks for as many parcels as may be on their way. A Recall queues behind the parcels that its
// link has yet to carry, so a slow link slows the rest down in place of filling our memory.
func (d *depot) recall() {
	for len(d.queue) > 0 && d.recalled < maxRecalled {
		h := d.queue[0]
		h.charged, d.recalled, d.queue = h.cost, d.recalled+h.cost, d.queue[1:]
		d.hub.out.Send(h.host, &Down{Recall: &Recall{d.world}})
	}
}

func (d *depot) receive(host int, parcel Parcel) {
	h := d.holders[host]
	parcel.Host, d.recalled, h.charged, h.wanted = host, d.recalled-h.charged, 0, false
	if h.outdated {
		h.outdated = false
		d.enqueue(h)
	} else {
		d.pass(h, &Down{Parcel: &parcel})
	}
	if d.recall(); d.spreading && d.recalled == 0 {
		d.endSpreading()
	}
}

func (d *depot) pass(h *holder, parcel *Down) {
	toAll := d.spreading || h.asked > d.patience
	if toAll {
		delete(d.holders, h.host)
		d.hub.out.Send(AllHosts, parcel)
	}
	for _, to := range h.askers {
		if !toAll && to.host != h.host {
			d.hub.out.Send(to.host, parcel)
		}
		d.hub.answer(to, Answer{})
	}
	h.askers = nil
}

func (d *depot) endSpreading() {
	if d.spreading = false; len(d.holders) > 0 { // a fence has ended meanwhile
		d.spreadAll()
		d.recall()
		return
	}
	for _, to := range d.waiting {
		d.hub.answer(to, Answer{})
	}
	d.waiting = nil
}
