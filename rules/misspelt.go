package rules

import (
	"maps"
	"slices"
	"strings"
)

// misspelt looks for a variable that is one slip away from an unset one, and whose value suits that
// one. The value keeps a stranger such as AI_PROVIDER from being taken for FI_PROVIDER.
func (m *match) misspelt(known map[string]words) bool {
	candidates := slices.Sorted(maps.Keys(known))
	var typed, meant []string
	for _, variable := range m.Env {
		name, value, _ := strings.Cut(variable, "=")
		for _, candidate := range candidates {
			if oneSlipApart(name, candidate) && known[name] == nil && !m.Env.Has(candidate) && matchesPattern(value, known[candidate]) {
				typed, meant = append(typed, name), append(meant, candidate)
				break
			}
		}
	}
	if typed == nil {
		return false
	}
	m.note("typed", strings.Join(distinct(typed), " and "))
	m.note("meant", strings.Join(distinct(meant), " and "))
	return true
}

// oneSlipApart reports whether one letter added, dropped, changed or swapped, or a change of case,
// turns a into b. It meets every variable of every launch, where suggest.Nearest would be too slow.
func oneSlipApart(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(b)-len(a) > 1 {
		return false
	}
	same := 0
	for same < len(a) && a[same]|0x20 == b[same]|0x20 {
		same++
	}
	a, b = a[same:], b[same:]
	if len(a) < len(b) {
		return strings.EqualFold(a, b[1:])
	}
	return len(a) <= 1 || strings.EqualFold(a[1:], b[1:]) || a[0] == b[1] && a[1] == b[0] && strings.EqualFold(a[2:], b[2:])
}
