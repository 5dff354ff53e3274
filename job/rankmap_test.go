package job

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/launcher/wire"
)

// lists are what a RankMap is made of.
type lists struct {
	Ranks []Rank
	Hosts []Host
}

// sent returns a world as an agent gets it, and its size on the link.
func sent(t rapid.TB, given *lists) (*World, int) {
	data, arrived := wire.Append(nil, World{RankMap: NewRankMap(given.Ranks, given.Hosts)}), new(World)
	if _, err := wire.Read(data, arrived); err != nil {
		t.Fatal(err)
	}
	return arrived, len(data)
}

func drawWorld(t *rapid.T) *lists {
	world := &lists{}
	for range rapid.IntRange(1, 3).Draw(t, "racks") {
		form := rapid.SampledFrom([]string{"n%d", "n%02d", "x%dc0n1", "10.0.0.%d", "%d", "n9999999999999999999%d"}).Draw(t, "form")
		first, user := rapid.SampledFrom([]int{0, 8, 98}).Draw(t, "first"), rapid.SampledFrom([]string{"", "ann"}).Draw(t, "user")
		for i := range rapid.IntRange(1, 4).Draw(t, "hosts") {
			world.Hosts = append(world.Hosts, Host{Name: fmt.Sprintf(form, first+i), User: user, Local: len(world.Hosts) == 2})
		}
	}
	kinds := []Rank{{}, {Program: 1}, {CPUs: intset.Set{1}}, {Env: Env{"A=1"}}, {Memory: MemoryPolicy{MemoryBind, intset.Set{1}}}}
	for range rapid.IntRange(1, 6).Draw(t, "pieces") {
		first, kind := rapid.IntRange(0, len(world.Hosts)-1).Draw(t, "host"), rapid.SampledFrom(kinds).Draw(t, "kind")
		hosts, each := rapid.IntRange(1, len(world.Hosts)-first).Draw(t, "width"), rapid.IntRange(1, 3).Draw(t, "each")
		for i := range rapid.IntRange(1, 20).Draw(t, "ranks") {
			kind.Host = first + i/each%hosts
			world.Ranks = append(world.Ranks, kind)
		}
	}
	return world
}

func TestARankMapSaysAllThatItsListsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := drawWorld(t)
		world, _ := sent(t, given)
		compare(t, given, world)
		host, moved := rapid.IntRange(0, len(given.Hosts)-1).Draw(t, "moved"), &lists{slices.Clone(given.Ranks), given.Hosts}
		for _, rank := range world.RanksOn(host) {
			moved.Ranks[rank].CPUs = intset.Set{7}
		}
		compare(t, moved, world.Rebound(host, slices.Repeat([]intset.Set{{7}}, len(world.RanksOn(host)))))
		compare(t, given, world)
	})
}

func compare(t *rapid.T, given *lists, world *World) {
	type told struct {
		Ranks, OneByOne, InBlocks []Rank
		Hosts                     []Host
		On, ByHost                []intset.Set
		Used                      []int
		Shares                    []Share
	}
	want := told{Ranks: given.Ranks, OneByOne: given.Ranks, InBlocks: given.Ranks, Hosts: given.Hosts, On: make([]intset.Set, len(given.Hosts))}
	got := told{Ranks: world.Ranks(), InBlocks: slices.Concat(world.Blocks()...), Hosts: world.Hosts(), ByHost: world.RanksByHost(), Used: world.UsedHosts(), Shares: world.Shares()}
	for number, rank := range given.Ranks {
		if want.On[rank.Host] = append(want.On[rank.Host], number); !slices.Contains(want.Used, rank.Host) {
			want.Used = append(want.Used, rank.Host)
		}
		if number == 0 || rank.Host != given.Ranks[number-1].Host {
			want.Shares = append(want.Shares, Share{Host: given.Hosts[rank.Host].Name})
		}
		want.Shares[len(want.Shares)-1].Slots++
		got.OneByOne = append(got.OneByOne, world.Rank(number))
	}
	for host := range given.Hosts {
		got.On = append(got.On, world.RanksOn(host))
	}
	want.ByHost = want.On
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestARegularWorldFoldsToTheSameSizeHoweverLarge(t *testing.T) {
	const perHost = 16
	for name, place := range map[string]func(rank, hosts int) (host, local int){
		"blocks":           func(rank, _ int) (int, int) { return rank / perHost, rank % perHost },
		"round robin":      func(rank, hosts int) (int, int) { return rank % hosts, rank / hosts },
		"four at a time":   func(rank, hosts int) (int, int) { return rank / 4 % hosts, rank/(4*hosts)*4 + rank%4 },
		"a short last one": func(rank, _ int) (int, int) { return rank / (perHost + 1), rank % (perHost + 1) },
	} {
		size := func(hosts int) int {
			world := &lists{}
			for host := range hosts {
				world.Hosts = append(world.Hosts, Host{Name: fmt.Sprintf("node%d.cluster", host), Local: host == 0})
			}
			for rank := range hosts * perHost {
				host, local := place(rank, hosts)
				world.Ranks = append(world.Ranks, Rank{Host: host, CPUs: intset.Set{local}})
			}
			_, size := sent(t, world)
			return size
		}
		// Larger numbers take a byte or two more, and a last host may have a shape of its own.
		if small, large := size(10), size(10000); large > small+80 {
			t.Errorf("%s: %d bytes for 10 hosts, and %d for 10,000", name, small, large)
		}
	}
}
