package streams

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"mpishim/job"
)

// files are the ranks' output files. One is open only while a rank writes to it, since a large job
// has more of them than we may have descriptors.
type files struct {
	opened map[string]*outputFile

	mu      sync.Mutex
	created map[string]bool
}

type outputFile struct {
	*os.File
	sink    sink
	sources map[source]bool
}

// create empties the files of a world's ranks, but for those named by a process id, which is not known yet.
func (f *files) create(patterns [2]job.Pattern, origin job.Origin) error {
	for stream, pattern := range patterns {
		if pattern == "" || strings.Contains(string(pattern), "%P") {
			continue
		}
		for rank := range origin.World.Ranks {
			origin.Rank, origin.Stream = rank, job.Stream(stream)
			if err := f.createOnce(pattern.Expand(origin)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *files) createOnce(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.created[path] {
		return nil
	}
	if f.created == nil {
		f.created = map[string]bool{}
	}
	f.created[path] = true
	err := os.MkdirAll(filepath.Dir(path), 0o777) //nolint:gosec // the user's umask decides
	if err == nil {
		err = os.WriteFile(path, nil, 0o666) //nolint:gosec // the user's umask decides
	}
	if err != nil {
		return cannotWrite(err)
	}
	return nil
}

func (f *files) open(path string, from source, write func(io.Writer, []byte)) (*outputFile, error) {
	if f.opened[path] == nil {
		if err := f.createOnce(path); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, cannotWrite(err)
		}
		if f.opened == nil {
			f.opened = map[string]*outputFile{}
		}
		f.opened[path] = &outputFile{File: file, sink: sink{write: write}, sources: map[source]bool{}}
	}
	f.opened[path].sources[from] = true
	return f.opened[path], nil
}

// leave closes a file when its last source has ended. Nothing can wait in its sink by then.
func (f *files) leave(file *outputFile, from source) error {
	if delete(file.sources, from); len(file.sources) > 0 {
		return nil
	}
	return f.close(file)
}

func (f *files) close(file *outputFile) error {
	delete(f.opened, file.Name())
	if err := file.Close(); err != nil {
		return cannotWrite(err)
	}
	return nil
}

func (f *files) closeAll() (err error) {
	for _, file := range f.opened {
		err = cmp.Or(err, f.close(file))
	}
	return err
}
