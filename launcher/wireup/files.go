package wireup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/trace"
)

const (
	sharedMemory = "/dev/shm"
	// ledgerName is the file in a scratch folder that lists the job's files in shared memory, each
	// ended by a NUL. Its owner holds a lock on it for as long as it lives.
	ledgerName = "ledger"
)

// jobFiles are what a job has made on this host and must remove.
type jobFiles struct {
	log *trace.Log
	// parents lists the places to try for the scratch folder.
	parents []string
	folder  string
	ledger  *os.File
	owned   []ownedFile
	folders map[string]bool // whether to remove what is in each
	tidying sync.WaitGroup
}

type ownedFile struct {
	owner job.RankID
	path  string
}

// scratch returns the job's private folder, which is made on first use, or "" when there can be none.
func (f *jobFiles) scratch() string {
	for f.folder == "" && len(f.parents) > 0 {
		parent := f.parents[0]
		if f.parents = f.parents[1:]; !filepath.IsAbs(parent) {
			continue
		}
		if err := f.makeScratch(parent); err != nil {
			f.log.Note("cannot make a scratch folder", "error", err)
			continue
		}
		f.tidying.Go(func() { removeAbandonedIn(parent) })
	}
	return f.folder
}

// scratchPrefix names the host too: TMPDIR may be shared by hosts that do not share locks.
func scratchPrefix() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("mpishim.%s.%d.", strings.ReplaceAll(host, "/", "_"), os.Geteuid())
}

func (f *jobFiles) makeScratch(parent string) error {
	folder, err := os.MkdirTemp(parent, scratchPrefix())
	if err != nil {
		return err
	}
	ledger, err := os.CreateTemp(folder, "")
	if err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	// The ledger gets its name only once it is locked. With no lock to be had, no later job will remove it.
	if unix.Flock(int(ledger.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		_ = os.Rename(ledger.Name(), filepath.Join(folder, ledgerName))
	}
	f.folder, f.ledger = folder, ledger
	return nil
}

func (f *jobFiles) addFile(file ownedFile) {
	if slices.Contains(f.owned, file) {
		return
	}
	f.owned = append(f.owned, file)
	if f.ledger != nil && filepath.Dir(file.path) == sharedMemory {
		_, err := f.ledger.WriteString(file.path + "\x00")
		f.note(err)
	}
}

func (f *jobFiles) removeFilesOf(owner job.RankID) {
	f.owned = slices.DeleteFunc(f.owned, func(file ownedFile) bool {
		if file.owner == owner {
			f.note(removeOwn(file.path))
		}
		return file.owner == owner
	})
}

func (f *jobFiles) removeAll() {
	f.tidying.Wait()
	for _, file := range f.owned {
		f.note(removeOwn(file.path))
	}
	for folder, recursive := range f.folders {
		if recursive && isOwn(folder) {
			f.note(os.RemoveAll(folder))
		} else {
			f.note(removeOwn(folder))
		}
	}
	if f.ledger != nil {
		// On NFS an open file would keep its folder.
		f.note(errors.Join(f.ledger.Close(), os.RemoveAll(f.folder)))
	}
	f.owned, f.folders, f.ledger, f.parents = nil, nil, nil, nil
}

func (f *jobFiles) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.log.Note("cannot clean up", "error", err)
	}
}

func isOwn(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	status, ok := info.Sys().(*syscall.Stat_t)
	return ok && status.Uid == uint32(os.Geteuid()) && info.Mode()&fs.ModeSymlink == 0
}

func removeOwn(path string) error {
	if !isOwn(path) {
		return nil
	}
	return os.Remove(path)
}

// scratchParents lists the places for a scratch folder, the best first.
func scratchParents(env job.Env) []string { return []string{env.Get("TMPDIR"), "/tmp", sharedMemory} }

// RemoveAbandoned removes the scratch folders and shared-memory files of this user's killed agents on this host.
func RemoveAbandoned(env job.Env) {
	for _, parent := range scratchParents(env) {
		if filepath.IsAbs(parent) {
			removeAbandonedIn(parent)
		}
	}
}

// removeAbandonedIn removes what this user's killed agents left in a folder. What it cannot, it leaves for the next.
func removeAbandonedIn(parent string) {
	entries, _ := os.ReadDir(parent)
	prefix := scratchPrefix()
	for _, entry := range entries {
		if folder := filepath.Join(parent, entry.Name()); strings.HasPrefix(entry.Name(), prefix) && isOwn(folder) {
			removeIfAbandoned(folder)
		}
	}
}

func removeIfAbandoned(folder string) {
	ledger, err := os.OpenFile(filepath.Join(folder, ledgerName), os.O_RDWR, 0)
	if err != nil {
		return
	}
	abandoned := unix.Flock(int(ledger.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
	if _ = ledger.Close(); !abandoned {
		return
	}
	paths, _ := os.ReadFile(ledger.Name())
	for path := range strings.SplitSeq(string(paths), "\x00") {
		if filepath.Dir(path) == sharedMemory {
			_ = removeOwn(path)
		}
	}
	_ = os.RemoveAll(folder)
}
