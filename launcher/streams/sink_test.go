package streams

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mpishim/job"
)

func newTestSink() (*sink, *bytes.Buffer) {
	var shown bytes.Buffer
	return &sink{write: func(_ io.Writer, data []byte) { shown.Write(data) }}, &shown
}

func from(rank int, text string) piece {
	return piece{source: source{id: job.RankID{Rank: rank}}, data: []byte(text)}
}

func TestLinesStayWholeAndInOrderHoweverTheyAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks, lines := rapid.IntRange(1, 5).Draw(t, "ranks"), rapid.IntRange(1, 6).Draw(t, "lines")
		tagged := rapid.Bool().Draw(t, "tagged")
		tag := func(rank int) string {
			if tagged {
				return fmt.Sprintf("[%d] ", rank)
			}
			return ""
		}
		unsent, want := map[int]string{}, map[int][]string{}
		var open []int
		for rank := range ranks {
			open = append(open, rank)
			for line := range lines {
				text := fmt.Sprintf("line %d of %d\n", line, rank)
				unsent[rank], want[rank] = unsent[rank]+text, append(want[rank], tag(rank)+text)
			}
		}
		s, shown := newTestSink()
		for len(open) > 0 {
			rank := rapid.SampledFrom(open).Draw(t, "rank")
			size := rapid.IntRange(1, len(unsent[rank])).Draw(t, "size")
			p := from(rank, unsent[rank][:size])
			unsent[rank] = unsent[rank][size:]
			if p.prefix, p.last = tag(rank), unsent[rank] == ""; p.last {
				open = slices.DeleteFunc(open, func(other int) bool { return other == rank })
			}
			s.accept(p, time.Time{})
		}
		for rank := range ranks {
			got := slices.DeleteFunc(slices.Collect(strings.Lines(shown.String())), func(line string) bool {
				return !strings.HasSuffix(line, fmt.Sprintf(" of %d\n", rank))
			})
			if !slices.Equal(got, want[rank]) {
				t.Fatalf("rank %d's lines are %q in %q", rank, got, shown)
			}
		}
		if len(s.waiting) > 0 || s.waitingSize != 0 {
			t.Fatalf("%d pieces of %d bytes still wait", len(s.waiting), s.waitingSize)
		}
	})
}

func TestAPartialLineShowsAtOnceAndHoldsOthersForAWhile(t *testing.T) {
	s, shown := newTestSink()
	start := time.Unix(1000, 0)
	s.accept(from(0, "Name? "), start)
	s.accept(from(1, "other\n"), start.Add(time.Minute))
	if deadline, waits := s.deadline(); shown.String() != "Name? " || !waits || deadline != start.Add(time.Minute+holdTime) {
		t.Fatalf("shown %q, waits %v until %v", shown, waits, deadline)
	}
	if s.breakLine(start); shown.String() != "Name? other\n" {
		t.Errorf("after the break: %q", shown)
	}
}

func TestALineGivesWayToAMegabyte(t *testing.T) {
	s, shown := newTestSink()
	s.accept(from(0, "."), time.Time{})
	if s.accept(from(1, strings.Repeat("\n", holdBytes)), time.Time{}); shown.Len() != 1 {
		t.Fatalf("%d bytes were shown at the limit", shown.Len())
	}
	if s.accept(from(1, "\n"), time.Time{}); shown.Len() != holdBytes+2 {
		t.Errorf("%d bytes were shown past the limit", shown.Len())
	}
}

func TestABrokenTaggedLineIsTaggedAgain(t *testing.T) {
	s, shown := newTestSink()
	offer := func(rank int, text string) {
		p := from(rank, text)
		p.prefix = fmt.Sprintf("[%d] ", rank)
		s.accept(p, time.Time{})
	}
	offer(0, "a")
	offer(1, "b\n")
	s.breakLine(time.Time{})
	offer(0, "c\n")
	if want := "[0] a\n[1] b\n[0] c\n"; shown.String() != want {
		t.Errorf("shown %q, want %q", shown, want)
	}
}

func TestTheSampleKeepsBothEndsWithinItsBound(t *testing.T) {
	var s Sample
	s.Add(job.Stderr, []byte("first"))
	for range 1000 {
		s.Add(job.Stderr, bytes.Repeat([]byte{'.'}, 999))
	}
	s.Add(job.Stderr, []byte("last"))
	if kept := s.Bytes(); !bytes.HasPrefix(kept, []byte("first")) || !bytes.HasSuffix(kept, []byte("last\n")) || len(kept) > 3*sampleSize+1 {
		t.Errorf("the sample of %d bytes lacks an end or is too long", len(kept))
	}
}
