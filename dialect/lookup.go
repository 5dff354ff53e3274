package dialect

import (
	"slices"
	"strings"

	"mpishim/internal/suggest"
	"mpishim/job"
)

// An option is one row of the table.
type option struct {
	// names holds its spellings without dashes, separated by spaces.
	names string
	// values names its values, one word each. "[=X]" is a value that only "=" can attach.
	values string
	// vendors says whose launchers have it. Any dialect takes it, unless its own vendor means
	// something else by the name.
	vendors vendorSet
	class   class
	// help is its meaning, or the reason for its class.
	help string
	// choices gives the usual first values, where they are few.
	choices func() []string
	// apply is nil unless it is honoured.
	apply func(p *parser, values []string) error
	// native marks one that vendor mode cannot spell for the vendor's launcher, and so hands over untouched.
	native bool
	// topic is the heading that the row stands under.
	topic string
}

func (o option) onlyNative() option {
	o.native = true
	return o
}

func (o option) offering(choices func() []string) option {
	o.choices = choices
	return o
}

type vendorSet uint8

const (
	byO4 vendorSet = 1 << iota
	byO5
	byHydra
	byIntel
	byPALS

	byOpenMPI = byO4 | byO5
	byHydras  = byHydra | byIntel
	byAll     = byOpenMPI | byHydras
	// byUs marks options of our own.
	byUs vendorSet = 0
)

// assignmentValues is the two words of -genv, which may also be one word with "=" in it.
const assignmentValues = "NAME VALUE"

func (o *option) valueCount(args []string, attached bool) int {
	switch {
	case o.values == "":
		return 0
	case strings.HasPrefix(o.values, "[="):
		if attached || len(args) > 0 && args[0] == "-" { // No program has that name.
			return 1
		}
		return 0
	case o.values == assignmentValues && len(args) > 0 && strings.Contains(args[0], "="):
		return 1
	}
	return strings.Count(o.values, " ") + 1
}

func vendorOf(d job.Dialect) vendorSet {
	switch d {
	case job.DialectOpenMPI4:
		return byO4
	case job.DialectOpenMPI5:
		return byO5
	case job.DialectIntel:
		return byIntel
	case job.DialectPALS:
		return byHydra | byPALS
	default:
		return byHydra
	}
}

func familyOf(d job.Dialect) vendorSet {
	if d.IsOpenMPI() {
		return byOpenMPI
	}
	return byHydras
}

func (o *option) hasName(match func(string) bool) bool {
	for name := range strings.SplitSeq(o.names, " ") {
		if match(name) {
			return true
		}
	}
	return false
}

// kinship ranks a row for a dialect: its own, then its family's, then anyone's.
func (o *option) kinship(d job.Dialect) int {
	switch {
	case o.vendors&byPALS != 0 && d == job.DialectPALS:
		return 4
	case o.vendors == byPALS:
		return 0
	case o.vendors&vendorOf(d) != 0:
		return 3
	case o.vendors&familyOf(d) != 0:
		return 2
	}
	return 1
}

// nearestKin returns the row that a dialect means by a name, and whether others take other values.
func nearestKin(table []option, d job.Dialect, match func(string) bool) (best *option, ambiguous bool) {
	for i := range table {
		row := &table[i]
		if !row.hasName(match) {
			continue
		}
		ambiguous = ambiguous || best != nil && (best.values == "") != (row.values == "")
		if best == nil || row.kinship(d) > best.kinship(d) {
			best = row
		}
	}
	return best, ambiguous
}

// lookUp finds an option by its exact name, else by the dialect's looser rule: Hydra ignores letter
// case, and Open MPI 5 takes a prefix that fits one option.
func (p *parser) lookUp(typed, name string) (*option, error) {
	if row := p.found[name]; row != nil {
		return row, nil
	}
	row, ambiguous := nearestKin(p.table, p.request.Dialect, func(known string) bool { return known == name })
	if row == nil && (p.dialect == job.DialectHydra || p.forgiving) {
		row, ambiguous = nearestKin(p.table, job.DialectHydra, func(known string) bool { return strings.EqualFold(known, name) })
	}
	if row == nil && len(name) > 1 && (p.dialect == job.DialectOpenMPI5 || p.forgiving) {
		row = p.onlyCompletion(name)
	}
	if row == nil {
		return nil, p.unknownOption(typed, name)
	}
	p.found[name], p.ambiguous = row, p.ambiguous || ambiguous
	return row, nil
}

func (p *parser) onlyCompletion(prefix string) *option {
	var found *option
	for i := range p.table {
		row := &p.table[i]
		if row.vendors&byO5 != 0 && row.hasName(func(known string) bool { return strings.HasPrefix(known, prefix) }) {
			if found != nil {
				return nil
			}
			found = row
		}
	}
	return found
}

func (p *parser) unknownOption(typed, name string) error {
	var names []string
	for _, row := range p.table {
		names = append(names, strings.Fields(row.names)...)
	}
	dashes := strings.TrimSuffix(typed, name)
	if ours := strings.ToLower(strings.ReplaceAll(name, "_", "-")); strings.HasPrefix(ours, "shim-") {
		return job.Usagef("unknown option %s; did you mean --%s?", typed, ours)
	}
	if stem := strings.TrimRight(name, "0123456789"); stem != name && slices.Contains(names, stem) {
		return job.Usagef("unknown option %s; did you mean %s%s %s?", typed, dashes, stem, name[len(stem):])
	}
	// Anything but a slip of the finger may be an option of a release that we do not know.
	switch nearest, slips := suggest.Nearest(name, names); {
	case nearest == "" || len(name) == 1:
		return unsupportedf("unknown option %s; --help lists the options", typed)
	case slips > 1:
		return unsupportedf("unknown option %s; did you mean %s%s?", typed, dashes, nearest)
	default:
		return job.Usagef("unknown option %s; did you mean %s%s?", typed, dashes, nearest)
	}
}
