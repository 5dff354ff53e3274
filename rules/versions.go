package rules

import (
	"strings"

	"github.com/hashicorp/go-version"
)

// parseRange reads comparisons apart by commas. A bare "4" or "4.1" stands for its whole series.
func parseRange(text string) (version.Constraints, error) {
	if text = strings.TrimSpace(text); text != "" && text == numbersOf(text) && strings.Count(text, ".") < 2 {
		text = "~> " + text + ".0"
	}
	return version.NewConstraint(text)
}

// numbersOf drops what follows a release's numbers: a release candidate has its release's faults.
func numbersOf(release string) string {
	return strings.TrimSuffix(release[:len(release)-len(strings.TrimLeft(release, "0123456789."))], ".")
}

// inRanges reports whether a release lies in one of ranges, if there are any. An unknown one lies in none.
func inRanges(release string, ranges words) bool {
	if ranges == nil || release == "" {
		return ranges == nil
	}
	have, err := version.NewVersion(numbersOf(release))
	if err != nil {
		return false
	}
	for _, text := range ranges {
		if constraints, err := parseRange(text); err == nil && constraints.Check(have) {
			return true
		}
	}
	return false
}
