package job

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxHosts is the most names that one host list may expand to.
const MaxHosts = 1 << 20

// ExpandHosts reads a list in Slurm's grammar, such as "n[01-03,7],r[1-2]n[1-2]-ib".
// Order and repeats are kept.
func ExpandHosts(list string) ([]string, error) {
	var hosts []string
	for _, item := range SplitHostList(list) {
		names, err := expandItem(item)
		if err != nil {
			return nil, fmt.Errorf("host list %q: %w", item, err)
		}
		if hosts = append(hosts, names...); len(hosts) > MaxHosts {
			return nil, errTooManyHosts()
		}
	}
	return hosts, nil
}

// SplitHostList cuts a list at the commas and spaces outside brackets, and drops empty items.
func SplitHostList(list string) []string {
	var items []string
	start, inside := 0, false
	for i, char := range list + "," {
		switch {
		case char == '[' || char == ']':
			inside = char == '['
		case i == len(list) || !inside && strings.ContainsRune(", \t\n", char):
			if i > start {
				items = append(items, list[start:i])
			}
			start = i + 1
		}
	}
	return items
}

func errTooManyHosts() error { return fmt.Errorf("more than %d hosts", MaxHosts) }

// expandItem follows Slurm's order: the last bracket varies fastest, then the first, second and so on.
func expandItem(item string) ([]string, error) {
	var groups [][]string
	total := 1
	for strings.ContainsAny(item, "[]") {
		prefix, rest, _ := strings.Cut(item, "[")
		ranges, rest, closed := strings.Cut(rest, "]")
		if !closed || strings.Contains(prefix, "]") {
			return nil, fmt.Errorf("the brackets do not pair up")
		}
		group, err := expandRanges(prefix, ranges)
		if err != nil {
			return nil, err
		}
		if total *= len(group); total > MaxHosts {
			return nil, errTooManyHosts()
		}
		groups, item = append(groups, group), rest
	}
	if len(groups) == 0 {
		return []string{item}, nil
	}
	last := groups[len(groups)-1]
	names := make([]string, total)
	for i := range names {
		rest := i / len(last)
		for _, group := range groups[:len(groups)-1] {
			names[i] += group[rest%len(group)]
			rest /= len(group)
		}
		names[i] += last[i%len(last)] + item
	}
	return names, nil
}

func expandRanges(prefix, ranges string) ([]string, error) {
	var names []string
	for span := range strings.SplitSeq(ranges, ",") {
		lowText, highText, isRange := strings.Cut(strings.TrimSpace(span), "-")
		if !isRange {
			highText = lowText
		}
		low, lowErr := strconv.ParseUint(lowText, 10, 62)
		high, highErr := strconv.ParseUint(highText, 10, 62)
		if lowErr != nil || highErr != nil || high < low {
			return nil, fmt.Errorf("%q is not a number or a rising range such as 1-4", span)
		}
		if uint64(len(names))+high-low >= MaxHosts {
			return nil, errTooManyHosts()
		}
		for number := low; number <= high; number++ {
			names = append(names, fmt.Sprintf("%s%0*d", prefix, len(lowText), number))
		}
	}
	return names, nil
}

// FoldHosts writes a set of hosts briefly, as in "n[1-64],login". ExpandHosts reads it back, but
// order and repeats are lost.
func FoldHosts(hosts []string) string {
	type family struct {
		prefix, suffix string
		width          int // -1: the name holds no number
	}
	padded := map[family]bool{}
	for _, host := range hosts {
		if prefix, digits, suffix := cutHostNumber(host); len(digits) > 1 && digits[0] == '0' {
			padded[family{prefix, suffix, len(digits)}] = true
		}
	}
	var order []family
	members := map[family][]int{}
	for _, host := range hosts {
		prefix, digits, suffix := cutHostNumber(host)
		key := family{prefix, suffix, len(digits)}
		number, err := strconv.Atoi(digits)
		if err != nil || len(digits) > 18 {
			key = family{prefix: host, width: -1}
		} else if !padded[key] {
			key.width = 0
		}
		if members[key] == nil {
			order = append(order, key)
		}
		members[key] = append(members[key], number)
	}
	items := make([]string, len(order))
	for i, key := range order {
		switch numbers := NewIntSet(members[key]...); {
		case key.width < 0:
			items[i] = key.prefix
		case len(numbers) == 1:
			items[i] = key.prefix + numbers.padded(key.width) + key.suffix
		default:
			items[i] = key.prefix + "[" + numbers.padded(key.width) + "]" + key.suffix
		}
	}
	return strings.Join(items, ",")
}

// cutHostNumber splits a name round its last run of digits.
func cutHostNumber(host string) (prefix, digits, suffix string) {
	end := strings.LastIndexAny(host, "0123456789") + 1
	start := len(strings.TrimRight(host[:end], "0123456789"))
	return host[:start], host[start:end], host[end:]
}
