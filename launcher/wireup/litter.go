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

// litter is what a job has made on this host and must remove.
type litter struct {
	log *trace.Log
	// parents lists the places to try for the scratch folder.
	parents  []string
	folder   string
	ledger   *os.File
	files    []ownedFile
	folders  map[string]bool // whether to remove what is in each
	sweeping sync.WaitGroup
}

type ownedFile struct {
	owner job.RankID
	path  string
}

// scratch returns the job's private folder, which is made on first use, or "" when there can be none.
func (l *litter) scratch() string {
	for l.folder == "" && len(l.parents) > 0 {
		parent := l.parents[0]
		if l.parents = l.parents[1:]; !filepath.IsAbs(parent) {
			continue
		}
		if err := l.makeScratch(parent); err != nil {
			l.log.Note("cannot make a scratch folder", "error", err)
			continue
		}
		l.sweeping.Go(func() { sweep(parent) })
	}
	return l.folder
}

// scratchPrefix names the host too: TMPDIR may be shared by hosts that do not share locks.
func scratchPrefix() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("mpishim.%s.%d.", strings.ReplaceAll(host, "/", "_"), os.Geteuid())
}

func (l *litter) makeScratch(parent string) error {
	folder, err := os.MkdirTemp(parent, scratchPrefix())
	if err != nil {
		return err
	}
	ledger, err := os.CreateTemp(folder, "")
	if err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	// The ledger gets its name only once it is locked. With no lock to be had, no sweep will find it.
	if unix.Flock(int(ledger.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		_ = os.Rename(ledger.Name(), filepath.Join(folder, ledgerName))
	}
	l.folder, l.ledger = folder, ledger
	return nil
}

func (l *litter) addFile(file ownedFile) {
	if slices.Contains(l.files, file) {
		return
	}
	l.files = append(l.files, file)
	if l.ledger != nil && filepath.Dir(file.path) == sharedMemory {
		_, err := l.ledger.WriteString(file.path + "\x00")
		l.note(err)
	}
}

func (l *litter) removeFilesOf(owner job.RankID) {
	l.files = slices.DeleteFunc(l.files, func(file ownedFile) bool {
		if file.owner == owner {
			l.note(removeOwn(file.path))
		}
		return file.owner == owner
	})
}

func (l *litter) removeAll() {
	l.sweeping.Wait()
	for _, file := range l.files {
		l.note(removeOwn(file.path))
	}
	for folder, recursive := range l.folders {
		if recursive && isOwn(folder) {
			l.note(os.RemoveAll(folder))
		} else {
			l.note(removeOwn(folder))
		}
	}
	if l.ledger != nil {
		// On NFS an open file would keep its folder.
		l.note(errors.Join(l.ledger.Close(), os.RemoveAll(l.folder)))
	}
	l.files, l.folders, l.ledger, l.parents = nil, nil, nil, nil
}

func (l *litter) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.log.Note("cannot clean up", "error", err)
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

// Sweep removes the scratch folders and shared-memory files of this user's killed agents on this host.
func Sweep(env job.Env) {
	for _, parent := range scratchParents(env) {
		if filepath.IsAbs(parent) {
			sweep(parent)
		}
	}
}

// sweep removes what this user's killed agents left in a folder. What it cannot, it leaves for the next.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	prefix := scratchPrefix()
	for _, entry := range entries {
		if folder := filepath.Join(parent, entry.Name()); strings.HasPrefix(entry.Name(), prefix) && isOwn(folder) {
			sweepScratch(folder)
		}
	}
}

func sweepScratch(folder string) {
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
