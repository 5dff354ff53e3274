package planjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"testing"

	"mpishim/internal/intset"
	"mpishim/job"
)

func planOf(hosts, perHost int) *job.Plan {
	var names []job.Host
	var ranks []job.Rank
	for host := range hosts {
		names = append(names, job.Host{Name: fmt.Sprint("n", host)})
		for cpu := range perHost {
			ranks = append(ranks, job.Rank{Host: host, CPUs: intset.Set{cpu}})
		}
	}
	programs := []job.Program{{Argv: []string{"./app", "a \"b\" <c>\n"}, Dir: "/work", Env: job.Env{"A=1"}}}
	return &job.Plan{
		Request: job.Request{Programs: programs}, Facts: slices.Repeat([]*job.Facts{{}}, hosts), Env: []job.Assignment{{Name: "B"}},
		World: job.World{Programs: programs, RankMap: job.NewRankMap(ranks, names)},
	}
}

type rank struct {
	Rank  int      `json:"rank"`
	Host  string   `json:"host"`
	CPUs  string   `json:"cpus"`
	Bound bool     `json:"bound"`
	Argv  []string `json:"argv"`
	Dir   string   `json:"dir"`
	Env   []string `json:"env"`
}

func TestTheTextIsTheEncodersOwn(t *testing.T) {
	text := Marshal(planOf(2, 2))
	var compact, indented bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		t.Fatal(err)
	}
	if _ = json.Indent(&indented, compact.Bytes(), "", indent); indented.String()+"\n" != string(text) {
		t.Errorf("got\n%s\nwant\n%s", text, &indented)
	}
	var read struct{ Ranks []rank }
	want := rank{3, "n1", "1", true, []string{"./app", "a \"b\" <c>\n"}, "/work", []string{"A=1"}}
	if err := json.Unmarshal(text, &read); err != nil || len(read.Ranks) != 4 || fmt.Sprint(read.Ranks[3]) != fmt.Sprint(want) {
		t.Errorf("got %+v, %v", read, err)
	}
}

// BenchmarkAMillionRanks gives the reason for stream.go.
func BenchmarkAMillionRanks(b *testing.B) {
	plan := planOf(8192, 128)
	b.Run("streamed", func(b *testing.B) {
		for b.Loop() {
			_ = Write(io.Discard, plan)
		}
	})
	b.Run("whole", func(b *testing.B) {
		for b.Loop() {
			ranks, program := make([]rank, 0, plan.World.Size()), plan.World.Programs[0]
			for number, r := range plan.World.All() {
				ranks = append(ranks, rank{number, "n1", "0", len(r.CPUs) > 0, program.Argv, program.Dir, program.Env})
			}
			encoder := json.NewEncoder(io.Discard)
			encoder.SetIndent("", indent)
			_ = encoder.Encode(ranks)
		}
	})
}
