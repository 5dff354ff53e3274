// Package rules turns the facts of a job into environment, warnings and refusals, and the text of
// a failure into its cause and remedy. Rules are TOML files, whose format docs/rules.md describes.
package rules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mpishim/internal/machine"
	"mpishim/job"
)

//go:embed builtin/*.toml
var builtinFiles embed.FS

// The two kinds of entry, by the name of their tables.
const (
	kindRule      = "rule"
	kindSignature = "signature"
)

// builtinTopics lists the built-in files, weakest first.
var builtinTopics = []string{"general", "mpi", "intel", "openmpi", "mpich", "signatures"}

// topicsFor picks the files that can hold a rule for a flavor, so that a launch parses no others.
func topicsFor(name job.FlavorName) []string {
	switch name {
	case job.FlavorIntel, job.FlavorOpenMPI, job.FlavorMPICH:
		return []string{"general", "mpi", string(name)}
	case job.FlavorMVAPICH:
		return []string{"general", "mpi", "mpich"}
	case job.FlavorCray:
		return []string{"general", "mpi"}
	case job.FlavorUnknown:
	}
	return []string{"general"}
}

// A Set holds the rules and signatures in force. It is not safe for concurrent use.
type Set struct {
	// local holds what the site's and the user's files have, weakest first.
	local   []item
	builtin map[string][]item
	account account
}

// An item is a rule or a signature.
type item interface {
	common() *entry
	kind() string
	// effect says in short what it does when it fires.
	effect() string
	check() *mistake
}

func (e *entry) common() *entry { return e }
func (*rule) kind() string      { return kindRule }
func (*signature) kind() string { return kindSignature }

// items lists a document's rules and signatures in the order written.
func (d *document) items() []item {
	var items []item
	for _, r := range d.Rules {
		items = append(items, r)
	}
	for _, s := range d.Signatures {
		items = append(items, s)
	}
	slices.SortStableFunc(items, func(a, b item) int { return a.common().line - b.common().line })
	return items
}

// Load returns the built-in rules, amended by files in order. A file that does not exist is passed
// over. Top-level keys other than version are settings, and not ours to judge.
func Load(sys machine.System, files []string) (*Set, error) {
	set := &Set{builtin: map[string][]item{}}
	for _, file := range files {
		text, err := sys.ReadText(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, job.Usagef("cannot read the rule file %s: %w", file, err)
		}
		if m := set.add(file, text); m != nil {
			return nil, job.Usagef("%s:%d: %w", file, m.lineIn(text), m)
		}
	}
	return set, nil
}

func (s *Set) add(file, text string) *mistake {
	d, m := decodeFile(text)
	if m != nil {
		return m
	}
	items, replaced := d.items(), map[string]bool{}
	for _, added := range items {
		e := added.common()
		if e.Disabled && added.effect() == "" {
			if m := s.checkKnown(e); m != nil {
				return m
			}
		}
		e.file, replaced[e.ID] = file, true
	}
	s.local = append(slices.DeleteFunc(s.local, func(old item) bool { return replaced[old.common().ID] }), items...)
	return nil
}

// checkKnown refuses to switch off an id that nothing has, which would leave the intended rule on.
func (s *Set) checkKnown(e *entry) *mistake {
	// To decode all the built-in files would slow down every launch of a site that switches a rule off.
	const marker = "\nid = \""
	var ids []string
	for _, topic := range builtinTopics {
		for _, rest := range strings.Split(builtinText(topic), marker)[1:] {
			id, _, _ := strings.Cut(rest, `"`)
			ids = append(ids, id)
		}
	}
	for _, old := range s.local {
		ids = append(ids, old.common().ID)
	}
	if slices.Contains(ids, e.ID) {
		return nil
	}
	m := mistakeAt("id", "there is no rule %q to switch off%s; `mpishim rules` lists them", e.ID, suggestion(e.ID, ids))
	m.line = e.line
	return m
}

func builtinText(topic string) string {
	data, _ := builtinFiles.ReadFile("builtin/" + topic + ".toml")
	return string(data)
}

// builtinItems decodes a built-in file on first use. The tests check these files, so a launch need not.
func (s *Set) builtinItems(topic string) []item {
	if s.builtin[topic] == nil {
		var d document
		if err := toml.Unmarshal([]byte(builtinText(topic)), &d); err != nil {
			panic(fmt.Sprintf("built-in rule file %s: %v", topic, err))
		}
		s.builtin[topic] = d.items()
	}
	return s.builtin[topic]
}

// items lists the built-in items of some topics and then the local ones, less those replaced.
func (s *Set) items(topics []string) []item {
	var items []item
	for _, topic := range topics {
		for _, builtin := range s.builtinItems(topic) {
			if s.IsBuiltIn(builtin.common().ID) {
				items = append(items, builtin)
			}
		}
	}
	return append(items, s.local...)
}

// inForce lists the rules or the signatures that are not switched off, weakest first.
func inForce[T item](s *Set, topics []string) []T {
	var found []T
	for _, candidate := range s.items(topics) {
		if typed, ok := candidate.(T); ok && !typed.common().Disabled {
			found = append(found, typed)
		}
	}
	return found
}

// IsBuiltIn reports whether an Assignment's rule is one of ours, as against a file's or the hook.
func (s *Set) IsBuiltIn(id string) bool {
	return id != hookID && !slices.ContainsFunc(s.local, func(local item) bool { return local.common().ID == id })
}

// A Listing describes one rule or signature.
type Listing struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Origin is "built-in", or the file and line.
	Origin   string `json:"origin"`
	Disabled bool   `json:"disabled"`
	// Effect says in short what a rule does when it fires.
	Effect string `json:"effect"`
	// Reason is a rule's reason, or a signature's cause.
	Reason string `json:"reason"`
	Source string `json:"source"`
}

// List describes every rule and signature, weakest first.
func (s *Set) List() []Listing {
	var list []Listing
	for _, each := range s.items(builtinTopics) {
		e := each.common()
		listing := Listing{ID: e.ID, Kind: each.kind(), Origin: "built-in", Disabled: e.Disabled, Effect: each.effect(), Reason: e.Reason, Source: e.Source}
		if known, ok := each.(*signature); ok {
			listing.Reason += known.Cause
		}
		if e.file != "" {
			listing.Origin = fmt.Sprintf("%s:%d", e.file, e.line)
		}
		list = append(list, listing)
	}
	return list
}

func (r *rule) effect() string {
	var effects []string
	for _, name := range slices.Sorted(maps.Keys(r.Set)) {
		effects = append(effects, name+"="+string(r.Set[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Exclude)) {
		effects = append(effects, name+" without "+strings.Join(r.Exclude[name], ","))
	}
	effects = append(effects, r.policyEffects()...)
	if r.Mode != "" {
		effects = append(effects, string(r.Mode)+" mode")
	}
	if r.Warn != "" {
		effects = append(effects, "warn")
	}
	if r.Refuse != "" {
		effects = append(effects, "refuse")
	}
	return strings.Join(effects, "; ")
}

func (s *signature) effect() string {
	if s.Cause == "" {
		return ""
	}
	return "explain"
}
