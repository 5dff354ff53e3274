package claim

import (
	"os"
	"slices"
	"testing"

	"mpishim/internal/intset"
)

func TestASecondJobIsToldWhatTheFirstHolds(t *testing.T) {
	base := 10000 + 4*os.Getpid() // CPUs that no real job, and no other run of this test, has
	usable, planned, other := intset.Set{base, base + 1, base + 2}, []intset.Set{{base}}, []intset.Set{{base + 1}}
	var told intset.Set
	settle := func(s *Set) intset.Set {
		told = nil
		t.Cleanup(s.Release)
		return s.Settle(usable, planned, func(taken intset.Set) []intset.Set { told = taken; return other })[0]
	}
	var first, second, third Set
	if got := settle(&first); !slices.Equal(got, planned[0]) || told != nil {
		t.Errorf("the first job got %v and was told %v", got, told)
	}
	if got := settle(&second); !slices.Equal(got, other[0]) || !slices.Equal(told, planned[0]) {
		t.Errorf("the second job got %v and was told %v", got, told)
	}
	first.Release()
	if got := settle(&third); !slices.Equal(got, planned[0]) {
		t.Errorf("after the first job ended, the third got %v", got)
	}
}
