package rules

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mpishim/internal/suggest"
)

// A mistake is an error in a rule file.
type mistake struct {
	text string
	// line is the decoder's, or that of the entry. keys and then value lead on from there to the very line.
	line  int
	keys  []string
	value string
}

func (m *mistake) Error() string { return m.text }

func mistakeAt(key, format string, args ...any) *mistake {
	return &mistake{text: fmt.Sprintf(format, args...), keys: []string{key}}
}

// decodeFile reads and checks a site's or a user's file.
func decodeFile(text string) (*document, *mistake) {
	var d document
	err := decodeStrictly(text, &d)
	if d.Version != nil && fmt.Sprint(d.Version) != fmt.Sprint(formatVersion) {
		return nil, mistakeAt("version", "this mpishim reads only version = %d of the rule format", formatVersion)
	}
	if err != nil {
		m := explainDecoder(err, "key")
		if lines := strings.Split(text, "\n"); m.line > 0 && m.line <= len(lines) && strings.Contains(lines[m.line-1], "\u00a0") {
			m.text = "this line holds a no-break space, as text that is copied from a web page may; type a plain one"
		}
		return nil, m
	}
	if d.Version == nil && len(d.Rules)+len(d.Signatures) > 0 {
		return nil, &mistake{text: fmt.Sprintf("a file with rules must begin with version = %d", formatVersion)}
	}
	d.findLines(text)
	return &d, d.check()
}

// decodeStrictly refuses unknown keys, but for plain ones at the top: those are settings.
func decodeStrictly(text string, into any) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		unknown.Errors = slices.DeleteFunc(unknown.Errors, func(e toml.DecodeError) bool {
			return len(e.Key()) == 1 && !strings.HasSuffix(e.Error(), "table")
		})
		if len(unknown.Errors) == 0 {
			return nil
		}
	}
	return err
}

// explainDecoder words go-toml's error in the terms of the manual. An unknown key is called a noun.
func explainDecoder(err error, noun string) *mistake {
	fault, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return &mistake{text: err.Error()}
	}
	m := &mistake{text: strings.TrimPrefix(fault.Error(), "toml: ")}
	m.line, _ = fault.Position()
	if _, unknown := errors.AsType[*toml.StrictMissingError](err); unknown {
		m.text, m.value = unknownKey(fault.Key(), noun), fault.Key()[len(fault.Key())-1]
	} else if strings.HasPrefix(m.text, "cannot decode") {
		m.text = wrongType(m.text)
	}
	return m
}

func unknownKey(path toml.Key, noun string) string {
	key, known := path[len(path)-1], keysOf(reflect.TypeFor[conditions]())
	switch entryKeys := append(keysOf(reflect.TypeFor[rule]()), keysOf(reflect.TypeFor[signature]())...); {
	case len(path) > 2 && path[len(path)-2] == "default":
		known = keysOf(reflect.TypeFor[defaults]())
	case len(path) == 1:
		noun, known = "table", []string{kindRule, kindSignature}
	// The decoder leaves an inline table's own key out of the path.
	case noun == "condition" || slices.Contains(path, "when") || suggestion(key, entryKeys) == "" && suggestion(key, known) != "":
		noun = "condition"
	default:
		known = entryKeys
	}
	return fmt.Sprintf("unknown %s %q%s", noun, key, suggestion(key, known))
}

// wrongType says what the format wants, where the decoder names a Go field and type.
func wrongType(message string) string {
	found := regexp.MustCompile(`(?:\.(\w+) of type|into) (\S+)$`).FindStringSubmatch(message)
	if found == nil {
		return message
	}
	key, wanted := "the value", "some text in quotes"
	for _, table := range []reflect.Type{reflect.TypeFor[conditions](), reflect.TypeFor[rule](), reflect.TypeFor[signature](), reflect.TypeFor[document]()} {
		if field, ok := table.FieldByName(found[1]); ok {
			key = field.Tag.Get("toml")
		}
	}
	switch goType := found[2]; {
	case key == kindRule || key == kindSignature:
		return fmt.Sprintf("begin each %s with [[%[1]s]]", key)
	case strings.HasPrefix(goType, "map["):
		wanted = fmt.Sprintf(`a table of variables, as in %s.NAME = "…"`, key)
	case strings.HasSuffix(goType, "conditions"):
		wanted = `a table, as in when.flavor = "intel"`
	case strings.HasSuffix(goType, "defaults"):
		wanted = `a table, as in default.bind_to = "core"`
	case goType == "bool":
		wanted = "true or false"
	case goType == "uint32":
		wanted = "a whole number"
	}
	return key + " must be " + wanted
}

func keysOf(table reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(table) {
		if key := field.Tag.Get("toml"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// synonym gives the condition that a scheduler's or a launcher's word stands for, or "".
func synonym(word string) string {
	return map[string]string{
		"partition": "queue", "executable": "program", "command": "program",
		"ranks": "rank_count", "tasks": "rank_count", "ntasks": "rank_count", "np": "rank_count",
		"nodes": "host_count", "node_count": "host_count", "node": "host", "hostname": "host",
		"ppn": "ranks_on_host", "ranks_per_host": "ranks_on_host", "ranks_per_node": "ranks_on_host",
	}[word]
}

func suggestion(word string, known []string) string {
	if meant := synonym(word); meant != "" && slices.Contains(known, meant) {
		return fmt.Sprintf(" (did you mean %q?)", meant)
	}
	if nearest, _ := suggest.Nearest(word, known); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// findLines notes where each entry begins, which the decoder does not tell.
func (d *document) findLines(text string) {
	rules, signatures := d.Rules, d.Signatures
	for i, line := range strings.Split(text, "\n") {
		header, _, closed := strings.Cut(strings.TrimSpace(line), "]]")
		if !closed || !strings.HasPrefix(header, "[[") {
			continue
		}
		switch kind := strings.ToLower(strings.Trim(header, "[ \t\"'")); {
		case kind == kindRule && len(rules) > 0:
			rules[0].line, rules = i+1, rules[1:]
		case kind == kindSignature && len(signatures) > 0:
			signatures[0].line, signatures = i+1, signatures[1:]
		}
	}
}

// lineIn follows the mistake's keys and value through the file, as far as they can be found.
func (m *mistake) lineIn(text string) int {
	var patterns []string
	for _, key := range m.keys {
		patterns = append(patterns, `(?i)^[^#]*\b`+regexp.QuoteMeta(key)+`["']?\s*[=.\]]`)
	}
	if m.value != "" {
		patterns = append(patterns, `^[^#]*`+regexp.QuoteMeta(m.value))
	}
	lines := strings.Split(text, "\n")
	line := min(cmp.Or(m.line, 1), len(lines))
	for _, pattern := range patterns {
		if compiled, err := regexp.Compile(pattern); err == nil {
			line += max(0, slices.IndexFunc(lines[line-1:], compiled.MatchString))
		}
	}
	return line
}
