package mpi

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
)

// maxObjects bounds the libraries of one program, each of which stays open while we look.
const maxObjects = 900

// A loader finds libraries in the order that ld.so(8) documents.
type loader struct {
	sys  machine.System
	root *object
	// objects are in load order.
	objects []*object
	byName  map[string]*object
	// absent holds the folders that do not exist, so that each is tried once.
	absent map[string]bool
	cache  []byte
	buffer []byte
}

// newLoader opens the file at name, and returns nil when it is not ELF.
func newLoader(sys machine.System, name string) *loader {
	l := &loader{sys: sys, byName: map[string]*object{}, absent: map[string]bool{}}
	if l.root = openObject(sys, sys.Abs(name), &l.buffer); l.root == nil {
		return nil
	}
	l.objects = []*object{l.root}
	l.root.origin = folderOf(l.root.path)
	if l.root.interpreter != "" && strings.Contains(l.root.rpath+l.root.runpath+sys.Env.Get("LD_LIBRARY_PATH"), "$") {
		// A program's origin, unlike a library's, is where its links lead.
		l.root.origin = folderOf(followLinks(sys, l.root.path))
	}
	if l.root.soname != "" {
		l.byName[l.root.soname] = l.root
	}
	return l
}

func (l *loader) close() {
	for _, o := range l.objects {
		o.close()
	}
}

// start loads what the loader would before main, and returns the names that it cannot find.
func (l *loader) start() (missing []string) {
	for _, name := range splitAt(l.sys.Env.Get("LD_PRELOAD"), ": ") {
		l.load(name, l.root)
	}
	return l.complete(slices.Clone(l.objects))
}

// plugIn does what dlopen would when called by from. It returns nil when that would fail.
func (l *loader) plugIn(name string, from *object) *object {
	o := l.load(name, from)
	if o == nil || len(l.complete([]*object{o})) > 0 {
		return nil
	}
	return o
}

// complete loads what the objects in queue need, breadth first.
func (l *loader) complete(queue []*object) (missing []string) {
	for i := 0; i < len(queue); i++ {
		for _, name := range queue[i].needed {
			if isCLibrary(name) {
				continue
			}
			switch o := l.load(name, queue[i]); {
			case o == nil && len(l.objects) < maxObjects && !slices.Contains(missing, name):
				missing = append(missing, name)
			case o != nil && !slices.Contains(queue, o):
				queue = append(queue, o)
			}
		}
	}
	return missing
}

// isCLibrary picks the libraries that come with the loader itself, which need no looking at.
func isCLibrary(name string) bool {
	stem, _, _ := strings.Cut(name, ".so")
	switch stem {
	case "libc", "libm", "libdl", "librt", "libpthread", "libutil", "ld64":
		return true
	}
	return strings.HasPrefix(stem, "ld-linux") || strings.HasPrefix(stem, "libc.musl")
}

func (l *loader) load(name string, from *object) *object {
	if o := l.byName[name]; o != nil || len(l.objects) >= maxObjects {
		return o
	}
	o := l.search(name, from)
	if o == nil {
		return nil
	}
	o.parent, o.origin = from, folderOf(o.path)
	l.objects = append(l.objects, o)
	l.byName[name] = o
	if l.byName[o.soname] == nil && o.soname != "" {
		l.byName[o.soname] = o
	}
	return o
}

func (l *loader) search(name string, from *object) *object {
	if strings.Contains(name, "/") {
		return l.open(l.sys.Abs(l.expand(name, from)[0]))
	}
	for o := from; o != nil && from.runpath == ""; o = o.parent {
		if o.runpath != "" {
			continue
		}
		if found := l.searchList(o.rpath, o, name); found != nil {
			return found
		}
	}
	if o := l.searchList(strings.ReplaceAll(l.sys.Env.Get("LD_LIBRARY_PATH"), ";", ":"), l.root, name); o != nil {
		return o
	}
	if o := l.searchList(from.runpath, from, name); o != nil || from.noDefaultFolders {
		return o
	}
	for _, cached := range l.cached(name) {
		if o := l.open(cached); o != nil {
			return o
		}
	}
	return l.searchList("/$LIB:/usr/$LIB:/lib:/usr/lib", l.root, name)
}

// searchList looks in a list of folders, in which an empty one is the working directory.
func (l *loader) searchList(list string, owner *object, name string) *object {
	if list == "" {
		return nil
	}
	for entry := range strings.SplitSeq(list, ":") {
		for _, folder := range l.expand(entry, owner) {
			folder = strings.TrimRight(strings.TrimSuffix(l.sys.Abs(folder), "/."), "/")
			absent, known := l.absent[folder]
			if absent {
				continue
			}
			if o := l.open(folder + "/" + name); o != nil {
				return o
			}
			if !known {
				l.absent[folder] = !exists(l.sys, folder+"/")
			}
		}
	}
	return nil
}

// expand replaces the loader's tokens. Distributions differ on $LIB, so there may be two answers.
func (l *loader) expand(entry string, owner *object) []string {
	if !strings.Contains(entry, "$") {
		return []string{entry}
	}
	replace := func(text, token, value string) string {
		return strings.ReplaceAll(strings.ReplaceAll(text, "${"+token+"}", value), "$"+token, value)
	}
	uname, triplet := l.root.arch()
	entry = replace(replace(entry, "PLATFORM", uname), "ORIGIN", owner.origin)
	return slices.Compact([]string{replace(entry, "LIB", "lib/"+triplet), replace(entry, "LIB", "lib64")})
}

// open passes over a library for another architecture, as the loader does.
func (l *loader) open(name string) *object {
	o := openObject(l.sys, name, &l.buffer)
	if o != nil && o.target != l.root.target {
		o.close()
		return nil
	}
	return o
}

// cached lists the paths that ldconfig(8) has recorded for name.
func (l *loader) cached(name string) []string {
	const magic, headerSize, entrySize = "glibc-ld.so.cache1.1", 48, 24
	if l.cache == nil {
		data, _ := fs.ReadFile(l.sys.FS, "etc/ld.so.cache")
		l.cache = []byte{}
		// Before glibc 2.32 a table in an older format comes first.
		if start := bytes.Index(data, []byte(magic)); start >= 0 {
			l.cache = data[start:]
		}
	}
	if len(l.cache) < headerSize {
		return nil
	}
	tail := func(field []byte) []byte {
		return l.cache[min(int64(binary.NativeEndian.Uint32(field)), int64(len(l.cache))):]
	}
	var paths []string
	key, entries := []byte(name+"\x00"), l.cache[headerSize:]
	for count := binary.NativeEndian.Uint32(l.cache[len(magic):]); count > 0 && len(entries) >= entrySize; count-- {
		if bytes.HasPrefix(tail(entries[4:]), key) {
			found, _, _ := bytes.Cut(tail(entries[8:]), []byte{0})
			paths = append(paths, string(found))
		}
		entries = entries[entrySize:]
	}
	return paths
}

// named returns the first loaded library whose name is stem with any version after it.
func (l *loader) named(stem string) *object {
	for _, o := range l.objects {
		if strings.HasPrefix(o.soname, stem) || strings.HasPrefix(path.Base(o.path), stem) {
			return o
		}
	}
	return nil
}
