package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// A Sighting is what one probe of "mpishim compare" found.
type Sighting struct {
	Rank            int
	Host, CPUs, Dir string
	Env             job.Env
}

// A Comparison is the findings of "mpishim compare". Scripts depend on these names.
type Comparison struct {
	Agreed bool   `json:"agreed"`
	Vendor string `json:"vendor"`
	// HandedOver, unless empty, says why mpishim would give this command line to the vendor's launcher.
	HandedOver  string       `json:"handed_over"`
	VendorRanks int          `json:"vendor_ranks"`
	OurRanks    int          `json:"mpishim_ranks"`
	Placement   []difference `json:"placement"`
	// Variables holds those of the user and the rules, and LauncherVariables those that a launcher adds.
	Variables         []difference `json:"variables"`
	LauncherVariables []difference `json:"launcher_variables"`
}

// A difference has nil for a variable that is not set. A variable's values are those of the first of its ranks.
type difference struct {
	What   string  `json:"what"`
	Ranks  string  `json:"ranks"`
	Vendor *string `json:"vendor"`
	Ours   *string `json:"mpishim"`
}

// The text form shows so many differences of placement, and so much of a value.
const (
	maxDifferenceRows = 32
	maxValueWidth     = 48
)

func newComparison(vendor string) *Comparison {
	return &Comparison{Agreed: true, Vendor: vendor, Placement: []difference{}, Variables: []difference{}, LauncherVariables: []difference{}}
}

// HandedOverComparison is for a command line that runs under the vendor's launcher either way.
func HandedOverComparison(untouched *job.Plan) *Comparison {
	c := newComparison(untouched.Command.Argv[0])
	c.HandedOver = untouched.ModeReason
	return c
}

// Compare sets two launches side by side, rank by rank. users names the variables that no launcher made.
func Compare(vendor string, theirs, ours map[int]Sighting, users job.Names) *Comparison {
	c := newComparison(vendor)
	c.VendorRanks, c.OurRanks = len(theirs), len(ours)
	var placement, variables tally
	common := 0
	for _, rank := range slices.Sorted(maps.Keys(theirs)) {
		a := theirs[rank]
		b, both := ours[rank]
		if !both {
			continue
		}
		common++
		for _, row := range [][3]string{{"host", a.Host, b.Host}, {"CPUs", a.CPUs, b.CPUs}, {"directory", a.Dir, b.Dir}} {
			if row[1] != row[2] {
				placement.add(strings.Join(row[:], "\x00"), rank, difference{What: row[0], Vendor: &row[1], Ours: &row[2]})
			}
		}
		for _, name := range job.Changed(a.Env, b.Env) {
			variables.add(name, rank, difference{What: name, Vendor: valueOf(a.Env, name), Ours: valueOf(b.Env, name)})
		}
	}
	c.Placement = append(c.Placement, placement.rows()...)
	c.Agreed = len(c.Placement) == 0 && common == len(theirs) && common == len(ours)
	for _, row := range slices.SortedFunc(slices.Values(variables.rows()), func(a, b difference) int { return strings.Compare(a.What, b.What) }) {
		if slices.Contains(users, row.What) {
			c.Variables = append(c.Variables, row)
		} else {
			c.LauncherVariables = append(c.LauncherVariables, row)
		}
	}
	return c
}

func valueOf(env job.Env, name string) *string {
	if value, set := env.Lookup(name); set {
		return &value
	}
	return nil
}

// A tally gathers the ranks that differ in the same way.
type tally struct {
	places map[string]int
	found  []difference
	ranks  []intset.Set
}

func (t *tally) add(key string, rank int, row difference) {
	if t.places == nil {
		t.places = map[string]int{}
	}
	if _, known := t.places[key]; !known {
		t.places[key], t.found, t.ranks = len(t.found), append(t.found, row), append(t.ranks, nil)
	}
	t.ranks[t.places[key]] = append(t.ranks[t.places[key]], rank)
}

func (t *tally) rows() []difference {
	for i := range t.found {
		t.found[i].Ranks = t.ranks[i].String()
	}
	return t.found
}

// Compared prints a comparison. Its error is status 1 if the placement differs.
func (c *Console) Compared(comparison *Comparison, asJSON bool) error {
	text := comparison.text()
	if asJSON {
		text = string(indentedJSON(comparison))
	}
	if err := c.Print(text); err != nil || comparison.Agreed {
		return err
	}
	return ExitStatus(1)
}

func (c *Comparison) text() string {
	if c.HandedOver != "" {
		return fmt.Sprintf("Placement agrees: mpishim hands this command line to %s, since %s\n", c.Vendor, c.HandedOver)
	}
	text := fmt.Sprintf("Placement %s: %s under %s, %d under mpishim\n",
		map[bool]string{true: "agrees", false: "differs"}[c.Agreed], countOf(c.VendorRanks, "rank"), c.Vendor, c.OurRanks)
	text += differenceTable("PLACEMENT", c.Placement[:min(len(c.Placement), maxDifferenceRows)])
	if more := len(c.Placement) - maxDifferenceRows; more > 0 {
		text += fmt.Sprintf("(%d more, which --json lists)\n", more)
	}
	text += differenceTable("VARIABLE", c.Variables)
	var onlyTheirs, onlyOurs, both []string
	for _, row := range c.LauncherVariables {
		switch {
		case row.Ours == nil:
			onlyTheirs = append(onlyTheirs, row.What)
		case row.Vendor == nil:
			onlyOurs = append(onlyOurs, row.What)
		default:
			both = append(both, row.What)
		}
	}
	return text + nameList("Set only by the vendor's launcher", onlyTheirs) + nameList("Set only by mpishim", onlyOurs) + nameList("Set by both, to different values", both)
}

func differenceTable(heading string, differences []difference) string {
	if len(differences) == 0 {
		return ""
	}
	rows := [][]string{{heading, "RANKS", "VENDOR", "MPISHIM"}}
	for _, row := range differences {
		rows = append(rows, []string{row.What, shortened(&row.Ranks), shortened(row.Vendor), shortened(row.Ours)})
	}
	return "\n" + columns(rows)
}

func shortened(value *string) string {
	if value == nil {
		return "(unset)"
	}
	quoted := strconv.Quote(*value)
	text := []rune(cmp.Or(quoted[1:len(quoted)-1], quoted))
	if len(text) > maxValueWidth {
		return string(text[:maxValueWidth/2]) + "…" + string(text[len(text)-maxValueWidth/2:])
	}
	return string(text)
}

func nameList(heading string, names []string) string {
	const width = 100
	if len(names) == 0 {
		return ""
	}
	text, line := "\n"+heading+":\n", " "
	for _, name := range names {
		if len(line)+len(name) >= width {
			text, line = text+line+"\n", " "
		}
		line += " " + name
	}
	return text + line + "\n"
}
