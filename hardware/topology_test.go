package hardware

import (
	"fmt"
	"io/fs"
	"reflect"
	"testing"
	"testing/fstest"

	"mpishim/internal/intset"
	"mpishim/job"
)

// sysfsOf writes the files by which Linux describes a topology.
func sysfsOf(t *testing.T, synthetic string) (fstest.MapFS, job.Topology) {
	t.Helper()
	topology, err := Synthetic(synthetic)
	if err != nil {
		t.Fatal(err)
	}
	root := fstest.MapFS{}
	write := func(name string, value any) { root[name] = &fstest.MapFile{Data: fmt.Appendln(nil, value)} }
	write(cpuFolder+"/online", topology.Usable())
	for _, cpu := range topology.CPUs {
		sharing := func(level job.Level) intset.Set {
			var ids []int
			for _, other := range topology.CPUs {
				if other.Object(level) == cpu.Object(level) {
					ids = append(ids, other.ID)
				}
			}
			return intset.New(ids...)
		}
		folder := fmt.Sprintf("%s/cpu%d/", cpuFolder, cpu.ID)
		write(folder+"topology/thread_siblings_list", sharing(job.LevelCore))
		write(folder+"topology/core_siblings_list", sharing(job.LevelPackage))
		write(fmt.Sprintf("%s/node%d/cpulist", nodeFolder, cpu.Node), sharing(job.LevelNUMA))
		for index, level := range []job.Level{job.LevelL1, job.LevelL1, job.LevelL2, job.LevelL3} {
			write(fmt.Sprintf("%scache/index%d/level", folder, index), max(index, 1))
			write(fmt.Sprintf("%scache/index%d/shared_cpu_list", folder, index), sharing(level))
		}
	}
	return root, topology
}

func TestTopologyReadsBackWhatSysfsDescribes(t *testing.T) {
	for _, synthetic := range []string{
		"package:2 numa:2 l3:2 core:2 pu:2(indexes=2*16:1*2)",
		"package:2 numa:1 core:2 pu:1(indexes=0,2,1,3)",
		"package:1 l3:1 numa:2 l2:2 l1:2 core:1 pu:1",
	} {
		root, want := sysfsOf(t, synthetic)
		if got, err := Topology(root, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v\nwant %v", synthetic, got, err, want)
		}
	}
}

func TestTopologyKeepsToTheAllowedCPUs(t *testing.T) {
	root, all := sysfsOf(t, "package:2 core:2 pu:2")
	if got, err := Topology(root, intset.Set{5, 6}); err != nil || !reflect.DeepEqual(got.CPUs, all.CPUs[5:7]) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTopologyWithoutSysfsHasACoreForEachCPU(t *testing.T) {
	got, err := Topology(fstest.MapFS{}, intset.Set{2, 3})
	if want := []job.CPU{{ID: 2}, {ID: 3, Core: 1, L1: 1, L2: 1}}; err != nil || !reflect.DeepEqual(got.CPUs, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

type countingSysfs struct {
	fs.FS
	opened *int
}

func (c countingSysfs) Open(name string) (fs.File, error) {
	*c.opened++
	return c.FS.Open(name)
}

func TestTopologyReadsAboutOneFileForEachCore(t *testing.T) {
	root, _ := sysfsOf(t, "package:2 numa:4 l3:2 core:8 pu:2")
	opened := 0
	if _, err := Topology(countingSysfs{root, &opened}, nil); err != nil || opened > 128+40 {
		t.Errorf("opened %d files for 128 cores, %v", opened, err)
	}
}

func TestSyntheticRefusesWhatIsNoTopology(t *testing.T) {
	for _, text := range []string{"", "rack:2", "core:0", "core", "core:999 pu:999", "pu:2(indexes=0,0)", "pu:2(indexes=0)"} {
		if _, err := Synthetic(text); job.StatusOf(err) != job.StatusUsage {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
