package commands

import (
	"slices"
	"testing"

	"mpishim/dialect"
	"mpishim/internal/machine"
	"mpishim/job"
)

func TestOfferedValuesAreAccepted(t *testing.T) {
	for _, row := range new(settings).table() {
		for _, choice := range choicesIn(row.help) {
			if err := row.set(choice); err != nil {
				t.Errorf("--shim-%s %s: %v", row.name, choice, err)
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

func TestChoicesComeFromAListOnly(t *testing.T) {
	for help, want := range map[string][]string{
		"who starts the ranks: native, direct or vendor": {"native", "direct", "vendor"},
		"none or slurm, in place of the one detected":    {"none", "slurm"},
		"a file or folder to write":                      nil,
	} {
		if got := choicesIn(help); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", help, got, want)
		}
	}
}
