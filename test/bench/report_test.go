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
	if f.peerName != "steady" || f.ours != 4 || f.peer != 8 || f.ratio != 0.5 {
		t.Errorf("got %+v", f)
	}
	// The middle halves are 3 to 5, and 7.25 to 8.75.
	if want := math.Hypot(2.0/4, 1.5/8); !near(f.noise, want) {
		t.Errorf("the noise is %v, not %v", f.noise, want)
	}
	if mean := geometricMean([]figure{{ratio: 0.1}, {ratio: 0.8}, {ratio: 0.8}}); !near(mean, 0.4) {
		t.Errorf("the geometric mean is %v", mean)
	}
}

func TestRowsSayWhetherTheTargetIsMet(t *testing.T) {
	for want, f := range map[string]figure{
		"| a | 5.10 ms | Hydra, 1234 ms | 0.85 | 12% | 0.85 | yes | x; y |\n": {
			work: "a", unit: "ms", ours: 5.1, peer: 1234.4, peerName: "Hydra", ratio: 0.854, noise: 0.12, target: 0.85, notes: []string{"x", "y"},
		},
		"| b |  |  | 0.86 | 12% | 0.85 | **no** |  |\n":        {work: "b", ratio: 0.856, noise: 0.12, target: 0.85},
		"| c |  |  | 1.05 | 6% | 1.00 + noise | yes |  |\n":    {work: "c", ratio: 1.05, noise: 0.06, target: 1, plusNoise: true},
		"| d |  |  | 1.07 | 6% | 1.00 + noise | **no** |  |\n": {work: "d", ratio: 1.07, noise: 0.06, target: 1, plusNoise: true},
		"| e | 0 % | limit, 0.100 % | 0.00 |  |  |  |  |\n":    {work: "e", unit: "%", peer: 0.1, peerName: "limit"},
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
		{section: launches, work: "`a <b> & c`", ratio: 0.5, target: 1},
		{section: footprint, work: "memory", ratio: 9, target: 1},
		{section: launches, work: "slow", ratio: 2, target: 0.75},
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
