package machine

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// RootFS is the real file system below a folder; "" is the root. Unlike os.DirFS it takes names that
// hold ".." or are not UTF-8, as users' paths may.
type RootFS string

func (r RootFS) path(name string) string { return string(r) + "/" + name }

// Open implements fs.FS. Unlike os.Open it does not offer the file to the poller, which costs
// four system calls, and a survey opens many files.
func (r RootFS) Open(name string) (fs.File, error) {
	descriptor, err := r.open(name)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), r.path(name)), nil
}

func (r RootFS) open(name string) (int, error) {
	for {
		descriptor, err := syscall.Open(r.path(name), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			return descriptor, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return 0, &fs.PathError{Op: "open", Path: r.path(name), Err: err}
		}
	}
}

// CanOpen reports whether the file could be opened to read and write. The kernel also asks the device
// cgroup, by which schedulers and containers withhold devices that are still to be seen in /dev.
func (r RootFS) CanOpen(name string) bool {
	const readAndWrite = 6
	return syscall.Access(r.path(name), readAndWrite) == nil
}

// Stat implements fs.StatFS.
func (r RootFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(r.path(name)) }

// Lstat implements fs.ReadLinkFS.
func (r RootFS) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(r.path(name)) }

// ReadLink implements fs.ReadLinkFS.
func (r RootFS) ReadLink(name string) (string, error) { return os.Readlink(r.path(name)) }

// ReadDir implements fs.ReadDirFS.
func (r RootFS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(r.path(name)) }

// ReadFile implements fs.ReadFileFS. It does not ask for the size, which sysfs gives as a whole page, and
// makes no os.File, which would cost more than reading one of the survey's many tiny files.
func (r RootFS) ReadFile(name string) ([]byte, error) {
	descriptor, err := r.open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = syscall.Close(descriptor) }()
	var data []byte
	for {
		data = slices.Grow(data, 256)
		switch length, err := syscall.Read(descriptor, data[len(data):cap(data)]); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return data, &fs.PathError{Op: "read", Path: r.path(name), Err: err}
		case length == 0:
			return data, nil
		default:
			data = data[:len(data)+length]
		}
	}
}
