package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"mpishim/internal/suggest"
	"mpishim/job"
)

// formatVersion is the only version of the format so far.
const formatVersion = "1"

// A check finds the mistakes in one value.
type check func(*node) error

func checkDocument(document *node) error {
	version, holdsEntries := document.get("version"), false
	if version != nil && (version.kind != unstable.Integer || version.text != formatVersion) {
		return version.mistakef("this mpishim reads only version = %s (a number, without quotes) of the rule format", formatVersion)
	}
	kinds := []string{kindRule, kindSignature}
	for _, item := range document.items {
		isTables := len(item.values()) > 0 && item.values()[0].kind == unstable.Table
		switch known := slices.Contains(kinds, item.key); {
		case !known && isTables:
			return item.mistakef("unknown table %q%s", item.key, suggestion(item.key, kinds))
		case !known:
			continue
		case item.kind != unstable.Array || slices.ContainsFunc(item.items, func(n *node) bool { return n.kind != unstable.Table }):
			return item.mistakef("begin each %s with [[%[1]s]]", item.key)
		}
		holdsEntries = true
	}
	if holdsEntries && version == nil {
		return document.mistakef("a file with rules must begin with version = %s", formatVersion)
	}
	seen := map[string]bool{}
	for _, e := range entriesOf(document) {
		if err := checkEntry(e); err != nil {
			return err
		}
		if seen[e.id] {
			return e.get("id").mistakef("the id %q stands twice in this file", e.id)
		}
		seen[e.id] = true
	}
	return nil
}

func checkEntry(e entry) error {
	conditions := func(table *node) error { return checkConditions(table, e.key) }
	message := func(n *node) error { return checkMessage(n, e) }
	keys := map[string]check{
		"id": isText, "source": isText, "reason": isText, "disabled": isBool,
		"when": conditions, "unless": each(conditions),
	}
	required, actions := []string{"id", "cause", "remedy", "when"}, []string{"cause"}
	if e.key == kindSignature {
		keys["cause"], keys["remedy"] = message, message
	} else {
		required, actions = []string{"id", "reason"}, []string{"set", "exclude", "mode", "warn", "refuse"}
		keys["set"], keys["exclude"] = byVariable(isValue), byVariable(each(isText))
		keys["warn"], keys["refuse"], keys["optional"], keys["yields_to"] = message, message, isBool, each(isText)
		keys["mode"] = oneOf(string(job.ModeNative), string(job.ModeDirect), string(job.ModeVendor))
	}
	if err := checkTable(e.node, keys, "key"); err != nil {
		return err
	}
	if e.disabled() {
		required = []string{"id"}
	}
	for _, key := range required {
		if e.get(key) == nil {
			return e.mistakef("this %s has no %q", e.key, key)
		}
	}
	if !e.disabled() && !slices.ContainsFunc(actions, func(key string) bool { return e.get(key) != nil }) {
		return e.mistakef("rule %q does nothing; give it one of %s", e.id, strings.Join(actions, ", "))
	}
	if mode := e.get("when").get("mode"); mode != nil && e.get("mode") != nil {
		return mode.mistakef("a rule that chooses the mode cannot also depend on it")
	}
	return nil
}

func checkConditions(table *node, kind string) error {
	keys := map[string]check{everyHost: isBool}
	for _, c := range conditions {
		if !c.afterRun || kind == kindSignature {
			keys[c.key] = c.check
		}
	}
	return checkTable(table, keys, "condition")
}

func checkTable(table *node, keys map[string]check, what string) error {
	if table.kind != unstable.Table {
		return table.mistakef("%s must be a table, as in %[1]s.flavor = \"intel\"", table.key)
	}
	for _, item := range table.items {
		if keys[item.key] == nil {
			var known []string
			for key := range keys {
				known = append(known, key)
			}
			slices.Sort(known)
			return item.mistakef("unknown %s %q%s", what, item.key, suggestion(item.key, known))
		}
		if err := keys[item.key](item); err != nil {
			return err
		}
	}
	return nil
}

func suggestion(word string, known []string) string {
	if nearest, _ := suggest.Nearest(word, known); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// checkMessage finds placeholders that nothing would fill.
func checkMessage(n *node, e entry) error {
	if err := isText(n); err != nil {
		return err
	}
	known := slices.Clone(placeholders)
	for _, pattern := range e.get("when").get("printed").texts() {
		if compiled, err := regexp.Compile(pattern); err == nil {
			known = append(known, compiled.SubexpNames()...)
		}
	}
	var err error
	fill(n.text, func(name string) (string, bool) {
		if err == nil && !slices.Contains(known, name) && !strings.HasPrefix(name, envPlaceholder) {
			err = n.mistakef("unknown placeholder {%s}%s", name, suggestion(name, known))
		}
		return "", false
	})
	return err
}

// each accepts one value or a list of them.
func each(one check) check {
	return func(n *node) error {
		if len(n.values()) == 0 {
			return n.mistakef("the list for %s is empty", n.key)
		}
		for _, value := range n.values() {
			if err := one(value); err != nil {
				return err
			}
		}
		return nil
	}
}

func byVariable(one check) check {
	return func(table *node) error {
		if table.kind != unstable.Table {
			return table.mistakef("%s must be a table of variables, as in %[1]s.NAME = \"…\"", table.key)
		}
		for _, item := range table.items {
			if !isVariableName(item.key) {
				return item.mistakef("%q cannot be the name of a variable", item.key)
			}
			if err := one(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func isVariableName(name string) bool { return name != "" && !strings.ContainsAny(name, "= \t\n\x00") }

func oneOf(words ...string) check {
	return func(n *node) error {
		if n.kind != unstable.String || !slices.Contains(words, n.text) {
			return n.mistakef("%s cannot be %q%s; it is one of %s", n.key, n.text, suggestion(n.text, words), strings.Join(words, ", "))
		}
		return nil
	}
}

func isText(n *node) error {
	if n.kind != unstable.String || n.text == "" {
		return n.mistakef("%s must be some text in quotes", n.key)
	}
	return nil
}

func isValue(n *node) error {
	if n.kind != unstable.String && isCount(n) != nil || strings.Contains(n.text, "\x00") {
		return n.mistakef("the value of %s must be text in quotes", n.key)
	}
	return nil
}

func isBool(n *node) error {
	if n.kind != unstable.Bool {
		return n.mistakef("%s must be true or false", n.key)
	}
	return nil
}

func isCount(n *node) error {
	if _, err := strconv.ParseUint(n.text, 10, 31); n.kind != unstable.Integer || err != nil {
		return n.mistakef("%s must be a whole number", n.key)
	}
	return nil
}

func isPattern(n *node) error {
	if err := isText(n); err != nil {
		return err
	}
	if _, err := regexp.Compile(n.text); err != nil {
		return n.mistakef("%s: %v", n.key, err)
	}
	return nil
}

func isRange(n *node) error {
	if _, err := parseRange(n.text); n.kind != unstable.String || err != nil {
		return n.mistakef(`%s must be a version or a range in quotes, such as "4.1" or ">=4.0.2, <4.0.6"`, n.key)
	}
	return nil
}
