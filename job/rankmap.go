package job

import (
	"iter"
	"slices"
	"sort"

	"mpishim/internal/intset"
)

// A RankMap gives each rank's host, program and binding, in a size that follows how irregular they
// are and not how many. Nobody changes one once it is made.
type RankMap struct {
	// Cycles puts the ranks on hosts, in the order of ranks.
	Cycles []Cycle
	// ProgramOf gives each rank's program.
	ProgramOf runs
	// Shapes holds the distinct ways in which a host's ranks are bound, and ShapeOf gives each host's.
	Shapes  [][]Binding
	ShapeOf runs
	// Names lists every host that the job may use, with or without ranks. All worlds share the list.
	Names []hostRun
}

// A Cycle hands Count ranks, from First on, to Hosts hosts, from Host on: Each to one, then Each to the
// next, and round again.
type Cycle struct{ First, Count, Host, Hosts, Each int }

func (c Cycle) hostOf(rank int) int { return c.Host + (rank-c.First)/c.Each%c.Hosts }

// before counts the ranks of the cycle that lie below a rank and on a host.
func (c Cycle) before(rank, host int) int {
	if host < c.Host || host >= c.Host+c.Hosts || rank <= c.First {
		return 0
	}
	dealt, round := min(rank-c.First, c.Count), c.Hosts*c.Each
	return dealt/round*c.Each + min(c.Each, max(0, dealt%round-(host-c.Host)*c.Each))
}

// A Binding is what a Rank holds besides its host and program.
type Binding struct {
	CPUs   intset.Set
	Memory MemoryPolicy
	Env    Env
}

// runs gives a value for each number from 0, and has an entry only where the value changes.
type runs []run

type run struct{ First, Value int }

func (r runs) at(number int) int {
	return r[sort.Search(len(r), func(i int) bool { return r[i].First > number })-1].Value
}

// with sets the value from a number on, which must be higher than those before.
func (r runs) with(number, value int) runs {
	if len(r) > 0 && r[len(r)-1].Value == value {
		return r
	}
	return append(r, run{number, value})
}

// Size returns the number of ranks.
func (m *RankMap) Size() int {
	if len(m.Cycles) == 0 {
		return 0
	}
	last := m.Cycles[len(m.Cycles)-1]
	return last.First + last.Count
}

// HostIndex returns the index of a rank's host.
func (m *RankMap) HostIndex(rank int) int {
	return m.Cycles[sort.Search(len(m.Cycles), func(i int) bool { return m.Cycles[i].First > rank })-1].hostOf(rank)
}

// Program returns the index of a rank's program.
func (m *RankMap) Program(rank int) int { return m.ProgramOf.at(rank) }

// ProgramRanks returns for each of so many programs how many ranks it has, and the first of them.
func (m *RankMap) ProgramRanks(programs int) (counts, firsts []int) {
	counts, firsts = make([]int, programs), make([]int, programs)
	end := m.Size()
	for _, run := range slices.Backward(m.ProgramOf) {
		counts[run.Value] += end - run.First
		firsts[run.Value], end = run.First, run.First
	}
	return counts, firsts
}

// Before counts the ranks of a host that lie below a rank.
func (m *RankMap) Before(rank, host int) int {
	count := 0
	for _, cycle := range m.Cycles {
		count += cycle.before(rank, host)
	}
	return count
}

// Bindings lists how the ranks of a host are bound, in their order.
func (m *RankMap) Bindings(host int) []Binding { return m.Shapes[m.ShapeOf.at(host)] }

// RanksOn lists the ranks of a host, in order.
func (m *RankMap) RanksOn(host int) intset.Set {
	var ranks intset.Set
	for _, c := range m.Cycles {
		if host < c.Host || host >= c.Host+c.Hosts {
			continue
		}
		for start, end := c.First+(host-c.Host)*c.Each, c.First+c.Count; start < end; start += c.Hosts * c.Each {
			for rank := start; rank < min(start+c.Each, end); rank++ {
				ranks = append(ranks, rank)
			}
		}
	}
	return ranks
}

// UsedHosts lists the hosts that have ranks, in the order of their first ranks.
func (m *RankMap) UsedHosts() []int {
	seen := make([]bool, m.HostCount())
	used := make([]int, 0, min(len(seen), m.Size()))
	for _, cycle := range m.Cycles {
		for host := cycle.Host; host < cycle.Host+cycle.Hosts; host++ {
			if !seen[host] {
				seen[host], used = true, append(used, host)
			}
		}
	}
	return used
}

// HostRuns yields, in the order of ranks, each host with the number of consecutive ranks that it takes.
func (m *RankMap) HostRuns() iter.Seq2[int, int] {
	return func(yield func(host, count int) bool) {
		for _, c := range m.Cycles {
			for rank, end := c.First, c.First+c.Count; rank < end; rank += c.Each {
				if !yield(c.hostOf(rank), min(c.Each, end-rank)) {
					return
				}
			}
		}
	}
}

// Rank returns one rank. In an irregular map that takes a search; All does without.
func (m *RankMap) Rank(number int) Rank {
	host := m.HostIndex(number)
	return m.Bindings(host)[m.Before(number, host)].of(host, m.Program(number))
}

func (b *Binding) of(host, program int) Rank {
	return Rank{Host: host, Program: program, CPUs: b.CPUs, Memory: b.Memory, Env: b.Env}
}

// All yields the ranks in order.
func (m *RankMap) All() iter.Seq2[int, Rank] {
	return func(yield func(int, Rank) bool) {
		number, placed := 0, make([]int, m.HostCount())
		for host, count := range m.HostRuns() {
			bindings := m.Bindings(host)[placed[host]:]
			for i := range count {
				if !yield(number+i, bindings[i].of(host, m.Program(number+i))) {
					return
				}
			}
			number, placed[host] = number+count, placed[host]+count
		}
	}
}

// Ranks lists the ranks in order.
func (m *RankMap) Ranks() []Rank {
	ranks := make([]Rank, 0, m.Size())
	for _, rank := range m.All() {
		ranks = append(ranks, rank)
	}
	return ranks
}

// RanksByHost is RanksOn for every host.
func (m *RankMap) RanksByHost() []intset.Set {
	ranks, next := make([]intset.Set, m.HostCount()), 0
	for host, count := range m.HostRuns() {
		ranks[host] = slices.Grow(ranks[host], len(m.Bindings(host))-len(ranks[host]))
		for end := next + count; next < end; next++ {
			ranks[host] = append(ranks[host], next)
		}
	}
	return ranks
}

// AnyBinding reports whether the binding of some rank passes a test.
func (m *RankMap) AnyBinding(passes func(Binding) bool) bool {
	return slices.ContainsFunc(m.Shapes, func(shape []Binding) bool { return slices.ContainsFunc(shape, passes) })
}

// Unbound returns a copy in which no rank has CPUs or a memory policy.
func (m *RankMap) Unbound() RankMap {
	free := *m
	free.Shapes = make([][]Binding, len(m.Shapes))
	for i, shape := range m.Shapes {
		for _, binding := range shape {
			free.Shapes[i] = append(free.Shapes[i], Binding{Env: binding.Env})
		}
	}
	return free
}

// rebound returns a copy in which the ranks of one host have other CPUs.
func (m *RankMap) rebound(host int, cpus []intset.Set) RankMap {
	shape := slices.Clone(m.Bindings(host))
	for place := range shape {
		shape[place].CPUs = cpus[place]
	}
	moved := *m
	moved.Shapes = append(slices.Clip(m.Shapes), shape)
	earlier := sort.Search(len(m.ShapeOf), func(i int) bool { return m.ShapeOf[i].First >= host })
	later := sort.Search(len(m.ShapeOf), func(i int) bool { return m.ShapeOf[i].First > host+1 })
	moved.ShapeOf = slices.Concat(m.ShapeOf[:earlier], runs{{host, len(m.Shapes)}, {host + 1, m.ShapeOf.at(host + 1)}}, m.ShapeOf[later:])
	return moved
}
