package job

import (
	"iter"
	"slices"
	"sort"
)

// A Seating says all that a world's Ranks and Hosts say, in a size that follows how irregular they are
// and not how many. Nobody changes one once it is made.
type Seating struct {
	// Deals puts the ranks on hosts, in the order of ranks.
	Deals []Deal
	// Programs gives each rank's program.
	Programs runs
	// Shapes holds the distinct ways in which a host's ranks are bound, and ShapeOf gives each host's.
	Shapes  [][]Binding
	ShapeOf runs
	Names   []hostRun
}

// A Deal hands Count ranks, from First on, to Hosts hosts, from Host on: Each to one, then Each to the
// next, and round again.
type Deal struct{ First, Count, Host, Hosts, Each int }

func (d Deal) hostOf(rank int) int { return d.Host + (rank-d.First)/d.Each%d.Hosts }

// before counts the ranks of the deal that lie below a rank and on a host.
func (d Deal) before(rank, host int) int {
	if host < d.Host || host >= d.Host+d.Hosts || rank <= d.First {
		return 0
	}
	dealt, round := min(rank-d.First, d.Count), d.Hosts*d.Each
	return dealt/round*d.Each + min(d.Each, max(0, dealt%round-(host-d.Host)*d.Each))
}

// A Binding is what a Rank holds besides its host and program.
type Binding struct {
	CPUs   IntSet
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
func (s *Seating) Size() int {
	if len(s.Deals) == 0 {
		return 0
	}
	last := s.Deals[len(s.Deals)-1]
	return last.First + last.Count
}

// HostIndex returns the index of a rank's host.
func (s *Seating) HostIndex(rank int) int {
	return s.Deals[sort.Search(len(s.Deals), func(i int) bool { return s.Deals[i].First > rank })-1].hostOf(rank)
}

// Program returns the index of a rank's program.
func (s *Seating) Program(rank int) int { return s.Programs.at(rank) }

// ProgramRanks returns for each of so many programs how many ranks it has, and the first of them.
func (s *Seating) ProgramRanks(programs int) (counts, firsts []int) {
	counts, firsts = make([]int, programs), make([]int, programs)
	end := s.Size()
	for _, run := range slices.Backward(s.Programs) {
		counts[run.Value] += end - run.First
		firsts[run.Value], end = run.First, run.First
	}
	return counts, firsts
}

// Before counts the ranks of a host that lie below a rank.
func (s *Seating) Before(rank, host int) int {
	count := 0
	for _, deal := range s.Deals {
		count += deal.before(rank, host)
	}
	return count
}

// Bindings lists how the ranks of a host are bound, in their order.
func (s *Seating) Bindings(host int) []Binding { return s.Shapes[s.ShapeOf.at(host)] }

// RanksOn lists the ranks of a host, in order.
func (s *Seating) RanksOn(host int) IntSet {
	var ranks IntSet
	for _, d := range s.Deals {
		if host < d.Host || host >= d.Host+d.Hosts {
			continue
		}
		for turn, end := d.First+(host-d.Host)*d.Each, d.First+d.Count; turn < end; turn += d.Hosts * d.Each {
			for rank := turn; rank < min(turn+d.Each, end); rank++ {
				ranks = append(ranks, rank)
			}
		}
	}
	return ranks
}

// UsedHosts lists the hosts that have ranks, in the order of their first ranks.
func (s *Seating) UsedHosts() []int {
	seen := make([]bool, s.hostCount())
	used := make([]int, 0, min(len(seen), s.Size()))
	for _, deal := range s.Deals {
		for host := deal.Host; host < deal.Host+deal.Hosts; host++ {
			if !seen[host] {
				seen[host], used = true, append(used, host)
			}
		}
	}
	return used
}

// Turns yields, in the order of ranks, each host with the number of consecutive ranks that it takes.
func (s *Seating) Turns() iter.Seq2[int, int] {
	return func(yield func(host, count int) bool) {
		for _, d := range s.Deals {
			for rank, end := d.First, d.First+d.Count; rank < end; rank += d.Each {
				if !yield(d.hostOf(rank), min(d.Each, end-rank)) {
					return
				}
			}
		}
	}
}

// rebound returns a copy in which the ranks of one host have other CPUs.
func (s *Seating) rebound(host int, cpus []IntSet) *Seating {
	shape := slices.Clone(s.Bindings(host))
	for place := range shape {
		shape[place].CPUs = cpus[place]
	}
	moved := *s
	moved.Shapes = append(slices.Clip(s.Shapes), shape)
	earlier := sort.Search(len(s.ShapeOf), func(i int) bool { return s.ShapeOf[i].First >= host })
	later := sort.Search(len(s.ShapeOf), func(i int) bool { return s.ShapeOf[i].First > host+1 })
	moved.ShapeOf = slices.Concat(s.ShapeOf[:earlier], runs{{host, len(s.Shapes)}, {host + 1, s.ShapeOf.at(host + 1)}}, s.ShapeOf[later:])
	return &moved
}
