package pmi_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

// A rewriter is a job whose ranks put a few keys over and over, and read them between fences.
type rewriter struct {
	*pmitest.Job
	// puts has, for each round and key, the rank that puts it. The value is the round's number.
	puts []map[string]int
	// reads lists the keys that each rank gets after each fence.
	reads    [][][]string
	finished int
}

// expected returns what a rank may read after a round's fence. It sees at once what its own host puts next.
func (r *rewriter) expected(rank *pmi.Rank, round int, key string) []string {
	allowed := []string{""}
	for earlier, puts := range r.puts[:min(round+2, len(r.puts))] {
		switch owner, put := puts[key]; {
		case put && earlier <= round:
			allowed[0] = fmt.Sprint(earlier)
		case put && r.Rank(0, owner).Host() == rank.Host():
			allowed = append(allowed, fmt.Sprint(earlier))
		}
	}
	return allowed
}

func (r *rewriter) play(t *rapid.T, rank *pmi.Rank, round int, later func(func())) {
	if round == len(r.puts) {
		r.finished++
		return
	}
	for _, key := range slices.Sorted(maps.Keys(r.puts[round])) {
		if r.puts[round][key] == rank.ID.Rank {
			_ = rank.Put(key, fmt.Sprint(round))
		}
	}
	var read func(keys []string)
	read = func(keys []string) {
		if len(keys) == 0 {
			r.play(t, rank, round+1, later)
			return
		}
		rank.Get("", keys[0], func(value string, found bool) {
			if want := r.expected(rank, round, keys[0]); !slices.Contains(want, value) || found != (value != "") {
				t.Fatalf("after fence %d rank %d has %q for %s, want one of %q", round, rank.ID.Rank, value, keys[0], want)
			}
			later(func() { read(keys[1:]) })
		})
	}
	rank.Enter(pmi.Fence{Members: rank.World.Everyone()}, func(uint64, error) { later(func() { read(r.reads[round][rank.ID.Rank]) }) })
}

func TestValuesLeftInPlaceReadLikeSpreadOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SliceOfN(rapid.IntRange(0, 8), 2, 14).Draw(t, "layout")
		r := &rewriter{Job: pmitest.NewOnDemand(rapid.SampledFrom([]int{0, 1, 1, 2, 3}).Draw(t, "from"), layout...)}
		key := rapid.Map(rapid.IntRange(0, 20), func(i int) string { return fmt.Sprint("key", i) })
		for range rapid.IntRange(1, 4).Draw(t, "rounds") {
			r.puts = append(r.puts, rapid.MapOfN(key, rapid.IntRange(0, len(layout)-1), 5, 18).Draw(t, "puts"))
			r.reads = append(r.reads, rapid.SliceOfN(rapid.SliceOfN(key, 0, 20), len(layout), len(layout)).Draw(t, "reads"))
		}
		var ready []func()
		later := func(act func()) { ready = append(ready, act) }
		for rank := range layout {
			later(func() { r.play(t, r.Rank(0, rank), 0, later) })
		}
		for moved := true; moved; {
			move := rapid.IntRange(0, 35).Draw(t, "move")
			if moved = (move < 18 || len(ready) == 0) && r.Step(move); !moved && len(ready) > 0 {
				at := move % len(ready)
				act := ready[at]
				ready, moved = slices.Delete(ready, at, at+1), true
				act()
			}
		}
		if r.finished != len(layout) {
			t.Fatalf("%d of %d ranks came to their end", r.finished, len(layout))
		}
	})
}

// heldJob returns a job whose ranks have each put a key and committed a card, which a fence has left in place.
func heldJob(hosts, perHost int, prepare func(*pmi.Rank)) *pmitest.Job {
	var layout []int
	for rank := range hosts * perHost {
		layout = append(layout, rank/perHost)
	}
	j := pmitest.NewOnDemand(1, layout...)
	for number := range layout {
		rank := j.Rank(0, number)
		prepare(rank)
		_ = rank.Put(fmt.Sprint(number), fmt.Sprint("value ", number))
		rank.Commit(nil, fmt.Append(nil, "value ", number))
		enter(rank, pmi.Fence{Members: rank.World.Everyone(), Collect: true})
	}
	j.Settle()
	j.Ups = nil
	return j
}

func asItIs(*pmi.Rank) {}

func countUps(j *pmitest.Job) (wants, parcels int) {
	for _, up := range j.Ups {
		if up.Want != nil || up.Fetch != nil {
			wants++
		} else if up.Parcel != nil {
			parcels++
		}
	}
	return wants, parcels
}

// A getter finds the value of a heldJob's rank.
type getter func(reader *pmi.Rank, owner int, done func(string, bool))

func getKey(reader *pmi.Rank, owner int, done func(string, bool)) {
	reader.Get("", fmt.Sprint(owner), done)
}

func getCard(reader *pmi.Rank, owner int, done func(string, bool)) {
	id := job.RankID{Rank: owner}
	reader.Host().Card(pmi.CardRequest{Rank: id}, func(data []byte, found bool) {
		if reader.Host().Rank(id) != nil { // it offers its own host nothing
			data = fmt.Append(data, "value ", owner)
		}
		done(string(data), found)
	})
}

// readInTurn checks so many values, from the owner's on, and counts each off.
func (get getter) readInTurn(t *testing.T, reader *pmi.Rank, owner, count int, unread *int) {
	if owner %= reader.World.Size(); count == 0 {
		return
	}
	get(reader, owner, func(value string, found bool) {
		if *unread--; !found || value != fmt.Sprint("value ", owner) {
			t.Errorf("rank %d has %q from rank %d", reader.ID.Rank, value, owner)
		}
		get.readInTurn(t, reader, owner+1, count-1, unread)
	})
}

func countKnown(host *pmi.Host) (known int) {
	for rank := range host.World(0).Size() {
		if _, found := host.World(0).Value(fmt.Sprint(rank)); found {
			known++
		}
	}
	return known
}

func TestWhatIsFetchedFollowsWhatIsRead(t *testing.T) {
	const hosts, perHost, size = 40, 4, 160
	for name, c := range map[string]struct {
		// Each rank reads so many values, from the first on.
		first, count   func(rank int) int
		wants, parcels int
		// known is how many values the second host ends up with.
		known int
	}{
		"the next host's": {func(rank int) int { return rank + perHost }, func(int) int { return 1 }, hosts, hosts, 2 * perHost},
		"rank 0's":        {func(int) int { return 0 }, func(int) int { return 1 }, hosts, 6, 2 * perHost},
		"all, by rank 0":  {func(int) int { return 0 }, func(rank int) int { return size * (1 - min(rank, 1)) }, hosts, hosts, perHost},
		"all, by all":     {func(rank int) int { return rank }, func(int) int { return size }, 6 * hosts, 6 * hosts, size},
	} {
		for way, get := range map[string]getter{"keys": getKey, "cards": getCard} {
			t.Run(name+", "+way, func(t *testing.T) {
				j, unread := heldJob(hosts, perHost, asItIs), 0
				for rank := range size {
					unread += c.count(rank)
					get.readInTurn(t, j.Rank(0, rank), c.first(rank), c.count(rank), &unread)
				}
				j.Settle()
				known := countKnown(j.Hosts[1])
				if wants, parcels := countUps(j); unread != 0 || wants > c.wants || parcels > c.parcels || known != c.known {
					t.Errorf("%d unread after %d questions and %d parcels, and a host has %d values", unread, wants, parcels, known)
				}
			})
		}
	}
}

func TestOneRankThatGathersAgainBurdensNoOtherHost(t *testing.T) {
	const hosts = 12
	j := heldJob(hosts, 1, asItIs)
	for range 3 {
		unread := hosts
		getter(getKey).readInTurn(t, j.Rank(0, 0), 0, hosts, &unread)
		if j.Settle(); unread != 0 || countKnown(j.Hosts[1]) != 1 {
			t.Fatalf("%d values are unread, and a host that reads none has %d", unread, countKnown(j.Hosts[1]))
		}
		for number := range hosts {
			rank := j.Rank(0, number)
			_ = rank.Put(fmt.Sprint(number), fmt.Sprint("value ", number))
			enter(rank, pmi.Fence{Members: rank.World.Everyone()})
		}
		j.Settle()
	}
}

func TestAMissingKeyFailsAfterOneQuestion(t *testing.T) {
	j, failed := heldJob(2, 3, asItIs), 0
	for range 2 {
		for rank := range 3 {
			j.Rank(0, rank).Get("", "missing", func(_ string, found bool) {
				if !found {
					failed++
				}
			})
		}
		j.Settle()
	}
	if wants, _ := countUps(j); failed != 6 || wants != 1 {
		t.Errorf("%d of 6 gets failed, after %d questions", failed, wants)
	}
}

func TestACardLeftInPlaceReplacesTheCopies(t *testing.T) {
	j := heldJob(2, 1, asItIs)
	for _, want := range []string{"value 1", "second", "third"} {
		got := ""
		j.Hosts[0].Card(pmi.CardRequest{Rank: job.RankID{Rank: 1}}, func(data []byte, _ bool) { got = string(data) })
		if j.Settle(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		j.Rank(0, 1).Commit(nil, []byte(map[string]string{"value 1": "second", "second": "third"}[want]))
		for rank := range 2 {
			enter(j.Rank(0, rank), pmi.Fence{Members: some(t, j, pmi.EveryRank), Collect: want == "second"})
		}
		j.Settle()
	}
}

func TestAnotherWorldReadsKeysLeftInPlace(t *testing.T) {
	j := pmitest.NewOnDemand(1, 0, 2)
	j.Add(pmitest.World(1, 1))
	_ = j.Rank(0, 1).Put("key", "value")
	for rank := range 2 {
		enter(j.Rank(0, rank), pmi.Fence{Members: some(t, j, pmi.EveryRank)})
	}
	j.Settle()
	got := ""
	j.Rank(1, 0).Get("w0", "key", func(value string, _ bool) { got = value })
	if j.Settle(); got != "value" {
		t.Errorf("got %q", got)
	}
}

func TestRingsWorkWithValuesLeftInPlace(t *testing.T) {
	const size, rings = 6, 3
	j, passed := pmitest.NewOnDemand(1, 0, 0, 1, 1, 2, 2), 0

	join := func(rank, ring int) {
		j.Rank(0, rank).Ring(fmt.Sprint(rank, ring), fmt.Sprint(rank, ring), func(left, right string, err error) {
			if passed++; err != nil || left != fmt.Sprint((rank+size-1)%size, ring) || right != fmt.Sprint((rank+1)%size, ring) {
				t.Errorf("in ring %d, rank %d has %q and %q; error %v", ring, rank, left, right, err)
			}
		})
	}
	for ring := range rings {
		for rank := range size {
			join(rank, ring)
		}
		j.Settle()
	}
	if passed != size*rings {
		t.Errorf("%d calls returned", passed)
	}
}

func TestAJobThatRunsOnKeepsNoValueOnOneHost(t *testing.T) {
	j := heldJob(2, 1, func(rank *pmi.Rank) { rank.World.RunsOn = true })
	if _, found := j.Hosts[0].World(0).Value("1"); !found {
		t.Error("the value would be lost with its host")
	}
}

// A thread may get a key while its rank is in the fence that moves the key to another host.
func TestAGetThatSpansAFenceLeavesNoOldValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const hosts = 8
		j, answers := heldJob(hosts, 1, asItIs), 0
		steps := func() {
			for _, queue := range rapid.SliceOfN(rapid.IntRange(0, 2*hosts), 0, 120).Draw(t, "moves") {
				j.Step(queue)
			}
		}
		var read func(rank, key int, check func(key int, value string))
		read = func(rank, key int, check func(int, string)) {
			j.Rank(0, rank).Get("", fmt.Sprint(key), func(value string, _ bool) {
				if check(key, value); key > 0 {
					read(rank, key-1, check)
				}
			})
		}
		readers := rapid.IntRange(1, 3).Draw(t, "readers")
		for rank := range readers {
			read(rank, hosts-1, func(key int, value string) {
				if answers++; value != "new" && value != fmt.Sprint("value ", key) {
					t.Fatalf("during the fence rank %d has %q for %d", rank, value, key)
				}
			})
		}
		steps()
		for rank := range hosts {
			_ = j.Rank(0, rank).Put(fmt.Sprint((rank+1)%hosts), "new")
			enter(j.Rank(0, rank), pmi.Fence{Members: j.Rank(0, rank).World.Everyone()})
		}
		steps()
		j.Settle()
		for rank := range hosts {
			read(rank, hosts-1, func(key int, value string) {
				if answers++; value != "new" {
					t.Fatalf("after the fence rank %d has %q for %d", rank, value, key)
				}
			})
		}
		if j.Settle(); answers != (readers+hosts)*hosts {
			t.Fatalf("only %d gets were answered", answers)
		}
	})
}
