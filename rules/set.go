// Package rules turns the facts of a job into environment, warnings and refusals, and the text of
// a failure into its cause and remedy. Rules are TOML files, whose format docs/rules.md describes.
package rules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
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
	// local holds the entries of the site's and the user's files, weakest first.
	local   []entry
	builtin map[string][]entry
}

// An entry is a [[rule]] or a [[signature]].
type entry struct {
	*node
	id string
	// file is "" for a built-in entry.
	file string
	line int
}

func (e entry) disabled() bool { return e.get("disabled").isTrue() }

// Load returns the built-in rules, amended by files in order. A file that does not exist is passed
// over. Top-level keys other than version are settings, and not ours to judge.
func Load(sys machine.System, files []string) (*Set, error) {
	set := &Set{builtin: map[string][]entry{}}
	for _, file := range files {
		text, err := sys.ReadText(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, job.Usagef("cannot read the rule file %s: %w", file, err)
		}
		if err := set.add(file, text); err != nil {
			return nil, job.Usagef("%w", locate(file, text, err))
		}
	}
	return set, nil
}

func (s *Set) add(file, text string) error {
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		return err
	}
	document, err := parseDocument(text)
	if err != nil {
		return err
	}
	if err := checkDocument(document); err != nil {
		return err
	}
	line, counted := 1, 0
	for _, e := range entriesOf(document) {
		if e.disabled() && e.effect() == "" {
			if err := s.checkKnown(e); err != nil {
				return err
			}
		}
		line, counted = line+strings.Count(text[counted:e.offset], "\n"), e.offset
		e.file, e.line = file, line
		s.local = append(slices.DeleteFunc(s.local, func(old entry) bool { return old.id == e.id }), e)
	}
	return nil
}

// checkKnown refuses to switch off an id that nothing has, which would leave the intended rule on.
func (s *Set) checkKnown(e entry) error {
	const marker = "\nid = \""
	var ids []string
	for _, topic := range builtinTopics {
		for _, rest := range strings.Split(builtinText(topic), marker)[1:] {
			id, _, _ := strings.Cut(rest, `"`)
			ids = append(ids, id)
		}
	}
	for _, old := range s.local {
		ids = append(ids, old.id)
	}
	if slices.Contains(ids, e.id) {
		return nil
	}
	return e.get("id").mistakef("there is no rule %q to switch off%s; `mpishim rules` lists them", e.id, suggestion(e.id, ids))
}

// entriesOf lists a document's entries in the order written.
func entriesOf(document *node) []entry {
	var entries []entry
	for _, table := range slices.Concat(document.get(kindRule).values(), document.get(kindSignature).values()) {
		entries = append(entries, entry{node: table, id: table.get("id").value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.offset - b.offset })
	return entries
}

func builtinText(topic string) string {
	data, _ := builtinFiles.ReadFile("builtin/" + topic + ".toml")
	return string(data)
}

// builtinEntries parses a built-in file on first use. The tests check these files, so a launch need not.
func (s *Set) builtinEntries(topic string) []entry {
	if s.builtin[topic] == nil {
		document, err := parseDocument(builtinText(topic))
		if err != nil {
			panic(fmt.Sprintf("built-in rule file %s: %v", topic, err))
		}
		s.builtin[topic] = entriesOf(document)
	}
	return s.builtin[topic]
}

// entries lists the built-in entries of some topics and then the local ones, less those replaced.
func (s *Set) entries(topics []string) []entry {
	var entries []entry
	for _, topic := range topics {
		for _, e := range s.builtinEntries(topic) {
			if !slices.ContainsFunc(s.local, func(local entry) bool { return local.id == e.id }) {
				entries = append(entries, e)
			}
		}
	}
	return append(entries, s.local...)
}

func (s *Set) inForce(kind string, topics []string) []entry {
	return slices.DeleteFunc(s.entries(topics), func(e entry) bool { return e.key != kind || e.disabled() })
}

// IsBuiltIn reports whether an Assignment's rule is one of ours, as against a file's or the hook.
func (s *Set) IsBuiltIn(id string) bool {
	return id != hookID && !slices.ContainsFunc(s.local, func(e entry) bool { return e.id == id })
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
	for _, e := range s.entries(builtinTopics) {
		item := Listing{
			ID: e.id, Kind: e.key, Origin: "built-in", Disabled: e.disabled(), Effect: e.effect(),
			Reason: e.get("reason").value() + e.get("cause").value(), Source: e.get("source").value(),
		}
		if e.file != "" {
			item.Origin = fmt.Sprintf("%s:%d", e.file, e.line)
		}
		list = append(list, item)
	}
	return list
}

func (e entry) effect() string {
	var effects []string
	for _, action := range e.items {
		switch action.key {
		case "set":
			for _, variable := range action.items {
				effects = append(effects, variable.key+"="+variable.text)
			}
		case "exclude":
			for _, variable := range action.items {
				effects = append(effects, variable.key+" without "+strings.Join(variable.texts(), ","))
			}
		case "mode":
			effects = append(effects, action.text+" mode")
		case "warn", "refuse":
			effects = append(effects, action.key)
		case "cause":
			effects = append(effects, "explain")
		}
	}
	return strings.Join(effects, "; ")
}
