package pmix

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"mpishim/internal/intset"
	"mpishim/job"
)

// machine returns 32 cores of two threads, numbered as Linux does, spread over packages and NUMA nodes.
func machine(packages, nodes int) job.Topology {
	var topology job.Topology
	for thread := range 64 {
		core := thread / 2
		node := core * nodes / 32
		topology.CPUs = append(topology.CPUs, job.CPU{
			ID: core + thread%2*32, Core: core, L1: core, L2: core, L3: core / 4, NUMA: node, Node: node, Package: core * packages / 32,
		})
	}
	return topology
}

func TestLocalityListsEachLevel(t *testing.T) {
	if got, want := locality(machine(2, 4), intset.Set{15, 16, 48}), "SK0-1:L33-4:L215-16:L115-16:CR15-16:HT30,32-33:NM1-2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoTopologyIsSharedWhenItsLevelsDoNotNest(t *testing.T) {
	if xml := topologyXML(machine(2, 3)); xml != "" {
		t.Error(xml)
	}
}

func TestHwlocReadsTheSharedTopology(t *testing.T) {
	if _, err := exec.LookPath("hwloc-calc"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs hwloc-calc")
	}
	for _, c := range []struct {
		packages, nodes int
		object, want    string
	}{
		{2, 4, "numa:1", "0x0000ff00,0x0000ff00\n"},
		{2, 4, "package:1.core:0", "0x00010000,0x00010000\n"},
		{2, 1, "package:1", "0xffff0000,0xffff0000\n"},
		{1, 1, "numa:0", "0xffffffff,0xffffffff\n"},
	} {
		file := filepath.Join(t.TempDir(), "topology.xml")
		if err := os.WriteFile(file, []byte(topologyXML(machine(c.packages, c.nodes))), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := exec.Command("hwloc-calc", "--input", file, c.object).CombinedOutput(); string(got) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
