package pmi_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

func saidOnce(t *testing.T, j *pmitest.Job, want string) {
	t.Helper()
	if len(j.Reports) != 1 || !strings.Contains(j.Reports[0], want) {
		t.Errorf("the reports are %q, want one with %q", j.Reports, want)
	}
}

// fill puts entries of 2 KiB, with their overhead, until one is refused or there are so many.
func fill(rank *pmi.Rank, most int) (count int) {
	prefix, value := strings.Repeat("k", 950), strings.Repeat("v", pmi.MaxValue)
	for count < most && rank.Put(fmt.Sprintf("%s%010d", prefix, rank.ID.Rank*most+count), value) == nil {
		count++
	}
	return count
}

func TestKeysAndValuesFitUpToTheirLimits(t *testing.T) {
	longest := strings.Repeat("x", 1024)
	for want, entry := range map[string][2]string{"the key": {longest + "x", ""}, `the value of "k"`: {"k", longest + "x"}} {
		j := pmitest.New(0)
		rank := j.Rank(0, 0)
		if err := errors.Join(rank.Put(longest, longest), rank.PutAttribute(longest, longest)); err != nil {
			t.Error(err)
		}
		if !errors.Is(rank.Put(entry[0], entry[1]), pmi.ErrTooLong) || !errors.Is(rank.PutAttribute(entry[0], entry[1]), pmi.ErrTooLong) {
			t.Errorf("%s was taken", want)
		}
		saidOnce(t, j, want)
		saidOnce(t, j, "has 1025 bytes, and the limit is 1024")
	}
}

func TestAFullStoreRefusesButReplacedValuesDoNotFillIt(t *testing.T) {
	j := pmitest.New(0)
	for range 80 {
		if count := fill(j.Rank(0, 0), 500); count != 500 {
			t.Fatalf("only %d values could be replaced", count)
		}
	}
	if count, want := fill(j.Rank(0, 0), 1<<20), (64<<20+16<<10)/2048; count != want {
		t.Errorf("the store took %d entries, want %d", count, want)
	}
	saidOnce(t, j, "the store has reached its limit of 64 MiB")
}

func TestAFenceThatWouldOverfillTheStoreFails(t *testing.T) {
	j := pmitest.New(0, 1, 2)
	var outcomes []*outcome
	for number := range 3 {
		rank := j.Rank(0, number)
		fill(rank, 11000)
		outcomes = append(outcomes, enter(rank, pmi.Fence{Members: rank.World.Everyone()}))
	}
	j.Settle()
	for _, got := range outcomes {
		if !strings.Contains(fmt.Sprint(got.err), "limit of 64 MiB for one barrier") {
			t.Errorf("the fence ended as %+v", got)
		}
	}
}

func TestARankMayBeInOnlySoManyFences(t *testing.T) {
	rank := pmitest.New(0, 0).Rank(0, 0)
	for entered := 1; entered <= 1025; entered++ {
		got := enter(rank, pmi.Fence{Tag: fmt.Sprint(entered), Members: rank.World.Everyone()})
		if refused := strings.Contains(fmt.Sprint(got.err), "limit of 1024 barriers"); refused != (entered > 1024) {
			t.Fatalf("fence %d ended as %+v", entered, got)
		}
	}
}

func TestAFullNameServiceRefusesUntilNamesAreWithdrawn(t *testing.T) {
	j, value := pmitest.New(0), strings.Repeat("v", 22<<20)
	var got []pmi.Status
	note := func(status pmi.Status) { got = append(got, status) }
	for _, key := range []string{"a", "b", "c"} {
		j.Rank(0, 0).Publish([]pmi.Name{{Key: key, Value: value}}, note)
	}
	j.Rank(0, 0).Unpublish([]string{"a"}, note)
	j.Rank(0, 0).Publish([]pmi.Name{{Key: "c", Value: value}}, note)
	j.Settle()
	if want := []pmi.Status{pmi.OK, pmi.OK, pmi.Full, pmi.OK, pmi.OK}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("statuses %v, want %v", got, want)
	}
	saidOnce(t, j, "names have reached their limit of 64 MiB")
}
