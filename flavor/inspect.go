package flavor

import (
	"errors"

	"mpishim/job"
)

// Inspect tells what the file at path will load when started with sys.Env.
func Inspect(_ job.System, _ string) job.Linkage {
	return job.Linkage{Flavor: job.Flavor{Name: job.FlavorUnknown}}
}

// Loaded returns the MPI of the first mpirun on PATH that is not self, and that mpirun.
func Loaded(_ job.System, _ string) (f job.Flavor, mpirun string) {
	return job.Flavor{Name: job.FlavorUnknown}, ""
}

// Launcher returns the mpirun that belongs to a library.
func Launcher(_ job.System, _ job.Flavor, _ string) (string, error) {
	return "", errors.New("cannot find the library's own mpirun")
}
