package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The marks between which the benchmark writes its figures into a page.
const (
	openingMark = "<!-- make bench PUBLISH=1 writes from here -->\n"
	closingMark = "<!-- to here -->\n"
)

// tables renders the figures as Markdown, one table for each section.
func tables(figures []figure) string {
	var text strings.Builder
	for _, s := range []section{launches, sameEnv, counts, ensembles, footprint, afterwards} {
		heading := "\n### " + string(s) + "\n\n| Work | mpishim | Against | Ratio | 95% bounds | Target | Met | Also |\n|---|--:|---|--:|--:|--:|---|---|\n"
		for _, f := range figures {
			if f.section == s {
				text.WriteString(heading + f.row())
				heading = ""
			}
		}
	}
	return text.String()
}

func (f figure) row() string {
	var ours, peer, target, met string
	if f.peerName != "" {
		ours, peer = amount(f.ours, f.unit), f.peerName+", "+amount(f.peer, f.unit)
	}
	if f.target > 0 {
		target, met = fmt.Sprintf("%.2f", f.target), "**no**"
		if f.met() {
			met = "yes"
		}
		if !f.atPar && f.high > 0 && !f.decides(f.target) {
			met = "undecided"
		}
	}
	if f.earlier.ratio > 0 {
		f.notes = append(slices.Clip(f.notes), strings.TrimSuffix(fmt.Sprintf("%.2f of the base, %s", f.earlier.ratio, f.earlier.bounds()), ", "))
	}
	cells := []string{f.work, ours, peer, fmt.Sprintf("%.2f", f.ratio), f.bounds(), target, met, strings.Join(f.notes, "; ")}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func (e estimate) bounds() string {
	if e.high == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f to %.2f", e.low, e.high)
}

// amount gives three significant digits, or all whole ones, and three decimals at most.
func amount(value float64, unit string) string {
	decimals := 0
	if value > 0 {
		decimals = min(3, max(0, 2-int(math.Floor(math.Log10(value)))))
	}
	return strings.TrimSpace(fmt.Sprintf("%.*f %s", decimals, value, unit))
}

// splice replaces what stands between a page's marks.
func splice(page, figures string) (string, error) {
	before, rest, opened := strings.Cut(page, openingMark)
	_, after, closed := strings.Cut(rest, closingMark)
	if !opened || !closed {
		return "", fmt.Errorf("the page lacks the lines %q and %q", openingMark, closingMark)
	}
	return before + openingMark + figures + "\n" + closingMark + after, nil
}
