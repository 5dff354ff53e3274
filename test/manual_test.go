package test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"mpishim/test/rig"
)

// filesOf returns the text of the source tree's files that pass the filter, by path.
func filesOf(t *testing.T, wanted func(name string) bool) map[string]string {
	t.Helper()
	tree, files := os.DirFS(".."), map[string]string{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && wanted(name) {
			var text []byte
			text, err = fs.ReadFile(tree, name)
			files[name] = string(text)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func isPage(name string) bool {
	return name == "README.md" || path.Dir(name) == "docs" && path.Ext(name) == ".md"
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	for _, text := range filesOf(t, func(name string) bool {
		return !strings.Contains(name, "test") && (path.Ext(name) == ".go" || path.Ext(name) == ".toml")
	}) {
		source.WriteString(text)
	}
	cells := regexp.MustCompile("(?m)^\\| (`.*?`) \\|").FindAllStringSubmatch(filesOf(t, isPage)["docs/troubleshooting.md"], -1)
	if len(cells) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, cell := range cells {
		for words := range strings.SplitSeq(strings.Trim(cell[1], "`"), "`, `") {
			if !strings.Contains(source.String(), words) {
				t.Errorf("no message has the words %q", words)
			}
		}
	}
}

func anchorsOf(page string) map[string]bool {
	anchors := map[string]bool{"": true}
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		anchors[strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := filesOf(t, isPage)
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if _, err := os.Stat("../" + target); err != nil || !anchorsOf(pages[target])[link[2]] {
				t.Errorf("%s: nothing is at %s", name, link[0])
			}
		}
		if name != "README.md" && !strings.Contains(pages["README.md"], "("+name) {
			t.Errorf("README.md does not lead to %s", name)
		}
	}
}

// The other pages' examples are run by scripts/manual.
func TestTheTestingPagesScenarioPasses(t *testing.T) {
	example := regexp.MustCompile(`(?m)(^    .*\n)+`).FindString(filesOf(t, isPage)["docs/testing.md"])
	folder := t.TempDir()
	if err := os.Mkdir(folder+"/manual", 0o755); err != nil || example == "" {
		t.Fatalf("the example is %q: %v", example, err)
	}
	if err := os.WriteFile(folder+"/manual/testing.txtar", []byte(example), 0o644); err != nil {
		t.Fatal(err)
	}
	rig.New(t).RunScripts(t, folder)
}
