package rules

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
)

// envPlaceholder begins a placeholder for a variable's value, as in {env.FI_PROVIDER}.
const envPlaceholder = "env."

// maxListed bounds a list of names in a message.
const maxListed = 8

var placeholders = []string{
	"hosts", "mpi", "library", "fabric", "ports", "ucx", "ucx_path", "missing_libraries", "missing_symbols",
	"locked_memory", "bridges", "uuid", "differences", "typed", "meant", "plain_providers",
	"program", "user", "queue", "rank_count", "host_count",
}

// fill replaces each {name} that value knows. Other braces, such as those of ${HOME}, stay.
func fill(text string, value func(name string) (string, bool)) string {
	parts := strings.Split(text, "{")
	for i := 1; i < len(parts); i++ {
		if name, rest, closed := strings.Cut(parts[i], "}"); closed && isPlaceholder(name) {
			if filled, known := value(name); known {
				parts[i] = filled + rest
				continue
			}
		}
		parts[i] = "{" + parts[i]
	}
	return strings.Join(parts, "")
}

func isPlaceholder(name string) bool {
	return strings.HasPrefix(name, envPlaceholder) || name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == ""
}

func (m *match) fill(text string) string { return fill(text, m.placeholder) }

func (m *match) placeholder(name string) (string, bool) {
	if value, found := m.found[name]; found {
		return value, true
	}
	if variable, isEnv := strings.CutPrefix(name, envPlaceholder); isEnv {
		have, _ := m.settings.lookup(variable)
		return have.value, true
	}
	if value, known := m.launchPlaceholder(name); known {
		return value, true
	}
	switch name {
	case "mpi":
		return m.Flavor.String(), true
	case "fabric":
		return m.fabric, true
	case "plain_providers":
		return m.plainProviders(), true
	case "uuid":
		var id [16]byte
		_, _ = rand.Read(id[:]) // It never fails.
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), true
	}
	var all []string
	for _, p := range m.where {
		some, known := m.detail(p, name)
		if !known {
			return "", false
		}
		all = append(all, some...)
	}
	if all = distinct(all); name == "hosts" {
		return foldDistinct(all), true
	}
	if len(all) > maxListed {
		all = append(all[:maxListed], fmt.Sprintf("and %d more", len(all)-maxListed))
	}
	if name == "bridges" {
		return strings.Join(all, ","), true
	}
	return cmp.Or(strings.Join(all, ", "), "(unknown)"), true
}

// detail gives one place's part of a placeholder.
func (m *match) detail(p place, name string) (texts []string, known bool) {
	switch name {
	case "hosts":
		return p.hosts, true
	case "library":
		return []string{p.Flavor.Library}, true
	case "ucx":
		return []string{p.UCX.Version}, true
	case "ucx_path":
		return []string{p.UCX.Path}, true
	case "missing_libraries":
		return p.Missing, true
	case "missing_symbols":
		return p.MissingSymbols, true
	case "bridges":
		return p.Bridges, true
	case "locked_memory":
		return []string{fmt.Sprintf("%d KiB", p.Limits.LockedBytes>>10)}, true
	case "ports":
		for _, port := range m.deadPorts(p) {
			texts = append(texts, fmt.Sprintf("%s port %s:%d: %s", port.Fabric, port.Device, port.Number, port.Trouble))
		}
		return texts, true
	}
	return nil, false
}
