package suggest_test

import (
	"slices"
	"testing"

	"mpishim/internal/suggest"

	"pgregory.net/rapid"
)

func TestNearest(t *testing.T) {
	candidates := []string{"host", "hosts", "hostfile", "oversubscribe", "FI_PROVIDER"}
	for _, c := range []struct {
		word, nearest string
		slips         int
	}{
		{"hosts", "hosts", 0},
		{"HOSTFILE", "hostfile", 0},
		{"hostfiel", "hostfile", 1},
		{"oversubscibe", "oversubscribe", 1},
		{"FL_PROVIDER", "FI_PROVIDER", 1},
		{"ovrsubscrib", "oversubscribe", 2},
	} {
		if nearest, slips := suggest.Nearest(c.word, candidates); nearest != c.nearest || slips != c.slips {
			t.Errorf("Nearest(%q) = %q, %d; want %q, %d", c.word, nearest, slips, c.nearest, c.slips)
		}
	}
	for _, word := range []string{"", "x", "verbose"} {
		if nearest, _ := suggest.Nearest(word, candidates); nearest != "" {
			t.Errorf("Nearest(%q) = %q, want none", word, nearest)
		}
	}
}

func TestNearestCountsOneSlipOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[a-c]{2,9}`).Draw(t, "word")
		at := rapid.IntRange(0, len(word)-2).Draw(t, "at")
		before, here, next, after := word[:at], word[at:at+1], word[at+1:at+2], word[at+2:]
		typos := []string{next, "x" + next, "x" + here + next, next + here}
		for _, typo := range slices.DeleteFunc(typos, func(typo string) bool { return typo == here+next }) {
			if nearest, slips := suggest.Nearest(before+typo+after, []string{word}); nearest != word || slips != 1 {
				t.Fatalf("Nearest(%q) = %q, %d", before+typo+after, nearest, slips)
			}
		}
	})
}
