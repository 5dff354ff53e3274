package names

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"mpishim/pmi"
)

const (
	// A job touches its own file every beat. Where locks do not reach other hosts, it counts as gone after maxSilence.
	beat, maxSilence = 5 * time.Second, 30 * time.Second
	// maxKept is how long the files of a silent job of another host are spared, since it may only be suspended.
	maxKept = 24 * time.Hour
	// Each name's file ends in one of these.
	plainText, typed, textOnce, typedOnce = "text", "typed", "text-once", "typed-once"
)

// A Folder is a pmi.Registry in the file system. It makes no file until a name is added, and the caller must Close it.
//
//	JOB                  holds the name of the launcher's host, and is locked while the job runs
//	JOB.DIGEST.TIME.KIND holds a value, where DIGEST is of its key
type Folder struct {
	path, job, host string
	own             *os.File
	stop            chan struct{}
}

// InFolder returns the registry at path, as the job with this world on this host sees it.
func InFolder(path, world, host string) *Folder {
	return &Folder{path: path, job: pmi.JobOf(world), host: host}
}

// An entry is the name of a file, in its parts.
type entry struct{ job, digest, time, kind string }

func (e entry) String() string { return strings.Join([]string{e.job, e.digest, e.time, e.kind}, ".") }

func digestOf(key string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))) }

func (f *Folder) file(name string) string { return filepath.Join(f.path, name) }

// isPrivate keeps a stranger from reading our ports, or from leading ranks to their own.
func (f *Folder) isPrivate() bool {
	info, err := os.Stat(f.path)
	if err != nil {
		return false
	}
	owner, _ := info.Sys().(*syscall.Stat_t)
	return owner != nil && int(owner.Uid) == os.Geteuid() && info.Mode().Perm()&0o022 == 0
}

// entries lists those that wanted picks, oldest first.
func (f *Folder) entries(wanted func(entry) bool) []entry {
	if !f.isPrivate() {
		return nil
	}
	files, _ := os.ReadDir(f.path)
	var found []entry
	for _, file := range files {
		if parts := strings.Split(file.Name(), "."); len(parts) == 4 {
			if e := (entry{parts[0], parts[1], parts[2], parts[3]}); wanted(e) {
				found = append(found, e)
			}
		}
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.time, b.time) })
	return found
}

func (f *Folder) open() error {
	if f.own != nil {
		return nil
	}
	// Another job that ends removes the folder if it is empty.
	own, err := (*os.File)(nil), fs.ErrNotExist
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		if err = os.MkdirAll(f.path, 0o700); err == nil {
			own, err = os.OpenFile(f.file(f.job), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		}
	}
	if err != nil {
		return err
	}
	_ = syscall.Flock(int(own.Fd()), syscall.LOCK_EX) // Without locks, the beat tells.
	_, _ = own.WriteString(f.host)
	f.own, f.stop = own, make(chan struct{})
	go f.touchUntil(f.stop)
	return nil
}

func (f *Folder) touchUntil(stop <-chan struct{}) {
	for ticks := time.Tick(beat); ; {
		select {
		case now := <-ticks:
			_ = os.Chtimes(f.file(f.job), now, now)
		case <-stop:
			return
		}
	}
}

// Add implements pmi.Registry. Jobs may publish the same name, as they may under their own launchers.
func (f *Folder) Add(name pmi.Name) error {
	if err := f.open(); err != nil {
		return err
	}
	if !f.isPrivate() {
		return fs.ErrPermission
	}
	kind := map[[2]bool]string{{false, false}: plainText, {true, false}: typed, {false, true}: textOnce, {true, true}: typedOnce}
	e := entry{f.job, digestOf(name.Key), fmt.Sprintf("%016x", time.Now().UnixNano()), kind[[2]bool{name.Typed, name.Once}]}
	draft := f.file(entry{job: f.job, kind: "draft"}.String())
	if err := os.WriteFile(draft, []byte(name.Value), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.file(e.String()))
}

// Find implements pmi.Registry.
func (f *Folder) Find(key string) (name pmi.Name, found bool) {
	digest := digestOf(key)
	for _, e := range f.entries(func(e entry) bool { return e.digest == digest }) {
		value, err := os.ReadFile(f.file(e.String()))
		if err != nil || !f.runs(e.job) {
			continue
		}
		next := pmi.Name{Key: key, Value: string(value), Typed: e.kind == typed || e.kind == typedOnce, Once: e.kind == textOnce || e.kind == typedOnce}
		if !next.Once {
			name, found = next, true
		} else if os.Remove(f.file(e.String())) == nil { // Of several readers, one succeeds.
			return next, true
		}
	}
	return name, found
}

func (f *Folder) ownWith(key string) []entry {
	digest := digestOf(key)
	return f.entries(func(e entry) bool { return e.job == f.job && e.digest == digest })
}

func (f *Folder) remove(entries []entry) {
	for _, e := range entries {
		_ = os.Remove(f.file(e.String())) // Another job may have done it.
	}
}

// Remove implements pmi.Registry.
func (f *Folder) Remove(key string) bool {
	own := f.ownWith(key)
	f.remove(own)
	return len(own) > 0
}

// Unread implements pmi.Registry.
func (f *Folder) Unread(key string) int { return len(f.ownWith(key)) }

// Runs implements pmi.Registry.
func (f *Folder) Runs(world string) bool { return f.runs(pmi.JobOf(world)) }

// runs also removes what a job that was killed has left.
func (f *Folder) runs(job string) bool {
	if job == f.job {
		return true
	}
	file, err := os.Open(f.file(job))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	lock := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	info, err := file.Stat()
	if errors.Is(lock, syscall.EWOULDBLOCK) || err != nil {
		return true
	}
	host, _ := os.ReadFile(f.file(job))
	silence := time.Since(info.ModTime())
	if lock == nil && string(host) == f.host || silence > maxKept {
		f.removeJob(job)
		return false
	}
	return silence < maxSilence
}

func (f *Folder) removeJob(job string) {
	f.remove(f.entries(func(e entry) bool { return e.job == job }))
	_ = os.Remove(f.file(job))
}

// Close withdraws the job's names, and those of jobs that were killed.
func (f *Folder) Close() {
	if f.own == nil {
		return
	}
	close(f.stop)
	// NFS would keep a file that is removed while it is open, under another name.
	_ = f.own.Close()
	f.removeJob(f.job)
	files, _ := os.ReadDir(f.path)
	for _, file := range files {
		if pmi.JobOf(file.Name()) == file.Name() && !strings.Contains(file.Name(), ".") {
			f.runs(file.Name())
		}
	}
	_ = os.Remove(f.path) // It stays while other jobs use it.
}
