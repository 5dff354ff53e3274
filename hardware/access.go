package hardware

import (
	"io/fs"
	"strings"
)

// canOpen reports whether ranks could open a device. It does not try, since that can take a GPU seconds.
func canOpen(root fs.FS, name string) bool {
	if kernel, ok := root.(interface{ CanOpen(string) bool }); ok {
		return kernel.CanOpen(name)
	}
	return present(root, name)
}

func present(root fs.FS, name string) bool {
	_, err := fs.Stat(root, name)
	return err == nil
}

func attribute(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(data))
}

// field returns what follows a label at the start of one of a file's lines.
func field(text, label string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func entryNames(root fs.FS, folder string) []string {
	entries, _ := fs.ReadDir(root, folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// entriesLike lists the names in a folder that begin with prefix.
func entriesLike(root fs.FS, folder, prefix string) []string {
	var names []string
	for _, name := range entryNames(root, folder) {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names
}
