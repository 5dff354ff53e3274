package rules

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

// everyHost is the key that makes a table's conditions on hosts hold for all of them, not just one.
const everyHost = "every_host"

// A condition is one key of a "when" or "unless" table. It asks about the job or about a place.
type condition struct {
	key      string
	check    check
	ofJob    func(m *match, want *node) bool
	ofPlace  func(m *match, p place, want *node) bool
	afterRun bool
}

var conditions = []condition{
	{key: "flavor", check: isFlavor, ofJob: func(m *match, want *node) bool { return want.has(string(m.Flavor.Name)) }},
	{key: "version", check: isRanges, ofJob: func(m *match, want *node) bool { return inRanges(m.Flavor.Version, want) }},
	{key: "linked", check: isBool, ofJob: func(m *match, want *node) bool { return m.Flavor.Linked == want.isTrue() }},
	{key: "scheduler", check: isScheduler, ofJob: func(m *match, want *node) bool { return want.has(string(m.Scheduler)) }},
	{key: "mode", check: isMode, ofJob: func(m *match, want *node) bool { return want.has(string(m.Mode)) }},
	{key: "dialect", check: isDialect, ofJob: func(m *match, want *node) bool { return want.has(string(m.Dialect)) }},
	{key: "fabric", check: isFabric, ofJob: func(m *match, want *node) bool { return want.has(m.fabric) }},
	{key: "bound", check: isBool, ofJob: func(m *match, want *node) bool { return m.Bound == want.isTrue() }},
	{key: "multi_host", check: isBool, ofJob: func(m *match, want *node) bool { return len(m.Hosts) > 1 == want.isTrue() }},
	{key: "env", check: isPatternsByVariable, ofJob: (*match).envMatches},
	{key: "allows", check: isTextsByVariable, ofJob: (*match).allows},
	{key: "misspelt", check: isPatternsByVariable, ofJob: (*match).misspelt},
	{key: "differs", check: isTrait, ofJob: (*match).differs},

	{key: "host", check: isGlobs, ofPlace: func(_ *match, p place, want *node) bool { return matchesGlob(p.hosts[0], want) }},
	{key: "arch", check: isTexts, ofPlace: func(_ *match, p place, want *node) bool { return want.has(p.Arch) }},
	{key: "ucx", check: isRanges, ofPlace: func(_ *match, p place, want *node) bool { return inRanges(p.UCX.Version, want) }},
	{key: "libfabric", check: isRanges, ofPlace: func(_ *match, p place, want *node) bool {
		return inRanges(p.Libfabric.Version, want)
	}},
	{key: "component", check: isComponent, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(p.Components, want.has)
	}},
	{key: "lacks", check: isComponent, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(want.texts(), p.lacks)
	}},
	{key: "driver", check: isTexts, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(p.Fabrics, func(port job.Port) bool { return port.Active && want.has(port.Driver) })
	}},
	{key: "fabric_down", check: isBool, ofPlace: func(m *match, p place, want *node) bool {
		return len(m.deadPorts(p)) > 0 == want.isTrue()
	}},
	{key: "gpu", check: isGPU, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(p.GPUs, func(gpu job.GPU) bool { return want.has(gpu.Vendor) })
	}},
	{key: "bridge", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return len(p.Bridges) > 0 == want.isTrue() }},
	{key: "locked_mib_below", check: isCount, ofPlace: func(_ *match, p place, want *node) bool {
		mebibytes, _ := strconv.ParseUint(want.text, 10, 31)
		return p.Limits.LockedMemory && p.Limits.LockedBytes < mebibytes<<20
	}},
	{key: "peer_memory", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return p.Limits.NoPeerMemory != want.isTrue() }},
	{key: "slurm_pmi", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return p.SlurmPMI == want.isTrue() }},
	{key: "missing_libraries", check: isBool, ofPlace: func(_ *match, p place, want *node) bool {
		return len(p.Missing) > 0 == want.isTrue()
	}},
	{key: "missing_symbols", check: isBool, ofPlace: func(_ *match, p place, want *node) bool {
		return len(p.MissingSymbols) > 0 == want.isTrue()
	}},

	{key: "printed", check: isPatterns, ofJob: (*match).printed, afterRun: true},
	{key: "stack", check: isPatterns, ofJob: (*match).onStack, afterRun: true},
	{key: "stage", check: isStage, ofJob: (*match).stoppedAt, afterRun: true},
	{key: "signal", check: isCounts, ofJob: (*match).signalled, afterRun: true},
	{key: "timed_out", check: isBool, ofJob: (*match).timedOut, afterRun: true},
}

// stages spells job.Stage, in order.
var stages = []string{"started", "init", "wired", "finalized"}

func isFlavor(n *node) error {
	return each(oneOf("openmpi", "mpich", "mvapich", "intel", "cray", "unknown"))(n)
}
func isScheduler(n *node) error { return each(oneOf("none", "slurm", "pbs", "torque", "alps"))(n) }
func isMode(n *node) error      { return each(oneOf("native", "direct", "vendor"))(n) }
func isDialect(n *node) error   { return each(oneOf("openmpi4", "openmpi5", "hydra", "intel"))(n) }
func isGPU(n *node) error       { return each(oneOf("nvidia", "amd", "intel"))(n) }
func isStage(n *node) error     { return each(oneOf(stages...))(n) }
func isRanges(n *node) error    { return each(isRange)(n) }
func isTexts(n *node) error     { return each(isText)(n) }
func isCounts(n *node) error    { return each(isCount)(n) }
func isPatterns(n *node) error  { return each(isPattern)(n) }

func isPatternsByVariable(n *node) error { return byVariable(isPatterns)(n) }
func isTextsByVariable(n *node) error    { return byVariable(isTexts)(n) }

func isFabric(n *node) error {
	names := []string{fabricNone, fabricPartial, string(job.FabricUnknown)}
	for _, fabric := range fabricsBySpeed {
		names = append(names, string(fabric))
	}
	return each(oneOf(names...))(n)
}

func isComponent(n *node) error {
	return each(func(n *node) error {
		if !strings.Contains(n.text, "/") {
			return n.mistakef(`%s takes a component's kind and name, such as "pml/ucx" or "provider/mlx"`, n.key)
		}
		return nil
	})(n)
}

func isTrait(n *node) error {
	return each(func(n *node) error {
		if strings.Contains(n.text, "/") {
			return nil
		}
		return oneOf("arch", "mpi", "ucx", "fabric")(n)
	})(n)
}

func isGlobs(n *node) error {
	return each(func(n *node) error {
		if _, err := path.Match(n.text, ""); err != nil {
			return n.mistakef("%q is not a pattern such as \"gpu*\"", n.text)
		}
		return isText(n)
	})(n)
}

func matchesGlob(host string, globs *node) bool {
	return slices.ContainsFunc(globs.texts(), func(glob string) bool {
		matches, _ := path.Match(glob, host)
		return matches
	})
}

// matchesPattern compiles its patterns each time: few conditions come this far in a launch.
func matchesPattern(text string, patterns *node) bool {
	return slices.ContainsFunc(patterns.texts(), func(pattern string) bool {
		matches, _ := regexp.MatchString(pattern, text)
		return matches
	})
}

// A match is one table of conditions being tried.
type match struct {
	*scene
	// where lists the places that met the conditions on hosts.
	where []place
	// found holds what conditions found out, for placeholders.
	found map[string]string
}

// fires returns the match of an entry's "when", or nil if that fails or one of its "unless" holds.
func (s *scene) fires(e entry) *match {
	m := s.try(e.get("when"))
	if m == nil || slices.ContainsFunc(e.get("unless").values(), func(table *node) bool { return s.try(table) != nil }) {
		return nil
	}
	return m
}

// try takes the conditions in the order written, so a rule can put its cheap ones first.
func (s *scene) try(table *node) *match {
	m := &match{scene: s, where: s.places}
	for _, want := range table.entries() {
		i := slices.IndexFunc(conditions, func(c condition) bool { return c.key == want.key })
		switch {
		case want.key == everyHost:
		case conditions[i].ofJob != nil:
			if !conditions[i].ofJob(m, want) {
				return nil
			}
		case !m.narrow(conditions[i], want, table.get(everyHost).isTrue()):
			return nil
		}
	}
	return m
}

// narrow keeps the places that meet a condition, and reports whether enough are left.
func (m *match) narrow(c condition, want *node, every bool) bool {
	before := m.where
	if c.key == "host" {
		before = oneHostEach(before)
	}
	m.where = slices.DeleteFunc(slices.Clone(before), func(p place) bool { return !c.ofPlace(m, p, want) })
	return len(m.where) > 0 && (!every || len(m.where) == len(before))
}

func oneHostEach(places []place) []place {
	var split []place
	for _, p := range places {
		for i := range p.hosts {
			split = append(split, place{p.hosts[i : i+1], p.Facts, p.Linkage})
		}
	}
	return split
}

func (m *match) note(name, value string) {
	if m.found == nil {
		m.found = map[string]string{}
	}
	m.found[name] = value
}

func (m *match) envMatches(want *node) bool {
	return !slices.ContainsFunc(want.items, func(variable *node) bool {
		have, set := m.settings.lookup(variable.key)
		return !set || !matchesPattern(have.value, variable)
	})
}

// allows holds when each variable, read as a list of components, lets one of the named ones in.
func (m *match) allows(want *node) bool {
	return !slices.ContainsFunc(want.items, func(variable *node) bool {
		have, _ := m.settings.lookup(variable.key)
		return !slices.ContainsFunc(variable.texts(), parseSelection(have.value).allows)
	})
}

func (m *match) differs(want *node) bool {
	for _, name := range want.texts() {
		if text, answers := byHosts(m.places, func(p place) string { return p.trait(name) }); answers > 1 {
			m.note("differences", text)
			return true
		}
	}
	return false
}

// misspelt looks for a variable that is one slip away from an unset one, and whose value suits that
// one. The value keeps a stranger such as AI_PROVIDER from being taken for FI_PROVIDER.
func (m *match) misspelt(known *node) bool {
	var typed, meant []string
	for _, variable := range m.Env {
		name, value, _ := strings.Cut(variable, "=")
		for _, candidate := range known.items {
			if oneSlipApart(name, candidate.key) && known.get(name) == nil && !m.Env.Has(candidate.key) && matchesPattern(value, candidate) {
				typed, meant = append(typed, name), append(meant, candidate.key)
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
// turns a into b. It meets every variable of every launch, where job.Nearest would be too slow.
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
