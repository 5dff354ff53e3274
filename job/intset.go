package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxCPUs is the most CPUs that a list or a topology may hold. Linux supports an eighth as many.
const MaxCPUs = 1 << 16

// An IntSet is a sorted list of distinct numbers: CPUs, NUMA nodes or ranks.
type IntSet []int

// NewIntSet returns the set of the given numbers.
func NewIntSet(numbers ...int) IntSet {
	return slices.Compact(slices.Sorted(slices.Values(numbers)))
}

// ParseIntSet reads the kernel's list form, such as "0-3,8". Empty text is the empty set.
func ParseIntSet(text string) (IntSet, error) { return ParseIntSetUpTo(text, MaxRanks) }

// ParseIntSetUpTo is ParseIntSet for a list of at most so many numbers, repeats included.
func ParseIntSetUpTo(text string, most int) (IntSet, error) {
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
func (s IntSet) Has(number int) bool {
	_, found := slices.BinarySearch(s, number)
	return found
}

// String gives the form that ParseIntSet reads.
func (s IntSet) String() string { return s.padded(0) }

func (s IntSet) padded(width int) string {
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
