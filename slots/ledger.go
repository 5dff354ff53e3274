package slots

import (
	"cmp"
	"slices"
)

// A Ledger knows which slots and GPUs are in use.
type Ledger struct {
	hosts []host
	// total counts the slots, and free those that nobody holds.
	total, free int
}

type host struct {
	slots, gpus units
	near        []int
}

// units holds the number of launches that have each slot or GPU of a host.
type units struct {
	holders []int
	// free counts the zeros in holders, and held adds them all up.
	free, held int
}

// NewLedger returns one in which everything is free.
func NewLedger(capacities []Capacity) *Ledger {
	l := &Ledger{hosts: make([]host, len(capacities))}
	for i, has := range capacities {
		l.hosts[i] = host{units{holders: make([]int, has.Slots), free: has.Slots}, units{holders: make([]int, has.GPUs), free: has.GPUs}, has.Near}
		l.total += has.Slots
	}
	l.free = l.total
	return l
}

func (u *units) add(numbers []int, change int) {
	for _, number := range numbers {
		if number >= len(u.holders) { // the host has been lost
			continue
		}
		if u.holders[number] == 0 {
			u.free--
		}
		if u.holders[number] += change; u.holders[number] == 0 {
			u.free++
		}
		u.held += change
	}
}

// leastHeld picks so many, and some twice if there are too few.
func (u *units) leastHeld(count int) (numbers []int) {
	if count == 0 || len(u.holders) == 0 {
		return nil
	}
	order := make([]int, len(u.holders))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return u.holders[a] - u.holders[b] })
	for i := range count {
		numbers = append(numbers, order[i%len(order)])
	}
	slices.Sort(numbers)
	return numbers
}

// slotsBeside picks so many of the least held slots, an equal part of them as near to each GPU as can be.
func (h *host) slotsBeside(gpus []int, count int) (numbers []int) {
	if len(gpus) == 0 || h.near == nil || existing(h.slots) == 0 {
		return h.slots.leastHeld(count)
	}
	holders := slices.Clone(h.slots.holders)
	for i := range count {
		least, slot := slices.Min(holders), h.near[gpus[i*len(gpus)/count]]
		for holders[slot] != least {
			slot = (slot + 1) % len(holders)
		}
		holders[slot]++
		numbers = append(numbers, slot)
	}
	slices.Sort(numbers)
	return numbers
}

// Hold marks a share as in use.
func (l *Ledger) Hold(share Share) { l.add(share, 1) }

// Release undoes Hold.
func (l *Ledger) Release(share Share) { l.add(share, -1) }

func (l *Ledger) add(share Share, change int) {
	h := &l.hosts[share.Host]
	l.free -= h.slots.free
	h.slots.add(share.Slots, change)
	h.gpus.add(share.GPUs, change)
	l.free += h.slots.free
}

// Lose takes a host out for good.
func (l *Ledger) Lose(lost int) {
	l.total, l.free = l.total-len(l.hosts[lost].slots.holders), l.free-l.hosts[lost].slots.free
	l.hosts[lost] = host{}
}

// Fullness counts the slots that are in use, and all.
func (l *Ledger) Fullness() (used, total int) { return l.total - l.free, l.total }

// Held counts the slots in use on each host, once for each launch that has them.
func (l *Ledger) Held() []int {
	held := make([]int, len(l.hosts))
	for i, h := range l.hosts {
		held[i] = h.slots.held
	}
	return held
}

// A measure counts the units that a layout may use.
type measure func(units) int

func unheld(u units) int   { return u.free }
func existing(u units) int { return len(u.holders) }

// room is how many ranks a host has slots and GPUs for.
func (h host) room(d Demand, count measure) int {
	ranks := count(h.slots) / d.SlotsPerRank
	if d.GPUsPerRank > 0 {
		ranks = min(ranks, count(h.gpus)/d.GPUsPerRank)
	}
	return ranks
}

func (h host) needs(d Demand, ranks int) (slots, gpus int) {
	return max(ranks, min(ranks*d.SlotsPerRank, existing(h.slots))), min(ranks*d.GPUsPerRank, existing(h.gpus))
}

func (h host) takes(d Demand, ranks int, count measure) bool {
	slots, gpus := h.needs(d, ranks)
	return slots <= count(h.slots) && gpus <= count(h.gpus) && gpus >= d.GPUsPerRank
}

// Narrowed returns the demand with as much of its freedom as lets it fit the hosts when they are
// empty, and whether it does.
func (l *Ledger) Narrowed(d Demand) (_ Demand, fits bool) {
	for ; l.layOut(d, l.candidates(d), existing) == nil; d.Freedom++ {
		if d.Freedom == TheseHosts {
			return d, false
		}
	}
	return d, true
}

// Take holds what a launch needs, or returns nil if that is not free.
func (l *Ledger) Take(d Demand) Grant {
	if d.Ranks() > l.free {
		return nil
	}
	return l.grant(d, l.layOut(d, l.candidates(d), unheld))
}

// Force is Take for a launch that does not wait. What is free comes first, and then what the fewest have.
func (l *Ledger) Force(d Demand) Grant {
	d, fits := l.Narrowed(d)
	if grant := l.Take(d); grant != nil {
		return grant
	}
	if !fits {
		return l.grant(d, d.Blocks)
	}
	hosts := l.candidates(d)
	if d.Freedom == Anywhere && l.free > 0 {
		return l.grant(d, l.overflow(d, hosts))
	}
	slices.SortStableFunc(hosts, func(a, b int) int { return cmp.Compare(l.hosts[a].load(d), l.hosts[b].load(d)) })
	return l.grant(d, l.layOut(d, hosts, existing))
}

// load is the part of a host that is in use, which may be above 1.
func (h host) load(d Demand) float64 {
	part := func(u units) float64 { return float64(u.held) / float64(max(1, len(u.holders))) }
	if d.GPUsPerRank > 0 {
		return max(part(h.slots), part(h.gpus))
	}
	return part(h.slots)
}

// overflow fills all room, and puts the other ranks on the hosts that already have some if it can.
func (l *Ledger) overflow(d Demand, hosts []int) []Block {
	slices.SortStableFunc(hosts, func(a, b int) int { return l.hosts[b].room(d, unheld) - l.hosts[a].room(d, unheld) })
	blocks, left := make([]Block, len(hosts)), d.Ranks()
	for _, count := range []measure{unheld, existing} {
		for i, at := range hosts {
			more := min(left, l.hosts[at].room(d, count)-blocks[i].Ranks)
			blocks[i], left = Block{at, blocks[i].Ranks + more}, left-more
		}
	}
	return inHostOrder(blocks)
}

func inHostOrder(blocks []Block) []Block {
	slices.SortFunc(blocks, func(a, b Block) int { return a.Host - b.Host })
	return slices.DeleteFunc(blocks, func(b Block) bool { return b.Ranks == 0 })
}

func (l *Ledger) candidates(d Demand) []int {
	hosts := make([]int, 0, len(l.hosts))
	for at := range l.hosts {
		if !d.Avoid.Has(at) {
			hosts = append(hosts, at)
		}
	}
	return hosts
}

// layOut returns nil if the demand does not fit. Earlier hosts are preferred.
func (l *Ledger) layOut(d Demand, hosts []int, count measure) []Block {
	switch d.Freedom {
	case Anywhere:
		return l.pack(d, hosts, count)
	case AnyHosts:
		return l.match(d, hosts, count)
	default:
		if slices.ContainsFunc(d.Blocks, func(b Block) bool { return !l.hosts[b.Host].takes(d, b.Ranks, count) }) {
			return nil
		}
		return d.Blocks
	}
}

// pack uses as few hosts as it can.
func (l *Ledger) pack(d Demand, hosts []int, count measure) (blocks []Block) {
	left := d.Ranks()
	room := func(at int) int { return l.hosts[at].room(d, count) }
	if whole := slices.IndexFunc(hosts, func(at int) bool { return room(at) >= left }); whole >= 0 {
		return []Block{{hosts[whole], left}}
	}
	slices.SortStableFunc(hosts, func(a, b int) int { return room(b) - room(a) })
	for _, at := range hosts {
		ranks := min(left, room(at))
		if blocks, left = append(blocks, Block{at, ranks}), left-ranks; left == 0 {
			return inHostOrder(blocks)
		}
	}
	return nil
}

// match serves the largest block first, since any host that takes it would take a smaller one too.
func (l *Ledger) match(d Demand, hosts []int, count measure) []Block {
	blocks := slices.Clone(d.Blocks)
	bySize := make([]*Block, len(blocks))
	for i := range blocks {
		bySize[i] = &blocks[i]
	}
	slices.SortStableFunc(bySize, func(a, b *Block) int { return b.Ranks - a.Ranks })
	used, next := make([]bool, len(hosts)), 0
	for i, block := range bySize {
		if i > 0 && block.Ranks != bySize[i-1].Ranks {
			next = 0
		}
		for next < len(hosts) && (used[next] || !l.hosts[hosts[next]].takes(d, block.Ranks, count)) {
			next++
		}
		if next == len(hosts) {
			return nil
		}
		block.Host, used[next] = hosts[next], true
	}
	return blocks
}

func (l *Ledger) grant(d Demand, blocks []Block) (grant Grant) {
	for _, block := range blocks {
		h := &l.hosts[block.Host]
		slots, gpus := h.needs(d, block.Ranks)
		share := Share{Block: block, GPUs: h.gpus.leastHeld(gpus)}
		share.Slots = h.slotsBeside(share.GPUs, slots)
		l.Hold(share)
		grant = append(grant, share)
	}
	return grant
}
