// Package suggest finds what a misspelt word may mean.
package suggest

import "strings"

// Nearest returns the candidate that word most likely misspells, and the number of slips (a letter
// added, dropped, changed or swapped) between them. Letter case does not count. It returns "" when
// no candidate is close.
func Nearest(word string, candidates []string) (nearest string, slips int) {
	slips = len(word)/3 + 2
	for _, candidate := range candidates {
		if len(word)-len(candidate) >= slips {
			continue
		}
		if distance := editDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < slips {
			nearest, slips = candidate, distance
		}
	}
	return nearest, slips
}

func editDistance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := old[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
