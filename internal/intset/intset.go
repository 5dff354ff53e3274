// Package intset holds sets of CPUs, NUMA nodes, ranks or ports, and reads and writes them as lists like "0-3,8".
package intset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxNumbers is the longest list that Parse reads: one of all the ranks that a world may have.
const maxNumbers = 1 << 22

// A Set is a sorted list of distinct numbers: CPUs, NUMA nodes or ranks.
type Set []int

// New returns the set of the given numbers.
func New(numbers ...int) Set {
	return slices.Compact(slices.Sorted(slices.Values(numbers)))
}

// Parse reads the kernel's list form, such as "0-3,8". Empty text is the empty set.
func Parse(text string) (Set, error) { return ParseUpTo(text, maxNumbers) }

// ParseUpTo is Parse for a list of at most so many numbers, repeats included.
func ParseUpTo(text string, most int) (Set, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	var numbers []int
	for item := range strings.SplitSeq(text, ",") {
		lowText, highText, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			highText = lowText
		}
		low, lowErr := strconv.ParseUint(lowText, 10, 31)
		high, highErr := strconv.ParseUint(highText, 10, 31)
		if lowErr != nil || highErr != nil || high < low {
			return nil, fmt.Errorf("%.40q is not a number or a rising range such as 0-3", item)
		}
		if len(numbers)+int(high-low) >= most {
			return nil, fmt.Errorf("%.40q lists more than the limit of %d numbers", text, most)
		}
		for number := int(low); number <= int(high); number++ {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// Has reports whether number is in the set.
func (s Set) Has(number int) bool {
	_, found := slices.BinarySearch(s, number)
	return found
}

// String gives the form that Parse reads.
func (s Set) String() string { return s.Padded(0) }

// Padded is String with zeros before each number of fewer digits than width.
func (s Set) Padded(width int) string {
	var items []string
	for first := 0; first < len(s); {
		last := first
		for last+1 < len(s) && s[last+1] == s[last]+1 {
			last++
		}
		item := fmt.Sprintf("%0*d", width, s[first])
		if last > first {
			item += fmt.Sprintf("-%0*d", width, s[last])
		}
		items = append(items, item)
		first = last + 1
	}
	return strings.Join(items, ",")
}
