package rules

import (
	"path"
	"regexp"
	"slices"
)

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

// gets is envMatches for what the ranks will get, which stronger rules or the hook may have set.
func (m *match) gets(want *node) bool {
	return !slices.ContainsFunc(want.items, func(variable *node) bool {
		have, set := m.settings.lookup(variable.key)
		if value, given := valueIn(slices.Concat(m.decided.Env, m.hook), variable.key); given {
			have.value, set = value, true
		}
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
