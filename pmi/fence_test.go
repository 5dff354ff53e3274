package pmi_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

// An outcome is how a fence ended for one rank.
type outcome struct {
	done    bool
	context uint64
	err     error
}

func enter(rank *pmi.Rank, fence pmi.Fence) *outcome {
	result := &outcome{}
	rank.Enter(fence, func(context uint64, err error) { *result = outcome{true, context, err} })
	return result
}

func some(t *testing.T, j *pmitest.Job, ranks ...int) pmi.Members {
	t.Helper()
	var ids []job.RankID
	for _, rank := range ranks {
		ids = append(ids, job.RankID{Rank: rank})
	}
	members, valid := j.Hosts[0].Members(ids)
	if !valid {
		t.Fatalf("ranks %v do not exist", ranks)
	}
	return members
}

// An exchange has each rank put a key and enter a fence, several times over.
type exchange struct {
	*pmitest.Job
	entered, passed []int
}

const rounds = 3

// advance starts a rank's next round, if it is free to.
func (e *exchange) advance(t *rapid.T, number int) {
	rank, round := e.Rank(0, number), e.entered[number]
	if round > e.passed[number] || round == rounds {
		return
	}
	_ = rank.Put(fmt.Sprint(number, "-", round), fmt.Sprint(round))
	e.entered[number]++
	rank.Enter(pmi.Fence{Members: rank.World.Everyone()}, func(_ uint64, err error) {
		for other := range e.passed {
			if value, _ := rank.World.Value(fmt.Sprint(other, "-", round)); err != nil || value != fmt.Sprint(round) {
				t.Fatalf("after fence %d rank %d has %q from rank %d; error %v", round, number, value, other, err)
			}
		}
		e.passed[number]++
	})
}

func TestFencesSpreadKeysInAnyOrderOfEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 6).Draw(t, "layout")
		e := exchange{pmitest.New(layout...), make([]int, len(layout)), make([]int, len(layout))}
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 15), 0, 60).Draw(t, "moves") {
			if move < 8 {
				e.Step(move)
			} else {
				e.advance(t, move%len(layout))
			}
		}
		for range rounds + 1 {
			for number := range layout {
				e.advance(t, number)
			}
			e.Settle()
		}
		if slices.Min(e.passed) != rounds {
			t.Fatalf("ranks passed %v fences, want %d each", e.passed, rounds)
		}
		carried := 0
		for _, up := range e.Ups {
			carried += len(up.Arrival.News.Keys)
		}
		if len(intset.New(layout...)) > 1 && carried != rounds*len(layout) {
			t.Fatalf("the hosts sent %d keys, want each of %d once", carried, rounds*len(layout))
		}
	})
}

func TestAFenceOfSomeRanksLeavesItsKeysNewForTheRest(t *testing.T) {
	j := pmitest.New(0, 1, 2)
	_ = j.Rank(0, 0).Put("key", "value")
	seenBy := func(ranks ...int) []bool {
		for _, rank := range ranks {
			enter(j.Rank(0, rank), pmi.Fence{Members: some(t, j, ranks...)})
		}
		j.Settle()
		seen := make([]bool, 3)
		for rank := range seen {
			_, seen[rank] = j.Rank(0, rank).World.Value("key")
		}
		return seen
	}
	if diff := cmp.Diff([][]bool{{true, true, false}, {true, true, true}}, [][]bool{seenBy(1, 0), seenBy(0, 1, 2)}); diff != "" {
		t.Error(diff)
	}
}

func TestFencesMeetByTheirSetsAndGetFreshContexts(t *testing.T) {
	j := pmitest.New(0, 1)
	listed := pmi.Fence{Members: some(t, j, 1, 0, 1), WantContext: true}
	whole := pmi.Fence{Members: some(t, j, pmi.EveryRank), WantContext: true}
	first, second := enter(j.Rank(0, 0), listed), enter(j.Rank(0, 0), listed)
	peer := enter(j.Rank(0, 1), whole)
	j.Settle()
	if !first.done || *first != *peer || second.done {
		t.Fatalf("after one round: first %v, its peer %v, second %v", first, peer, second)
	}
	enter(j.Rank(0, 1), whole)
	j.Settle()
	if !second.done || second.context == first.context {
		t.Errorf("the second round gave %v after %v", second, first)
	}
	if got := enter(j.Rank(0, 0), pmi.Fence{Members: some(t, j, 1)}); !errors.Is(got.err, pmi.ErrOutsider) {
		t.Errorf("an outsider got %v", got)
	}
}

func TestAFenceFailsWhenAMemberHasLeft(t *testing.T) {
	for _, layout := range [][]int{{0, 0}, {0, 1}} {
		for _, leavesFirst := range []bool{true, false} {
			j := pmitest.New(layout...)
			leave := func() {
				j.Rank(0, 1).Finalize()
				j.Rank(0, 1).Exit()
				j.Settle()
			}
			if leavesFirst {
				leave()
			}
			got := enter(j.Rank(0, 0), pmi.Fence{Members: some(t, j, 0, 1)})
			if j.Settle(); !leavesFirst {
				leave()
			}
			if got.err == nil || !strings.Contains(got.err.Error(), "rank 1 of the job") {
				t.Errorf("layout %v, leaves first %v: got %v", layout, leavesFirst, got)
			}
		}
	}
}

func TestASecondProgramMustWaitForTheFirstToFinalize(t *testing.T) {
	j := pmitest.New(0, 0)
	rank := j.Rank(0, 0)
	if err := errors.Join(rank.Init(), rank.PutAttribute("leader", "first")); err != nil {
		t.Fatal(err)
	}
	enter(rank, pmi.Fence{Members: rank.World.Everyone()})
	if got, want := rank.Progress(), (job.Progress{Stage: job.StageInit, Fences: 1, Waiting: true}); got != want {
		t.Errorf("in the fence: %+v, want %+v", got, want)
	}
	enter(j.Rank(0, 1), pmi.Fence{Members: rank.World.Everyone()})
	if err := rank.Init(); !errors.Is(err, pmi.ErrBusy) {
		t.Errorf("Init beside a running program: %v", err)
	}
	rank.Finalize()
	if err := rank.Init(); err != nil {
		t.Errorf("Init after Finalize: %v", err)
	}
	rank.GetAttribute("leader", false, func(value string, found bool) {
		if found {
			t.Errorf("the second program read the first one's %q", value)
		}
	})
}

func TestCardsAreCollectedOrFetchedAndNeverStale(t *testing.T) {
	j := pmitest.New(0, 1, 1)
	owner := j.Rank(0, 1)
	read := func(host int, rank int, wait bool) *string {
		got := "waiting"
		j.Hosts[host].Card(pmi.CardRequest{Rank: job.RankID{Rank: rank}, Wait: wait}, func(data []byte, found bool) {
			got = fmt.Sprintf("%s %v", data, found)
		})
		return &got
	}
	expect := func(what string, got *string, want string) {
		t.Helper()
		if *got != want {
			t.Errorf("%s: %q, want %q", what, *got, want)
		}
	}
	commitAndFence := func(far string, collect bool) {
		owner.Commit(nil, []byte(far))
		for rank := range 3 {
			enter(j.Rank(0, rank), pmi.Fence{Members: owner.World.Everyone(), Collect: collect})
		}
		j.Settle()
	}
	hasty, far, near, forsaken := read(0, 1, false), read(0, 1, true), read(1, 1, true), read(0, 2, true)
	j.Settle()
	expect("without waiting", hasty, " false")
	expect("before the commit", far, "waiting")
	owner.Commit([]byte("near"), []byte("far"))
	j.Settle()
	expect("from afar", far, "far true")
	expect("from its host", near, "near true")

	commitAndFence("collected", true)
	expect("with no message", read(0, 1, true), "collected true")
	commitAndFence("withheld", false)
	far = read(0, 1, true)
	j.Rank(0, 2).Exit()
	j.Settle()
	expect("after a fence that did not collect", far, "withheld true")
	expect("from a rank that exited", forsaken, " false")
}

// BenchmarkWireUp is one exchange of addresses among 16384 ranks on 128 hosts, all in this process.
func BenchmarkWireUp(b *testing.B) {
	layout := make([]int, 128*128)
	for rank := range layout {
		layout[rank] = rank / 128
	}
	for b.Loop() {
		j := pmitest.New(layout...)
		for _, host := range j.Hosts {
			for _, rank := range host.Ranks() {
				_ = rank.Put(fmt.Sprint("address-", rank.ID.Rank), strings.Repeat("0", 64))
				enter(rank, pmi.Fence{Members: rank.World.Everyone()})
			}
		}
		j.Settle()
	}
}

func TestFencesGoOnWithoutFailedRanksWhereTheWorldRunsOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SliceOfN(rapid.IntRange(0, 2), 2, 6).Draw(t, "layout")
		j := pmitest.New(layout...)
		world := pmitest.World(1, layout...)
		world.RunsOn = rapid.Bool().Draw(t, "runs on")
		j.Add(world)
		j.Settle()
		fence := pmi.Fence{Members: pmi.Members{{World: 1}}}
		for number := range layout {
			_ = j.Rank(1, number).Init()
			enter(j.Rank(1, number), fence)
		}
		j.Settle()
		// Rank 0 survives and rank 1 fails before its next fence. Others may also fail inside it.
		var survivors []*outcome
		for _, number := range rapid.Permutation([]int{0, 1, 2, 3, 4, 5}[:len(layout)]).Draw(t, "order") {
			rank, fate := j.Rank(1, number), number
			if number > 1 {
				fate = rapid.IntRange(0, 2).Draw(t, "fate")
			}
			switch fate {
			case 0:
				survivors = append(survivors, enter(rank, fence), enter(rank, fence))
			case 1:
				rank.Exit()
			default:
				enter(rank, fence)
				rank.Exit()
			}
			j.Step(rapid.IntRange(0, 5).Draw(t, "queue"))
		}
		j.Settle()
		for _, got := range survivors {
			if got.done != world.RunsOn || got.err != nil {
				t.Fatalf("a survivor's fence ended as %+v", got)
			}
		}
	})
}
