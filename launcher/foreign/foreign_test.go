package foreign

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
)

func sift(pieces ...[]byte) (passed []byte, found []report) {
	s := &sieve{pass: func(data []byte) { passed = append(passed, data...) }, found: func(r report) { found = append(found, r) }}
	for _, piece := range pieces {
		s.sift(piece)
	}
	s.flush()
	return passed, found
}

func TestReportsAreFoundHoweverTheStreamIsCut(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("\x1emp \n\"é")))
	rapid.Check(t, func(t *rapid.T) {
		sent := report{Kind: reportStart, Rank: rapid.IntRange(0, 1<<22).Draw(t, "rank"), Code: 127, Host: "n1", Text: text.Draw(t, "text")}
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		stream := []byte(before + sent.String() + after)
		passed, found := sift(slices.Collect(slices.Chunk(stream, rapid.IntRange(1, len(stream)).Draw(t, "size")))...)
		if string(passed) != before+after || !slices.Equal(found, []report{sent}) {
			t.Fatalf("passed %q, found %+v", passed, found)
		}
	})
}

func FuzzSieveLosesOnlyReports(f *testing.F) {
	f.Add([]byte(reportMark + "exit x\n"))
	f.Add([]byte(reportMark + strings.Repeat("x", maxReport)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if passed, found := sift(stream); len(found) == 0 && !bytes.Equal(passed, stream) {
			t.Fatalf("passed %q", passed)
		}
	})
}

func TestInstructionsOfALargeJobIsSmallAndKeepsBytes(t *testing.T) {
	const hosts, width = 1000, 128
	plan := &job.Plan{World: job.World{Programs: []job.Program{{Env: job.Env{"A=\xff\n"}}}}}
	plan.Facts = slices.Repeat([]*job.Facts{{}}, hosts)
	var ranks []job.Rank
	for rank := range hosts * width {
		ranks = append(ranks, job.Rank{Host: rank / width, CPUs: intset.Set{rank % width}})
	}
	plan.World.RankMap = job.NewRankMap(ranks, make([]job.Host, hosts))
	sent := NewInstructions(plan, link.Timing{})
	env, err := sent.Encode()
	if err != nil || len(env) != 1 {
		t.Fatalf("%d variables, %v", len(env), err)
	}
	got, err := DecodeInstructions(env)
	if err != nil || !slices.Equal(got.SlotOf, sent.SlotOf) || !cmp.Equal(got.Slots, sent.Slots) || !cmp.Equal(got.Programs, sent.Programs) {
		t.Errorf("the instructions changed on its way: %v", err)
	}
	if _, err := DecodeInstructions(job.Env{env[0][:len(env[0])/2]}); err == nil {
		t.Error("half instructions was accepted")
	}
}

func TestCPUsKeepTheirPlaceOnAHostThatGaveOthers(t *testing.T) {
	topology := func(ids ...int) (t job.Topology) {
		for _, id := range ids {
			t.CPUs = append(t.CPUs, job.CPU{ID: id})
		}
		return t
	}
	if got := translate(intset.Set{1, 9}, topology(0, 8, 1, 9), topology(4, 12, 5, 13)); !slices.Equal(got, intset.Set{5, 13}) {
		t.Errorf("got %v", got)
	}
}
