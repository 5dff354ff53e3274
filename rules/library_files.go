package rules

import (
	"path"
	"strings"
)

// inLibraryFiles finds a variable in the files from which UCX and libfabric take what the environment
// leaves unset. A value in any section counts, since we cannot tell which of them fit the hosts.
func (s *settings) inLibraryFiles(name string) (setting, bool) {
	for _, file := range s.libraryFiles(name) {
		text, known := s.texts[file]
		if !known {
			text, _ = s.sys.ReadText(file) // The libraries pass over a file that they cannot read.
			if s.texts == nil {
				s.texts = map[string]string{}
			}
			s.texts[file] = text
		}
		for line := range strings.Lines(text) {
			if key, value, found := strings.Cut(line, "="); found && strings.TrimSpace(key) == name {
				return setting{value: strings.TrimSpace(value), file: file}, true
			}
		}
	}
	return setting{}, false
}

// libraryFiles lists the files that can hold a variable, strongest first.
func (s *settings) libraryFiles(name string) []string {
	prefixOf := func(library string) string { return path.Dir(path.Dir(library)) }
	switch {
	case strings.HasPrefix(name, "UCX_") && s.ucx != "":
		files := []string{"ucx.conf"}
		for _, folder := range []string{s.env.Get("UCX_CONFIG_DIR"), s.env.Get("HOME"), prefixOf(s.ucx) + "/etc/ucx", "/etc/ucx"} {
			if folder != "" {
				files = append(files, folder+"/ucx.conf")
			}
		}
		return files
	case strings.HasPrefix(name, "FI_") && s.libfabric != "":
		return []string{prefixOf(s.libfabric) + "/etc/libfabric.conf", "/usr/local/etc/libfabric.conf", "/etc/libfabric.conf"}
	}
	return nil
}
