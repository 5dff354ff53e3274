package dialect

import (
	"slices"
	"strings"
)

// addPreloadedFiles is --preload-files.
func (p *parser) addPreloadedFiles(values []string) error {
	for _, name := range strings.FieldsFunc(values[0], func(char rune) bool { return char == ',' }) {
		if slices.ContainsFunc([]string{".tar", ".bz", ".bz2", ".gz", ".tgz"}, func(end string) bool { return strings.HasSuffix(name, end) }) {
			return lacking(name, "We do not unpack archives")
		}
		p.request.Preload = append(p.request.Preload, name)
	}
	return nil
}
