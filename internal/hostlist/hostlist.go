// Package hostlist reads and writes lists of hosts like "n[01-16],login".
package hostlist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mpishim/internal/intset"
)

// MaxHosts is the most names that one host list may expand to.
const MaxHosts = 1 << 20

// MaxHostName is the length of the longest host name, as in DNS.
const MaxHostName = 255

// Expand reads a folded list such as "n[01-03,7],r[1-2]n[1-2]-ib".
// Order and repeats are kept.
func Expand(list string) ([]string, error) {
	count, err := Count(list)
	if err != nil || count == 0 {
		return nil, err
	}
	hosts := make([]string, 0, count)
	for _, item := range Split(list) {
		pattern, _ := parseHostPattern(item) // counting has checked it
		hosts = pattern.appendNames(hosts)
	}
	return hosts, nil
}

// Count tells how many names Expand would give, or its error, without making them.
func Count(list string) (int, error) {
	total := 0
	for _, item := range Split(list) {
		pattern, err := parseHostPattern(item)
		if err != nil {
			return 0, fmt.Errorf("host list %.80q: %w", item, err)
		}
		if total += pattern.count; total > MaxHosts {
			return 0, errTooManyHosts()
		}
	}
	return total, nil
}

// Split cuts a list at the commas and spaces outside brackets, and drops empty items.
func Split(list string) []string {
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

func errTooManyHosts() error { return fmt.Errorf("more than the limit of %d hosts", MaxHosts) }

// A hostPattern is one item of a list: brackets, and the text after the last.
type hostPattern struct {
	brackets []bracket
	suffix   string
	count    int
}

// A bracket is "prefix[1-3,07]".
type bracket struct {
	prefix        string
	spans         []numberSpan
	count, digits int
}

type numberSpan struct {
	low, high uint64
	width     int
}

func parseHostPattern(item string) (hostPattern, error) {
	pattern, length := hostPattern{count: 1}, 0
	for length <= MaxHostName && strings.ContainsAny(item, "[]") {
		prefix, rest, _ := strings.Cut(item, "[")
		ranges, rest, closed := strings.Cut(rest, "]")
		if !closed || strings.Contains(prefix, "]") {
			return pattern, errors.New("the brackets do not pair up")
		}
		next, err := parseBracket(prefix, ranges)
		if err != nil {
			return pattern, err
		}
		if pattern.count *= next.count; pattern.count > MaxHosts {
			return pattern, errTooManyHosts()
		}
		pattern.brackets, item = append(pattern.brackets, next), rest
		length += len(prefix) + next.digits
	}
	if pattern.suffix = item; length+len(item) > MaxHostName {
		return pattern, fmt.Errorf("a name is longer than the limit of %d characters", MaxHostName)
	}
	return pattern, nil
}

func parseBracket(prefix, ranges string) (bracket, error) {
	b := bracket{prefix: prefix}
	for span := range strings.SplitSeq(ranges, ",") {
		lowText, highText, isRange := strings.Cut(strings.TrimSpace(span), "-")
		if !isRange {
			highText = lowText
		}
		low, lowErr := strconv.ParseUint(lowText, 10, 62)
		high, highErr := strconv.ParseUint(highText, 10, 62)
		if lowErr != nil || highErr != nil || high < low {
			return b, fmt.Errorf("%.40q is not a number or a rising range such as 1-4", span)
		}
		if b.count += int(min(high-low, MaxHosts)) + 1; b.count > MaxHosts {
			return b, errTooManyHosts()
		}
		b.spans = append(b.spans, numberSpan{low, high, len(lowText)})
		b.digits = max(b.digits, len(lowText), len(highText))
	}
	return b, nil
}

func (b bracket) names() []string {
	names := make([]string, 0, b.count)
	for _, span := range b.spans {
		for number := span.low; number <= span.high; number++ {
			digits := strconv.FormatUint(number, 10)
			names = append(names, b.prefix+strings.Repeat("0", max(0, span.width-len(digits)))+digits)
		}
	}
	return names
}

// appendNames follows the schedulers' order: the last bracket varies fastest, then the first, second and so on.
func (p hostPattern) appendNames(hosts []string) []string {
	if len(p.brackets) == 0 {
		return append(hosts, p.suffix)
	}
	var groups [][]string
	for _, b := range p.brackets {
		groups = append(groups, b.names())
	}
	last := groups[len(groups)-1]
	for i := range p.count {
		var name strings.Builder
		rest := i / len(last)
		for _, group := range groups[:len(groups)-1] {
			name.WriteString(group[rest%len(group)])
			rest /= len(group)
		}
		hosts = append(hosts, name.String()+last[i%len(last)]+p.suffix)
	}
	return hosts
}

// Fold writes a set of hosts briefly, as in "n[1-64],login". Expand reads it back, but
// order and repeats are lost.
func Fold(hosts []string) string {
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
		switch numbers := intset.New(members[key]...); {
		case key.width < 0:
			items[i] = key.prefix
		case len(numbers) == 1:
			items[i] = key.prefix + numbers.Padded(key.width) + key.suffix
		default:
			items[i] = key.prefix + "[" + numbers.Padded(key.width) + "]" + key.suffix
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

// LooksLikeCount reports whether a name is more likely a number of slots: "4", "4.0", "4x" or "auto". The long
// number that a container may be named by is not.
func LooksLikeCount(name string) bool {
	const longestCount = 7
	digits := strings.TrimSuffix(strings.TrimSuffix(name, "x"), ".0")
	return digits != "" && len(digits) <= longestCount && strings.Trim(digits, "0123456789") == "" || name == "auto"
}

// CountAsHost is the error for such a name.
func CountAsHost(name string) error {
	example := "4"
	if _, err := strconv.Atoi(name); err == nil {
		example = name
	}
	return fmt.Errorf(`%q looks like a count, not a host; write a count as "host:%s"`, name, example)
}
