package mpi

import (
	"path"
	"slices"
	"strings"

	"mpishim/job"
)

// signs gives the functions by which a program shows each use, in lower case, since Fortran's bindings spell
// them so. A name that ends in * stands for all that begin with it.
var signs = []struct {
	use       job.Use
	functions job.Names
	// together, unless nil, must be imported as well.
	together job.Names
}{
	{use: job.UsesSetenv, functions: job.Names{"setenv", "putenv"}},
	{use: job.UsesOtherCode, functions: job.Names{"dlopen", "dlmopen", "execl*", "execv*", "fexecve", "posix_spawn*", "system", "popen", "mpi_comm_spawn*"}},
	{use: job.UsesOwnProvider, functions: job.Names{"fi_getinfo"}},
	{use: job.UsesHardware, functions: job.Names{"hwloc_*", "mpi_get_hw_resource_info*"}},
	// Only an info key can name a device to split by.
	{use: job.UsesHardware, functions: job.Names{"mpi_comm_split_type*"}, together: job.Names{"mpi_info_set*"}},
	{use: job.UsesPorts, functions: job.Names{"mpi_comm_connect*", "mpi_comm_accept*", "mpi_comm_join*"}},
}

// findUses reads what the program's own files import.
func (in *inspection) findUses() {
	if in.mpi == in.root {
		// Its calls cannot be told from those of the MPI that is built into it.
		in.Uses = append(in.Uses, job.UsesSetenv, job.UsesOtherCode, job.UsesHardware)
		return
	}
	var imported []string
	for _, o := range in.objects {
		if in.isOwn(o) {
			for _, name := range o.undefinedNames() {
				imported = append(imported, strings.Replace(strings.ToLower(name), "pmpi_", "mpi_", 1))
			}
		}
	}
	for _, sign := range signs {
		if slices.ContainsFunc(imported, sign.functions.Match) && (sign.together == nil || slices.ContainsFunc(imported, sign.together.Match)) {
			in.Uses = append(in.Uses, sign.use)
		}
	}
}

// isOwn reports whether a file is neither the MPI library nor loaded for it.
func (in *inspection) isOwn(o *object) bool {
	for ; o != nil && o != in.root; o = o.parent {
		if o == in.mpi || isMPIName(path.Base(o.path)) {
			return false
		}
	}
	return true
}
