package wireup

import (
	"os"
	"path/filepath"
	"testing"

	"mpishim/job"
	"mpishim/pmi/pmitest"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestOnlyAbandonedScratchFoldersAreRemoved(t *testing.T) {
	parent := t.TempDir()
	begin := func() *jobFiles {
		f := &jobFiles{log: nil, parents: []string{filepath.Join(parent, "missing"), parent}}
		f.scratch()
		f.tidying.Wait()
		return f
	}
	running, killed := begin(), begin()
	must(t, killed.ledger.Close())
	next := begin()
	if !exists(running.folder) || exists(killed.folder) {
		t.Errorf("the running job's folder exists: %v; the killed one's: %v", exists(running.folder), exists(killed.folder))
	}
	running.removeAll()
	next.removeAll()
	if left, err := os.ReadDir(parent); len(left) > 0 || err != nil {
		t.Errorf("left: %v, %v", left, err)
	}
}

func TestRegisteredFilesGoWithTheirRankAndFoldersWithTheJob(t *testing.T) {
	s, _ := start(t, pmitest.World(0, 0, 0))
	folder := t.TempDir()
	first, second := filepath.Join(folder, "0"), filepath.Join(folder, "1")
	for rank, path := range []string{first, second} {
		must(t, os.WriteFile(path, nil, 0o600))
		site{s}.RemoveFile(job.RankID{Rank: rank}, path)
	}
	site{s}.RemoveFolder(folder, true)
	if s.Exited(job.RankID{}); exists(first) || !exists(second) {
		t.Errorf("after rank 0: its file exists: %v; rank 1's: %v", exists(first), exists(second))
	}
	if s.Close(); exists(folder) {
		t.Error("the folder is left")
	}
}
