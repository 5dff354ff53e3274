// Package mpi finds out which MPI, UCX and libfabric a program will load, by reading files as the
// dynamic loader would. It never runs the program.
package mpi

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/suggest"
	"mpishim/job"
)

var names = []string{
	string(job.FlavorOpenMPI), string(job.FlavorMPICH), string(job.FlavorMVAPICH),
	string(job.FlavorIntel), string(job.FlavorCray), string(job.FlavorUnknown),
}

// Parse reads the setting "flavor": NAME[@VERSION].
func Parse(setting string) (job.Flavor, error) {
	name, version, versioned := strings.Cut(strings.TrimSpace(setting), "@")
	name = strings.ToLower(name)
	if !slices.Contains(names, name) {
		hint := ""
		if nearest, _ := suggest.Nearest(name, names); nearest != "" {
			hint = fmt.Sprintf(" (did you mean %s?)", nearest)
		}
		return job.Flavor{}, job.Usagef("unknown flavor %q%s; the flavors are %s", name, hint, strings.Join(names, ", "))
	}
	if versioned && !isVersion(version) {
		return job.Flavor{}, job.Usagef("flavor %q: %q is not a version; write for example intel@2019.7", setting, version)
	}
	return job.Flavor{Name: job.FlavorName(name), Version: version}, nil
}

// isVersion accepts a digit and then what vendors put in release names: 4.1.4, 3.4a2, 2.3.7-1.
func isVersion(text string) bool {
	return text != "" && isDigit(text[0]) && !strings.Contains(text, "..") && !strings.HasSuffix(text, ".") &&
		strings.Trim(text, "0123456789abcdefghijklmnopqrstuvwxyz.-") == ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
