package job

import "encoding/binary"

// NewRankMap folds the lists of a world's ranks and of the job's hosts.
func NewRankMap(ranks []Rank, hosts []Host) RankMap {
	return FoldRanks(len(ranks), func(number int) Rank { return ranks[number] }, hosts)
}

// A rankList gives its ranks one by one, so that a million need not be in memory at once.
type rankList struct {
	size int
	at   func(number int) Rank
}

// FoldRanks is NewRankMap for so many ranks that a function gives.
func FoldRanks(size int, at func(number int) Rank, hosts []Host) RankMap {
	m, ranks := RankMap{Names: hostRuns(hosts)}, rankList{size, at}
	for first := 0; first < size; {
		cycle := cycleAt(ranks, first)
		m.Cycles = append(m.Cycles, cycle)
		first += cycle.Count
	}
	for number := range size {
		m.ProgramOf = m.ProgramOf.with(number, ranks.at(number).Program)
	}
	m.findShapes(ranks, len(hosts))
	return m
}

// cycleAt returns the longest cycle that begins at a rank and takes each host's consecutive ranks whole.
func cycleAt(ranks rankList, first int) Cycle {
	cycle := Cycle{First: first, Host: ranks.at(first).Host, Hosts: 1, Each: runAt(ranks, first)}
	cycle.Count = cycle.Each
	for next := first + cycle.Count; next < ranks.size; next = first + cycle.Count {
		run, firstRound := runAt(ranks, next), cycle.Count == cycle.Hosts*cycle.Each
		switch host := ranks.at(next).Host; {
		case run > cycle.Each:
			return cycle
		case firstRound && host == cycle.Host+cycle.Hosts:
			cycle.Hosts++
		case host != cycle.hostOf(next):
			return cycle
		}
		if cycle.Count += run; run < cycle.Each {
			break
		}
	}
	return cycle
}

// runAt counts the consecutive ranks, from one on, that share its host.
func runAt(ranks rankList, first int) int {
	end := first + 1
	for end < ranks.size && ranks.at(end).Host == ranks.at(first).Host {
		end++
	}
	return end - first
}

func (m *RankMap) findShapes(ranks rankList, hosts int) {
	// Each host's ranks form a list: first holds its head, and next the links. Both count from 1.
	first, next := make([]int32, hosts), make([]int32, ranks.size+1)
	for number := ranks.size; number > 0; number-- {
		host := ranks.at(number - 1).Host
		next[number], first[host] = first[host], int32(number) //nolint:gosec // it is at most MaxRanks
	}
	known := map[string]int{}
	var shape []Binding
	var key []byte
	for host := range hosts {
		shape, key = shape[:0], key[:0]
		for number := first[host]; number > 0; number = next[number] {
			rank := ranks.at(int(number - 1))
			shape = append(shape, Binding{rank.CPUs, rank.Memory, rank.Env})
			key = shape[len(shape)-1].appendKey(key)
		}
		index, found := known[string(key)]
		if !found {
			index = len(m.Shapes)
			known[string(key)], m.Shapes = index, append(m.Shapes, append([]Binding(nil), shape...))
		}
		m.ShapeOf = m.ShapeOf.with(host, index)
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
