package bench

import (
	"encoding/xml"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-3 }

func TestWeAreSetAgainstTheFastestMedian(t *testing.T) {
	f := compare(sample{"ours", []float64{9, 4, 3, 5, 2}},
		sample{"once quick", []float64{1, 20, 20}}, sample{"steady", []float64{8, 7, 100, 9, 6, 8}})
	// The rounds give 9/8, 4/7, 3/100, 5/9 and 2/6.
	if f.peerName != "steady" || f.ours != 4 || f.peer != 8 || f.estimate != (estimate{ratio: 5.0 / 9}) {
		t.Errorf("got %+v", f)
	}
	if mean := geometricMean([]figure{{estimate: of(0.1)}, {estimate: of(0.8)}, {estimate: of(0.8)}}); !near(mean, 0.4) {
		t.Errorf("the geometric mean is %v", mean)
	}
}

func of(ratio float64) estimate { return estimate{ratio: ratio} }

// The places are those of published tables for the sign test.
func TestBoundsAreTheSignTests(t *testing.T) {
	for rounds, low := range map[int]float64{5: 0, 6: 1, 9: 2, 20: 6, 100: 40, 2000: 956} {
		ours := sample{}
		for i := range rounds {
			ours.values = append(ours.values, float64(rounds-i))
		}
		got := pairedRatio(ours, sample{values: slices.Repeat([]float64{1}, rounds)})
		if got.low != low || low > 0 && got.high != float64(rounds+1)-low {
			t.Errorf("%d rounds: %+v, want the bounds at place %v", rounds, got, low)
		}
	}
}

func TestRowsSayWhetherTheTargetIsMet(t *testing.T) {
	for want, f := range map[string]figure{
		"| a | 5.10 ms | Hydra, 1234 ms | 0.80 | 0.70 to 0.85 | 0.85 | yes | x; 1.02 of the base |\n": {
			work: "a", unit: "ms", ours: 5.1, peer: 1234.4, peerName: "Hydra", estimate: estimate{0.8, 0.7, 0.85}, target: 0.85,
			notes: []string{"x"}, earlier: of(1.02),
		},
		"| b |  |  | 0.90 | 0.86 to 0.95 | 0.85 | **no** |  |\n":    {work: "b", estimate: estimate{0.9, 0.86, 0.95}, target: 0.85},
		"| c |  |  | 0.84 | 0.80 to 0.90 | 0.85 | undecided |  |\n": {work: "c", estimate: estimate{0.84, 0.8, 0.9}, target: 0.85},
		"| d |  |  | 1.05 | 0.99 to 1.10 | 1.00 | yes |  |\n":       {work: "d", estimate: estimate{1.05, 0.99, 1.1}, target: 1, atPar: true},
		"| e |  |  | 1.07 | 1.01 to 1.10 | 1.00 | **no** |  |\n":    {work: "e", estimate: estimate{1.07, 1.01, 1.1}, target: 1, atPar: true},
		"| f | 0 % | limit, 0.100 % | 0.00 |  |  |  |  |\n":         {work: "f", unit: "%", peer: 0.1, peerName: "limit"},
	} {
		if got := f.row(); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestBarsAreAsLongAsTheirRatios(t *testing.T) {
	var picture struct {
		Boxes []struct {
			Class string  `xml:"class,attr"`
			X     float64 `xml:"x,attr"`
			Width float64 `xml:"width,attr"`
			Fill  string  `xml:"fill,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
	}
	err := xml.Unmarshal([]byte(chart([]figure{
		{section: launches, work: "`a <b> & c`", estimate: of(0.5), target: 1},
		{section: footprint, work: "memory", estimate: of(9), target: 1},
		{section: launches, work: "slow", estimate: of(2), target: 0.75},
	})), &picture)
	if err != nil {
		t.Fatal(err)
	}
	var ends, targets []float64
	var colours []string
	ratioAt := func(x float64) float64 { return (x - plotLeft) / plotWidth * 2 }
	for _, box := range picture.Boxes {
		switch box.Class {
		case "bar":
			ends, colours = append(ends, ratioAt(box.X+box.Width)), append(colours, box.Fill)
		case "target":
			targets = append(targets, ratioAt(box.X+box.Width/2))
		}
	}
	if !slices.EqualFunc(ends, []float64{0.5, 2}, near) || !slices.EqualFunc(targets, []float64{1, 0.75}, near) {
		t.Errorf("the bars end at %v, and the targets stand at %v", ends, targets)
	}
	if !slices.Equal(colours, []string{colourMet, colourMissed}) || !slices.Contains(picture.Texts, "a <b> & c") {
		t.Errorf("the colours are %v, and the texts %q", colours, picture.Texts)
	}
}

func TestPublishingReplacesOnlyTheFigures(t *testing.T) {
	got, err := splice("head\n"+openingMark+"old\n"+closingMark+"tail\n", "new\n")
	if want := "head\n" + openingMark + "new\n\n" + closingMark + "tail\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := splice("head\n"+openingMark, ""); err == nil {
		t.Error("a page with one mark was accepted")
	}
	page, err := os.ReadFile(docsPage)
	if _, lacks := splice(string(page), ""); err != nil || lacks != nil || !strings.Contains(string(page), "(performance.svg)") {
		t.Errorf("%s has no place for the figures and the chart: %v, %v", docsPage, err, lacks)
	}
}
