package mpi

import (
	"io/fs"
	"path"
	"strings"

	"mpishim/internal/machine"
)

// maxLinks is the kernel's limit on links in one path.
const maxLinks = 40

// folderOf is path.Dir for an absolute name whose ".." must stay, as it may follow a link.
func folderOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 1)] }

func exists(sys machine.System, name string) bool {
	_, err := sys.Stat(name)
	return err == nil
}

// followLinks follows the last part of an absolute name until it is no link.
func followLinks(sys machine.System, name string) string {
	for range maxLinks {
		target, err := fs.ReadLink(sys.FS, sys.FSName(name))
		if err != nil {
			break
		}
		if !path.IsAbs(target) {
			target = folderOf(name) + "/" + target
		}
		name = target
	}
	return name
}

// tidy spells an absolute name without "." and "..", for people and for comparing. It follows a
// link only where ".." comes after it.
func tidy(sys machine.System, name string) string {
	for range maxLinks {
		before, after, climbs := strings.Cut(name+"/", "/../")
		if !climbs {
			break
		}
		before = path.Clean("/" + before)
		if target := followLinks(sys, before); target != before {
			name = target + "/../" + after
		} else {
			name = path.Dir(before) + "/" + after
		}
	}
	return path.Clean(name)
}

func filesIn(sys machine.System, folder string) []string {
	entries, _ := fs.ReadDir(sys.FS, sys.FSName(folder))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func splitAt(list, separators string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
