package job

import (
	"slices"
	"strings"
)

// Env is a list of NAME=VALUE entries. Its methods never change the receiver.
type Env []string

// Lookup returns the value of name. Of repeated entries the last counts.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns the value of name, or "" when it is unset.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Has reports whether name is set, even to "".
func (e Env) Has(name string) bool {
	_, found := e.Lookup(name)
	return found
}

// With returns e with the given NAME=VALUE entries added, each name standing once.
func (e Env) With(entries ...string) Env {
	merged := make(Env, 0, len(e)+len(entries))
	places := make(map[string]int, cap(merged))
	for _, list := range [][]string{e, entries} {
		for _, entry := range list {
			name, _, _ := strings.Cut(entry, "=")
			if place, seen := places[name]; seen {
				merged[place] = entry
				continue
			}
			places[name] = len(merged)
			merged = append(merged, entry)
		}
	}
	return merged
}

// Only returns the entries whose names match.
func (e Env) Only(names Names) Env { return e.filter(names, true) }

// Without returns the entries whose names do not match.
func (e Env) Without(names Names) Env { return e.filter(names, false) }

func (e Env) filter(names Names, keep bool) Env {
	var kept Env
	for _, entry := range e {
		if name, _, _ := strings.Cut(entry, "="); names.Match(name) == keep {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Names lists variable names. One that ends in "*" stands for every name that begins so.
type Names []string

// Match reports whether name is listed.
func (n Names) Match(name string) bool {
	for _, pattern := range n {
		prefix, open := strings.CutSuffix(pattern, "*")
		if name == prefix || open && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
