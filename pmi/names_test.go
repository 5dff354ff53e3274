package pmi_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

func TestWaitingLookupsTakeNamesThatAreReadOnceInTurn(t *testing.T) {
	j := pmitest.New(0, 1)
	var got []string
	lookup := func() func() {
		defer j.Settle()
		return j.Rank(0, 0).Lookup(pmi.Lookup{Keys: []string{"port"}, Wait: true}, func(names []pmi.Name, status pmi.Status) {
			if status == pmi.TimedOut {
				got = append(got, "timed out")
				return
			}
			got = append(got, fmt.Sprint(names[0].Value, " of ", names[0].Owner.Rank))
		})
	}
	publish := func(value string) {
		j.Rank(0, 1).Publish([]pmi.Name{{Key: "port", Value: value, Once: true}}, func(pmi.Status) {})
		j.Settle()
	}
	lookup()
	publish("first")
	publish("second")
	publish("third")
	lookup()
	j.Rank(0, 1).Unpublish(nil, func(pmi.Status) {})
	j.Settle()
	lookup()()
	j.Settle()
	if diff := cmp.Diff([]string{"first of 1", "second of 1", "timed out"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMessageWithATopicIsPrintedOnceForAllHosts(t *testing.T) {
	j := pmitest.New(0, 1)
	answered := 0
	for rank := range 2 {
		j.Rank(0, rank).Print("topic", "help", func() { answered++ })
		j.Rank(0, rank).Print("", "plain", func() { answered++ })
		j.Settle()
	}
	if diff := cmp.Diff([]string{"print by 0: plain", "print by 0: help", "print by 1: plain"}, j.Reports); diff != "" || answered != 4 {
		t.Errorf("%d answers; %s", answered, diff)
	}
}

func TestEventsReachTheirAudienceOnce(t *testing.T) {
	j := pmitest.New(0, 1, 1, 1)
	heard := make([]int, 4)
	var listeners []*pmi.Listener
	for rank := range heard {
		listeners = append(listeners, j.Rank(0, rank).Listen(func(*pmi.Event) { heard[rank]++ }))
	}
	listeners[1].Want([]int32{7})
	j.Rank(0, 0).Notify(7, some(t, j, 0, 1, 2), nil)
	j.Settle()
	for _, listener := range listeners {
		listener.Want(nil)
	}
	if diff := cmp.Diff([]int{0, 1, 1, 0}, heard); diff != "" {
		t.Error(diff)
	}
}

func TestWorldNamesDifferAndSuitOpenMPI(t *testing.T) {
	for _, seed := range []uint64{0, 0x3ffe << 48, math.MaxUint64} {
		seen := map[string]bool{}
		for id := range 70000 {
			name := pmi.WorldName(seed, id)
			_, suffix, _ := strings.Cut(name, "@")
			if number, err := strconv.Atoi(suffix); err != nil || number < 1 || number > math.MaxInt16 || seen[name] {
				t.Fatalf("world %d of seed %x is named %s", id, seed, name)
			}
			seen[name] = true
		}
	}
}
