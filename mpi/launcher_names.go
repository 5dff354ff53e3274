package mpi

import (
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
)

// An Alias is a vendor's own name for its launcher. Ours answers to these too, beside mpirun and mpiexec.
type Alias struct {
	Name string
	// Flavors lists the libraries whose launcher has this name, the likeliest first.
	Flavors []job.FlavorName
	// Dialect is set where the name alone tells it.
	Dialect job.Dialect
	// CallerSets names a variable of the vendor's mpirun, which looks for this name on PATH.
	CallerSets string
}

// Aliases lists them all. packaging/install makes a link for each.
func Aliases() []Alias {
	openMPI, mpich := []job.FlavorName{job.FlavorOpenMPI}, []job.FlavorName{job.FlavorMPICH, job.FlavorMVAPICH}
	return []Alias{
		{Name: "mpiexec.hydra", Flavors: append(mpich, job.FlavorIntel), CallerSets: "I_MPI_MPIRUN"},
		{Name: "mpirun.mpich", Flavors: mpich, Dialect: job.DialectHydra},
		{Name: "mpiexec.mpich", Flavors: mpich, Dialect: job.DialectHydra},
		{Name: "orterun", Flavors: openMPI, Dialect: job.DialectOpenMPI4},
		{Name: "prterun", Flavors: openMPI, Dialect: job.DialectOpenMPI5, CallerSets: "PRTE_MCA_schizo_proxy"},
		{Name: "oshrun", Flavors: openMPI},
		{Name: "mpirun.openmpi", Flavors: openMPI},
		{Name: "mpiexec.openmpi", Flavors: openMPI},
	}
}

// AliasNamed returns the zero Alias for any other name.
func AliasNamed(name string) Alias {
	for _, alias := range Aliases() {
		if alias.Name == name {
			return alias
		}
	}
	return Alias{}
}

// Vendors returns the file that the name would call without us, or "", and that file's MPI.
func (a Alias) Vendors(sys machine.System, self string) (launcher string, f job.Flavor) {
	if launcher = OnPath(sys, a.Name, self).Other; launcher != "" {
		if f = flavorOfLauncher(sys, launcher); slices.Contains(a.Flavors, f.Name) {
			return launcher, f
		}
	}
	return launcher, job.Flavor{Name: a.Flavors[0]}
}

// A Rivalry says who has a launcher's name on PATH.
type Rivalry struct {
	// Ours and Other are the first such files of each kind, or "".
	Ours, Other string
	OtherFirst  bool
}

// OnPath looks for a launcher's name as a shell would. self is our executable.
func OnPath(sys machine.System, name, self string) (r Rivalry) {
	for _, folder := range splitAt(sys.Env.Get("PATH"), ":") {
		switch found, err := sys.LookIn(name, []string{folder}); {
		case err != nil:
		case !isOtherLauncher(sys, found, self):
			if r.Ours == "" {
				r.Ours = found
			}
		case r.Other == "":
			r.Other, r.OtherFirst = found, r.Ours == ""
		}
	}
	return r
}
