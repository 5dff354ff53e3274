package rules

import (
	"strings"
	"testing"
)

// A launch trusts the built-in files, so they meet a site's checks here.
func TestBuiltinFilesAreValid(t *testing.T) {
	for _, topic := range builtinTopics {
		if err := (&Set{}).add(topic, builtinText(topic)); err != nil {
			t.Error(locate(topic, builtinText(topic), err))
		}
	}
	files, err := builtinFiles.ReadDir("builtin")
	if err != nil || len(files) != len(builtinTopics) {
		t.Errorf("builtin/ has %d files for %d topics (%v)", len(files), len(builtinTopics), err)
	}
}

func TestEveryBuiltinEntryHasItsOwnIDAndAPublicSource(t *testing.T) {
	set, seen := load(t), map[string]bool{}
	for _, e := range set.entries(builtinTopics) {
		if seen[e.id] || set.checkKnown(e) != nil || !strings.HasPrefix(e.get("source").value(), "https://") {
			t.Errorf("%s: repeated, or not written as id = \"…\", or without a source", e.id)
		}
		seen[e.id] = true
	}
}

func load(t *testing.T) *Set { return &Set{builtin: map[string][]entry{}} }
