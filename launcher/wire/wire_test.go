package wire

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

type (
	part struct {
		Text string
		Flag bool
	}
	// sample has every kind that can travel.
	sample struct {
		Small   int8
		Time    time.Duration
		Count   uint16
		Large   uint64
		Data    []byte
		Digest  [3]byte
		Parts   []part
		Lists   [][]int
		Maybe   *part
		Numbers map[int]uint64
	}
)

func TestEveryValueArrivesAndNoPartOfOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.Make[sample]().Draw(t, "sample")
		data := Append(nil, sent)
		var got sample
		if _, err := Read(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")], &got); !errors.Is(err, ErrDamaged) {
			t.Fatalf("a part was read with %v", err)
		}
		got, data = sample{}, append(data, "rest"...)
		if rest, err := Read(data, &got); err != nil || string(rest) != "rest" {
			t.Fatalf("the rest is %q, %v", rest, err)
		}
		clear(data)
		if diff := cmp.Diff(sent, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestRawBytesAndZerosArriveButNoPrivateField(t *testing.T) {
	type value struct {
		Raw     string
		Zero    *part
		Empty   []int
		private int
	}
	var got value
	if _, err := Read(Append(nil, value{"\xff\x00", &part{}, []int{}, 7}), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(value{Raw: "\xff\x00", Zero: &part{}}, got, cmp.AllowUnexported(value{})); diff != "" {
		t.Error(diff)
	}
}

func TestImpossibleNumbersAreRefused(t *testing.T) {
	for _, c := range []struct{ sent, into any }{
		{300, new(int8)}, {uint(300), new(uint8)}, {uint(2), new(bool)}, {uint(2), new(*part)},
		{uint64(math.MaxUint64), new(string)}, {uint64(1 << 40), new([]part)}, {uint64(1 << 40), new(map[int]int)},
	} {
		if _, err := Read(Append(nil, c.sent), c.into); !errors.Is(err, ErrDamaged) {
			t.Errorf("%v was read as a %T: %v", c.sent, c.into, err)
		}
	}
}

func TestADamagedListTakesLittleMemory(t *testing.T) {
	const claimed = 1 << 20
	var got []sample
	data := append(Append(nil, uint(claimed)), bytes.Repeat([]byte{0xff}, claimed)...)
	if _, err := Read(data, &got); !errors.Is(err, ErrDamaged) || cap(got) > claimed/100 {
		t.Errorf("got room for %d elements, and %v", cap(got), err)
	}
}

func TestALongListArrives(t *testing.T) {
	sent, got := make([]int, 10*firstElements+1), []int(nil)
	for i := range sent {
		sent[i] = i
	}
	if _, err := Read(Append(nil, sent), &got); err != nil || !slices.Equal(got, sent) {
		t.Errorf("%d of %d elements arrived, %v", len(got), len(sent), err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(Append(nil, sample{}))
	f.Add(Append(nil, sample{Data: []byte("a"), Parts: []part{{"b", true}}, Lists: [][]int{{-1}}, Maybe: &part{}, Numbers: map[int]uint64{1: 2}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second sample
		if _, err := Read(data, &first); err != nil {
			return
		}
		if _, err := Read(Append(nil, first), &second); err != nil || !cmp.Equal(first, second) {
			t.Errorf("%+v travels on as %+v, %v", first, second, err)
		}
	})
}

func TestShapeChangesWithAnyField(t *testing.T) {
	values := []any{
		func() any { type inner struct{ A, B int }; return map[string][]*inner{} }(),
		func() any { type inner struct{ B, A int }; return map[string][]*inner{} }(),
		func() any { type inner struct{ A, B uint }; return map[string][]*inner{} }(),
		func() any { type inner struct{ A int }; return map[string][]*inner{} }(),
		func() any { type inner [2]int; return map[string][]*inner{} }(),
		func() any { type inner [3]int; return map[string][]*inner{} }(),
	}
	shapes := map[string]bool{}
	for _, value := range values {
		shape, err := Shape(value)
		if err != nil {
			t.Fatal(err)
		}
		shapes[shape] = true
	}
	if len(shapes) != len(values) {
		t.Errorf("%d types have %d shapes", len(values), len(shapes))
	}
}

func TestShapeRefusesWhatCannotTravel(t *testing.T) {
	type chain struct{ Next *chain }
	for _, value := range []any{chain{}, []float64{}, []any{}, struct{ When time.Time }{}, [0]int{}, func() {}} {
		if _, err := Shape(value); err == nil {
			t.Errorf("a %T is accepted", value)
		}
	}
}
