package rules

import (
	"reflect"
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
func (s *scene) fires(e *entry) *match {
	m := s.try(&e.When)
	if m == nil {
		return nil
	}
	unless, _ := e.exceptions() // They have been checked.
	if slices.ContainsFunc(unless, func(table conditions) bool { return s.try(&table) != nil }) {
		return nil
	}
	return m
}

func (s *scene) try(c *conditions) *match {
	m := &match{scene: s, where: s.places}
	if m.holdsForJob(&c.jobConditions) && m.narrow(&c.hostConditions, c.EveryHost) &&
		m.holdsForLaunch(&c.launchConditions) && m.holdsForFailure(&c.failureConditions) {
		return m
	}
	return nil
}

// narrow keeps the places that meet the conditions, and reports whether enough are left.
func (m *match) narrow(c *hostConditions, every bool) bool {
	if reflect.ValueOf(c).Elem().IsZero() {
		return true
	}
	before := m.where
	if c.Host != nil || c.RanksOnHost != nil {
		before = oneHostEach(before)
	}
	m.where = slices.DeleteFunc(slices.Clone(before), func(p place) bool {
		return !matchesHost(p.hosts[0], c.Host) || !inCounts(m.Ranks[p.hosts[0]], c.RanksOnHost) || !m.holdsAt(p, c)
	})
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
