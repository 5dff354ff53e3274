package names

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"mpishim/pmi"
)

func jobs(t *testing.T, hosts ...string) (folder string, all []*Folder) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "names")
	for i, host := range hosts {
		all = append(all, InFolder(folder, pmi.WorldName(uint64(i), 0), host))
	}
	return folder, all
}

func add(t *testing.T, f *Folder, name pmi.Name) {
	t.Helper()
	if err := f.Add(name); err != nil {
		t.Fatal(err)
	}
}

func value(f *Folder, key string) string {
	name, _ := f.Find(key)
	return name.Value
}

func TestTheNewestNameStandsUntilItsJobEnds(t *testing.T) {
	folder, job := jobs(t, "a", "b", "c")
	add(t, job[0], pmi.Name{Key: "../k", Value: "old"})
	add(t, job[1], pmi.Name{Key: "../k", Value: "new"})
	for i, want := range []string{"new", "old", ""} {
		if got := value(job[2], "../k"); got != want || job[2].Remove("../k") {
			t.Errorf("after %d ends: got %q, want %q", i, got, want)
		}
		job[(4-i)%3].Close()
	}
	if _, err := os.Stat(folder); err == nil {
		t.Error("the folder is left")
	}
}

func TestNamesThatAreReadOnceQueue(t *testing.T) {
	_, job := jobs(t, "a", "b")
	defer job[0].Close()
	add(t, job[0], pmi.Name{Key: "k", Value: "1", Once: true})
	add(t, job[0], pmi.Name{Key: "k", Value: "2", Once: true, Typed: true})
	if first := value(job[1], "k"); first != "1" || job[0].Unread("k") != 1 {
		t.Errorf("got %q first", first)
	}
	if second, _ := job[1].Find("k"); second != (pmi.Name{Key: "k", Value: "2", Once: true, Typed: true}) || value(job[1], "k") != "" {
		t.Errorf("got %+v second", second)
	}
}

func TestAKilledJobsNamesAreIgnored(t *testing.T) {
	folder, job := jobs(t, "a", "b", "a")
	add(t, job[0], pmi.Name{Key: "k", Value: "v"})
	close(job[0].stop)
	_ = job[0].own.Close() // as the kernel does
	if value(job[1], "k") != "v" {
		t.Error("another host takes a free lock for a death, though locks may not reach it")
	}
	if err := os.Chtimes(job[0].file(job[0].job), time.Time{}, time.Now().Add(-maxSilence)); err != nil || value(job[1], "k") != "" {
		t.Errorf("another host still sees the name (%v)", err)
	}
	got := value(job[2], "k")
	if left, _ := os.ReadDir(folder); got != "" || len(left) > 0 {
		t.Errorf("its own host finds %q and leaves %v", got, left)
	}
}

func TestAFolderThatOthersCanWriteIsNotUsed(t *testing.T) {
	folder, job := jobs(t, "a", "a")
	defer job[0].Close()
	add(t, job[0], pmi.Name{Key: "k", Value: "v"})
	if err := os.Chmod(folder, 0o777); err != nil || value(job[1], "k") != "" || job[0].Add(pmi.Name{Key: "l"}) == nil {
		t.Errorf("it was used (%v)", err)
	}
}
