package rules

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"mpishim/job"
)

// holdsForJob asks the cheap questions first.
func (m *match) holdsForJob(c *jobConditions) bool {
	return c.Flavor.admit(string(m.Flavor.Name)) &&
		c.Scheduler.admit(string(m.Scheduler)) &&
		c.Mode.admit(string(m.Mode)) &&
		c.Dialect.admit(string(m.Dialect)) &&
		c.Fabric.admit(m.fabric) &&
		agrees(c.Linked, m.Flavor.Linked) &&
		agrees(c.Certain, m.certain) &&
		agrees(c.Bound, m.Bound) &&
		agrees(c.MultiHost, len(m.Hosts) > 1) &&
		(c.PlainProviders == nil || *c.PlainProviders == (m.plainProviders() != "")) &&
		inRanges(m.Flavor.Version, c.Version) &&
		forEach(c.Env, m.userSet) &&
		forEach(c.Gets, m.ranksGet) &&
		forEach(c.Allows, m.allows) &&
		(c.Misspelt == nil || m.misspelt(c.Misspelt)) &&
		c.Differs.anyOr(m.differs)
}

// holdsAt leaves out the conditions "host" and "ranks_on_host", which are about one of a place's hosts.
func (m *match) holdsAt(p place, c *hostConditions) bool {
	has := func(component string) bool { return slices.Contains(p.Components, component) }
	activePort := func(fits func(job.Port) bool) bool {
		return slices.ContainsFunc(p.Fabrics, func(port job.Port) bool { return port.Active && fits(port) })
	}
	return c.Arch.admit(p.Arch) &&
		c.Component.anyOr(has) &&
		!slices.ContainsFunc(c.Needs, func(component string) bool { return !has(component) }) &&
		c.Lacks.anyOr(p.lacks) &&
		c.Uses.anyOr(func(use string) bool { return slices.Contains(p.Uses, job.Use(use)) }) &&
		c.Driver.anyOr(func(driver string) bool { return activePort(func(port job.Port) bool { return port.Driver == driver }) }) &&
		c.PortHas.anyOr(func(ability string) bool {
			return activePort(func(port job.Port) bool {
				return string(port.Fabric) == m.fabric && slices.Contains(port.Abilities, job.Ability(ability))
			})
		}) &&
		c.GPU.anyOr(func(vendor string) bool {
			return slices.ContainsFunc(p.GPUs, func(gpu job.GPU) bool { return gpu.Vendor == vendor })
		}) &&
		agrees(c.KernelModule, len(p.Modules) > 0) &&
		agrees(c.OwnHwloc, p.OwnHwloc) &&
		agrees(c.Bridge, len(p.Bridges) > 0) &&
		agrees(c.PeerMemory, !p.Limits.NoPeerMemory) &&
		agrees(c.SchedulerPMI, p.SchedulerPMI) &&
		agrees(c.MissingLibraries, len(p.Missing) > 0) &&
		agrees(c.MissingSymbols, len(p.MissingSymbols) > 0) &&
		(c.LockedMiBBelow == nil || p.Limits.LockedMemory && p.Limits.LockedBytes < uint64(*c.LockedMiBBelow)<<20) &&
		(c.FabricDown == nil || *c.FabricDown == (len(m.deadPorts(p)) > 0)) &&
		inRanges(p.UCX.Version, c.UCX) &&
		inRanges(p.Libfabric.Version, c.Libfabric)
}

// admit reports whether a condition is left out or lists the word.
func (w words) admit(word string) bool { return w == nil || slices.Contains(w, word) }

// anyOr reports whether a condition is left out or holds for one of its words.
func (w words) anyOr(holds func(string) bool) bool { return w == nil || slices.ContainsFunc(w, holds) }

func agrees(want *bool, have bool) bool { return want == nil || *want == have }

func forEach(variables map[string]words, holds func(name string, want words) bool) bool {
	for name, want := range variables {
		if !holds(name, want) {
			return false
		}
	}
	return true
}

func (m *match) userSet(name string, patterns words) bool {
	have, set := m.settings.lookup(name)
	return set && matchesPattern(have.value, patterns)
}

// ranksGet is userSet for what the ranks will get, which stronger rules or the hook may have set.
func (m *match) ranksGet(name string, patterns words) bool {
	if value, given := valueIn(slices.Concat(m.decided.Env, m.hook), name); given {
		return matchesPattern(value, patterns)
	}
	return m.userSet(name, patterns)
}

// allows holds when the variable, read as a list of components, lets one of the named ones in.
func (m *match) allows(name string, components words) bool {
	have, _ := m.settings.lookup(name)
	return slices.ContainsFunc(components, parseSelection(have.value).allows)
}

func (m *match) differs(trait string) bool {
	text, answers := byHosts(m.places, func(p place) string { return p.trait(trait) })
	if answers > 1 {
		m.note("differences", text)
	}
	return answers > 1
}

func matchesGlob(name string, globs words) bool {
	return globs.anyOr(func(glob string) bool {
		matches, _ := path.Match(glob, name)
		return matches
	})
}

// matchesHost also tries the name without its domain, since schedulers and users spell one host both ways.
func matchesHost(host string, globs words) bool {
	return globs.anyOr(func(glob string) bool {
		full, lower := strings.ToLower(host), words{strings.ToLower(glob)}
		short, _, _ := strings.Cut(full, ".")
		_, noAddress := netip.ParseAddr(full)
		return matchesGlob(full, lower) || noAddress != nil && matchesGlob(short, lower)
	})
}

// matchesPattern compiles its patterns each time: few conditions come this far in a launch.
func matchesPattern(text string, patterns words) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := regexp.MatchString(pattern, text)
		return matches
	})
}
