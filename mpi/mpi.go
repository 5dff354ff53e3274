// Package mpi holds all that differs between MPI libraries.
//
// It finds out which MPI, UCX and libfabric a program will load, by reading files as the dynamic loader
// would, and never runs the program. A library's quirk is a row in one of these:
//
//	traits.go         how it behaves at run time, by release
//	variables.go      what its ranks are told; network.go has the hints for MPICH
//	names.go          which variables it needs, and which are its installation's or its user's
//	scrub.go          what an outer launcher told it, and must not reach our ranks
//	shared_memory.go  the files that it leaves when killed
//	ports.go          how it connects to another world
//	pmi_port.go       whether it is told of a socket or of a port
//	spawn_keys.go     the info keys of its spawns
//	gpus.go           what its launcher does for GPUs
//
// A quirk that depends on the hardware or the scheduler is a rule, in rules/builtin.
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
