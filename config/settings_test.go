package config

import (
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/dialect"
	"mpishim/internal/machine"
	"mpishim/job"
)

func TestOfferedValuesAreAccepted(t *testing.T) {
	for _, row := range Table() {
		for _, choice := range row.Choices {
			if err := row.set(choice); err != nil {
				t.Errorf("--shim-%s %s: %v", row.Name, choice, err)
			}
		}
	}
	sys := machine.System{FS: machine.RootFS(t.TempDir()), Dir: "/"}
	for _, entry := range dialect.Catalog() {
		for _, choice := range entry.Choices {
			if _, err := dialect.Parse(job.DialectOpenMPI5, []string{entry.Flags[0], choice, "app"}, sys); err != nil {
				t.Errorf("%s %s: %v", entry.Flags[0], choice, err)
			}
		}
	}
}

func TestANoBreakSpaceIsNamed(t *testing.T) {
	sys := machine.System{Dir: "/", FS: fstest.MapFS{"pasted": {Data: []byte("version = 1\ngrace =\u00a0\"5s\"\n")}}}
	if _, err := Load(sys, map[string]string{"config": "pasted"}); err == nil || !strings.Contains(err.Error(), "pasted:2: the line has a no-break space") {
		t.Errorf("got %v", err)
	}
}
