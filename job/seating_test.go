package job

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"mpishim/launcher/wire"
)

// sent returns a world as an agent gets it, and its size on the link.
func sent(t rapid.TB, world *World) (*World, int) {
	data, arrived := wire.Append(nil, *world.Folded()), new(World)
	if _, err := wire.Read(data, arrived); err != nil {
		t.Fatal(err)
	}
	return arrived, len(data)
}

func drawWorld(t *rapid.T) *World {
	world := &World{}
	for range rapid.IntRange(1, 3).Draw(t, "racks") {
		form := rapid.SampledFrom([]string{"n%d", "n%02d", "x%dc0n1", "10.0.0.%d", "%d", "n9999999999999999999%d"}).Draw(t, "form")
		first, user := rapid.SampledFrom([]int{0, 8, 98}).Draw(t, "first"), rapid.SampledFrom([]string{"", "ann"}).Draw(t, "user")
		for i := range rapid.IntRange(1, 4).Draw(t, "hosts") {
			world.Hosts = append(world.Hosts, Host{Name: fmt.Sprintf(form, first+i), User: user, Local: len(world.Hosts) == 2})
		}
	}
	kinds := []Rank{{}, {Program: 1}, {CPUs: IntSet{1}}, {Env: Env{"A=1"}}, {Memory: MemoryPolicy{MemoryBind, IntSet{1}}}}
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

func TestAFoldedWorldSaysAllThatTheWholeOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := drawWorld(t)
		folded, _ := sent(t, whole)
		host := rapid.IntRange(0, len(whole.Hosts)-1).Draw(t, "moved")
		cpus := slices.Repeat([]IntSet{{7}}, len(whole.RanksOn(host)))
		compare(t, whole, folded)
		compare(t, whole.Rebound(host, cpus), folded.Rebound(host, cpus))
		compare(t, whole, folded)
	})
}

func compare(t *rapid.T, whole, folded *World) {
	type told struct {
		Ranks       []Rank
		Hosts       []Host
		On          []IntSet
		Used, Turns []int
	}
	tell := func(world *World) (all told) {
		for rank := range world.Size() {
			all.Ranks, all.Hosts = append(all.Ranks, world.Rank(rank)), append(all.Hosts, world.HostOf(rank))
		}
		for host := range whole.Hosts {
			all.On = append(all.On, world.RanksOn(host))
		}
		return all
	}
	want, got := tell(whole), tell(folded)
	for _, rank := range whole.Ranks {
		if want.Turns = append(want.Turns, rank.Host); !slices.Contains(want.Used, rank.Host) {
			want.Used = append(want.Used, rank.Host)
		}
	}
	got.Used = folded.Seating.UsedHosts()
	for host, count := range folded.Seating.Turns() {
		got.Turns = append(got.Turns, slices.Repeat([]int{host}, count)...)
	}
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
			world := &World{}
			for host := range hosts {
				world.Hosts = append(world.Hosts, Host{Name: fmt.Sprintf("node%d.cluster", host), Local: host == 0})
			}
			for rank := range hosts * perHost {
				host, local := place(rank, hosts)
				world.Ranks = append(world.Ranks, Rank{Host: host, CPUs: IntSet{local}})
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
