package intset_test

import (
	"slices"
	"testing"

	"mpishim/internal/intset"

	"pgregory.net/rapid"
)

func TestParseIntSet(t *testing.T) {
	for text, want := range map[string]string{
		"":            "",
		"\n":          "",
		"0-3,8\n":     "0-3,8",
		"8, 1,0 ,2-2": "0-2,8",
		"1-4,3-6,007": "1-7",
	} {
		if set, err := intset.Parse(text); err != nil || set.String() != want {
			t.Errorf("ParseIntSet(%q) = %q, %v; want %q", text, set, err, want)
		}
	}
	for _, text := range []string{"a", "-1", "1-", "3-1", "1,,2", "1-2-3", "+1", "0-2000000000", "0-99999999999"} {
		if set, err := intset.Parse(text); err == nil {
			t.Errorf("ParseIntSet(%q) gave %d numbers, want an error", text, len(set))
		}
	}
}

func TestIntSetSurvivesItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "numbers")
		set, err := intset.Parse(intset.New(numbers...).String())
		if err != nil {
			t.Fatal(err)
		}
		for number := range 42 {
			if set.Has(number) != slices.Contains(numbers, number) {
				t.Fatalf("%q is wrong about %d", set, number)
			}
		}
	})
}
