// Package slots shares one allocation among launches that run side by side. It does no I/O.
package slots

import "mpishim/internal/intset"

// A Capacity is what one host has to share. Hosts are named by their place in a list of these.
type Capacity struct {
	Slots, GPUs int
	// Near, unless nil, holds for each GPU the first of the slots that are nearest to it.
	Near []int
}

// A Demand is what a launch needs.
type Demand struct {
	// Blocks is its layout if it were alone.
	Blocks  []Block
	Freedom Freedom
	// Avoid lists the hosts that it must not be moved to.
	Avoid intset.Set
	// SlotsPerRank is more than 1 for ranks with threads. A block never needs more than its host has.
	SlotsPerRank, GPUsPerRank int
}

// A Block is so many ranks on one host.
type Block struct{ Host, Ranks int }

// Freedom says how far a launch may be moved from its Blocks.
type Freedom int

// The freedoms, from the widest.
const (
	Anywhere   Freedom = iota // only the number of ranks counts
	AnyHosts                  // each block needs a host of its own
	TheseHosts                // each block stays on its host
)

// Ranks counts them.
func (d Demand) Ranks() (ranks int) {
	for _, block := range d.Blocks {
		ranks += block.Ranks
	}
	return ranks
}

// A Share is what a launch holds on one host.
type Share struct {
	Block
	// Slots and GPUs are numbered within the host. Others hold them too if the host is overfull.
	Slots, GPUs []int
}

// A Grant is all that a launch holds, in the order of its ranks.
type Grant []Share
