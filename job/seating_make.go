package job

import "encoding/binary"

func newSeating(ranks []Rank, hosts []Host) *Seating {
	s := &Seating{Names: hostRuns(hosts)}
	for first := 0; first < len(ranks); {
		deal := dealAt(ranks, first)
		s.Deals = append(s.Deals, deal)
		first += deal.Count
	}
	for number := range ranks {
		s.Programs = s.Programs.with(number, ranks[number].Program)
	}
	s.findShapes(ranks, len(hosts))
	return s
}

// dealAt returns the longest deal that begins at a rank and takes each host's consecutive ranks whole.
func dealAt(ranks []Rank, first int) Deal {
	deal := Deal{First: first, Host: ranks[first].Host, Hosts: 1, Each: turnAt(ranks, first)}
	deal.Count = deal.Each
	for next := first + deal.Count; next < len(ranks); next = first + deal.Count {
		turn, firstRound := turnAt(ranks, next), deal.Count == deal.Hosts*deal.Each
		switch host := ranks[next].Host; {
		case turn > deal.Each:
			return deal
		case firstRound && host == deal.Host+deal.Hosts:
			deal.Hosts++
		case host != deal.hostOf(next):
			return deal
		}
		if deal.Count += turn; turn < deal.Each {
			break
		}
	}
	return deal
}

// turnAt counts the consecutive ranks, from one on, that share its host.
func turnAt(ranks []Rank, first int) int {
	end := first + 1
	for end < len(ranks) && ranks[end].Host == ranks[first].Host {
		end++
	}
	return end - first
}

func (s *Seating) findShapes(ranks []Rank, hosts int) {
	// Each host's ranks form a list: first holds its head, and next the links. Both count from 1.
	first, next := make([]int32, hosts), make([]int32, len(ranks)+1)
	for number := len(ranks); number > 0; number-- {
		host := ranks[number-1].Host
		next[number], first[host] = first[host], int32(number) //nolint:gosec // it is at most MaxRanks
	}
	known := map[string]int{}
	var shape []Binding
	var key []byte
	for host := range hosts {
		shape, key = shape[:0], key[:0]
		for number := first[host]; number > 0; number = next[number] {
			rank := &ranks[number-1]
			shape = append(shape, Binding{rank.CPUs, rank.Memory, rank.Env})
			key = shape[len(shape)-1].appendKey(key)
		}
		index, found := known[string(key)]
		if !found {
			index = len(s.Shapes)
			known[string(key)], s.Shapes = index, append(s.Shapes, append([]Binding(nil), shape...))
		}
		s.ShapeOf = s.ShapeOf.with(host, index)
	}
}

// appendKey adds bytes that only an equal binding would add.
func (b *Binding) appendKey(key []byte) []byte {
	for _, numbers := range [...][]int{{int(b.Memory.Mode), len(b.CPUs), len(b.Memory.Nodes), len(b.Env)}, b.CPUs, b.Memory.Nodes} {
		for _, number := range numbers {
			key = binary.AppendVarint(key, int64(number))
		}
	}
	for _, entry := range b.Env {
		key = append(append(key, entry...), 0)
	}
	return key
}
