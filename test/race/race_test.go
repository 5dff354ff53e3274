// Package race runs the scenarios in which most happens at once against a binary that has Go's race detector.
package race

import (
	"debug/buildinfo"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"mpishim/test/rig"
)

func TestUnderTheRaceDetector(t *testing.T) {
	r := rig.NewWithRaceDetector(t)
	info, err := buildinfo.ReadFile(filepath.Join(r.Bin(), "mpishim"))
	if err != nil || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Fatalf("the binary has no race detector: %v", err)
	}
	t.Run("reports arrive", func(t *testing.T) {
		t.Parallel()
		box := r.Sandbox(t)
		box.Need("cluster")
		racy := box.GoBuild("./test/race/testdata/racy")
		for _, way := range []string{"env", "ssh n2", "srun -n1"} {
			box.Run(strings.Fields("on login " + way + " " + racy)...)
			if reports := box.TakeRaces(); len(reports) != 1 || !strings.Contains(reports[0], "DATA RACE") {
				t.Errorf("a race behind %q gave the reports %q", way, reports)
			}
		}
	})
	// Each row is a pattern for scripts, then the variants to prefer.
	for _, row := range []string{
		"launcher/killed_outright ssh:agent slurm:helper", "launcher/status openpbs", "launcher/signals slurm", "launcher/cut_network ssh cut", "launcher/ssh_tree",
		"streams/output ssh", "streams/stdin slurm", "streams/readers local", "streams/partial_lines local",
		"pmi/abort ompi5 ssh", "spawn/names mpich5", "spawn/spawn ompi5 ssh", "pmi/libpmi2",
		"modes/streams direct",
	} {
		words := strings.Fields(row)
		r.RunMatching(t, "../scripts", words[0], words[1:]...)
	}
}
