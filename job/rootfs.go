package job

import (
	"io/fs"
	"os"
)

// RootFS is the real file system below a folder; "" is the root. Unlike os.DirFS it takes names that
// hold ".." or are not UTF-8, as users' paths may.
type RootFS string

func (r RootFS) path(name string) string { return string(r) + "/" + name }

// Open implements fs.FS.
func (r RootFS) Open(name string) (fs.File, error) {
	file, err := os.Open(r.path(name))
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat implements fs.StatFS.
func (r RootFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(r.path(name)) }

// Lstat implements fs.ReadLinkFS.
func (r RootFS) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(r.path(name)) }

// ReadLink implements fs.ReadLinkFS.
func (r RootFS) ReadLink(name string) (string, error) { return os.Readlink(r.path(name)) }

// ReadDir implements fs.ReadDirFS.
func (r RootFS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(r.path(name)) }

// ReadFile implements fs.ReadFileFS.
func (r RootFS) ReadFile(name string) ([]byte, error) { return os.ReadFile(r.path(name)) }
