package link

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"runtime/debug"
	"strings"
)

// A Build names what both ends of a link must share: a digest of the messages' types and, after a
// hyphen, the source's revision if the binary knows it. It is the same on every architecture.
type Build string

// ThisBuild names the running binary.
func ThisBuild() Build {
	build := digestOfTypes(append(bodies(), Message{}))
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build += fmt.Sprintf("-%.12s", setting.Value)
			}
		}
	}
	return Build(build)
}

// Fits reports whether two builds can work together.
func (b Build) Fits(other Build) bool {
	types, revision, _ := strings.Cut(string(b), "-")
	otherTypes, otherRevision, _ := strings.Cut(string(other), "-")
	return types == otherTypes && (revision == otherRevision || revision == "" || otherRevision == "")
}

// digestOfTypes changes with any field, where gob would silently drop one that it does not know.
func digestOfTypes(values []any) string {
	hash, seen := fnv.New64a(), map[reflect.Type]bool{}
	for _, value := range values {
		describe(hash, reflect.TypeOf(value), seen)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

func describe(to io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	_, _ = io.WriteString(to, t.String()+" "+t.Kind().String()+"{")
	defer func() { _, _ = io.WriteString(to, "}") }()
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Map:
		describe(to, t.Key(), seen)
		describe(to, t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		describe(to, t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				_, _ = io.WriteString(to, field.Name+":")
				describe(to, field.Type, seen)
			}
		}
	default:
	}
}
