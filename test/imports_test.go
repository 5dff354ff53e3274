package test

import (
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists the rooms from the bottom up. A room may import those of the layers below its own. A
// folder belongs to the room with the longest name that it lies in.
var layers = [][]string{
	{"internal/intset", "internal/comments", "internal/shell", "internal/suggest"},
	{"internal/hostlist", "slots"},
	{"job"},
	{"internal/machine", "internal/mca", "preflight", "report/planjson"},
	{"schedulers"},
	{"mpi"},
	{"pmi", "hardware", "placement", "wrapper"},
	{"config", "dialect", "rules", "survey"},
	{"launcher"},
	{"plan"},
	{"report"},
	{"commands"},
	{"."},
}

// A plan uses the launcher's types, but runs nothing; the launcher runs plans, but makes none.
var (
	planMayImport     = []string{"launcher/foreign", "launcher/link", "launcher/process"}
	launcherMayNotUse = []string{"config", "dialect", "placement", "rules"}
)

func roomOf(folder string) (room string, layer int) {
	for ; ; folder = path.Dir(folder) {
		layer = slices.IndexFunc(layers, func(rooms []string) bool { return slices.Contains(rooms, folder) })
		if layer >= 0 || !strings.Contains(folder, "/") {
			return folder, layer
		}
	}
}

func TestImportsLeadOnlyDown(t *testing.T) {
	for name, text := range filesOf(t, func(name string) bool {
		return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, "test/")
	}) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		room, layer := roomOf(path.Dir(name))
		if layer < 0 {
			t.Errorf("%s is in no layer", room)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "mpishim/")
			other, otherLayer := roomOf(imported)
			switch {
			case imported == "testing" && !strings.HasSuffix(path.Dir(name), "test"), ours && strings.HasSuffix(imported, "test"):
				t.Errorf("%s is shipped, but imports %s", name, imported)
			case !ours || other == room:
			case otherLayer < 0 || otherLayer >= layer,
				room == "plan" && other == "launcher" && !slices.Contains(planMayImport, imported),
				room == "launcher" && slices.Contains(launcherMayNotUse, other):
				t.Errorf("%s must not import %s", name, imported)
			}
		}
	}
}
