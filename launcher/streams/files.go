package streams

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

const (
	// descriptorShare leaves all but this part of our descriptors to the ranks and links.
	descriptorShare = 32
	// noStream marks a file that is neither our stdout nor our stderr.
	noStream job.Stream = -1
)

// files are the ranks' output files. Only some are open at a time, since a large job has more of
// them than we may have descriptors.
type files struct {
	ours    [2]io.Writer
	inUse   map[string]*outputFile
	open    map[*outputFile]*os.File
	maxOpen uint64

	mu      sync.Mutex
	created map[string]job.Stream
}

type outputFile struct {
	all     *files
	path    string
	sink    sink
	sources map[source]bool
}

// create empties the files of a world's ranks, but for those named by a process id, which is not known yet.
func (f *files) create(patterns [2]job.Pattern, origin job.Origin) error {
	for stream, pattern := range patterns {
		if pattern == "" || strings.Contains(string(pattern), "%P") {
			continue
		}
		for rank := range origin.World.Size() {
			origin.Rank, origin.Stream = rank, job.Stream(stream)
			if _, err := f.createOnce(pattern.Expand(origin), origin.Stream); err != nil {
				return err
			}
		}
	}
	return nil
}

// createOnce empties a file, unless it is one of our own streams under a name, such as /dev/stdout.
// That may be the job's log, and the stream is returned for use in its place.
func (f *files) createOnce(path string, from job.Stream) (job.Stream, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if stream, known := f.created[path]; known {
		return stream, nil
	}
	if f.created == nil {
		f.created = map[string]job.Stream{}
	}
	f.created[path] = noStream
	if stream, found := Named(path, from, f.ours[job.Stdout], f.ours[job.Stderr]); found {
		f.created[path] = stream
		return stream, nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777) //nolint:gosec // the user's umask decides
	if err == nil {
		err = os.WriteFile(path, nil, 0o666) //nolint:gosec // the user's umask decides
	}
	if err != nil {
		return noStream, cannotWrite(err)
	}
	return noStream, nil
}

// Named tells which of our own streams a path names, if any. Where it names both, that is either.
func Named(path string, either job.Stream, stdout, stderr io.Writer) (stream job.Stream, found bool) {
	info, err := os.Stat(path)
	if err != nil {
		return noStream, false
	}
	for _, stream := range []job.Stream{either, job.Stdout, job.Stderr} {
		if os.SameFile(info, infoOf([...]io.Writer{stdout, stderr}[stream])) {
			return stream, true
		}
	}
	return noStream, false
}

// join returns the file, which stays in use until each source has left.
func (f *files) join(path string, from source, write func(io.Writer, []byte)) *outputFile {
	if f.inUse == nil {
		f.inUse, f.open = map[string]*outputFile{}, map[*outputFile]*os.File{}
		var limit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
		f.maxOpen = max(limit.Cur/descriptorShare, 1)
	}
	if f.inUse[path] == nil {
		f.inUse[path] = &outputFile{all: f, path: path, sink: sink{write: write}, sources: map[source]bool{}}
	}
	f.inUse[path].sources[from] = true
	return f.inUse[path]
}

// Write opens the file if need be, and first closes any other when too many are open.
func (o *outputFile) Write(data []byte) (int, error) {
	f := o.all
	if f.open[o] == nil {
		for other := range f.open {
			if uint64(len(f.open)) < f.maxOpen {
				break
			}
			if err := f.close(other); err != nil {
				return 0, err
			}
		}
		file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return 0, err
		}
		f.open[o] = file
	}
	return f.open[o].Write(data)
}

// leave closes a file when its last source has ended. Nothing can wait in its sink by then.
func (f *files) leave(file *outputFile, from source) error {
	if delete(file.sources, from); len(file.sources) > 0 {
		return nil
	}
	delete(f.inUse, file.path)
	return f.close(file)
}

func (f *files) close(file *outputFile) error {
	opened := f.open[file]
	if opened == nil {
		return nil
	}
	delete(f.open, file)
	return opened.Close()
}

func (f *files) closeAll() (err error) {
	for file := range f.open {
		err = cmp.Or(err, f.close(file))
	}
	return err
}
