// Package dialect reads the vendors' command lines, files and flag-like variables into a job.Request.
package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

// Choose returns the dialect that the setting names, else that of the program's MPI, else that of
// the loaded MPI, else Hydra's.
func Choose(setting string, program, loaded job.Flavor) (job.Dialect, error) {
	switch named := strings.ToLower(setting); {
	case slices.Contains(job.Dialects(), named):
		return job.Dialect(named), nil
	case named != "" && named != "auto":
		return "", job.Usagef("unknown dialect %q: choose one of %s", setting, strings.Join(job.Dialects(), ", "))
	}
	if program.Name == loaded.Name && program.Version == "" {
		program = loaded
	}
	for _, flavor := range []job.Flavor{program, loaded} {
		if dialect := dialectOf(flavor); dialect != "" {
			return dialect, nil
		}
	}
	return job.DialectHydra, nil
}

// dialectOf is "" for an unknown library.
func dialectOf(flavor job.Flavor) job.Dialect {
	switch flavor.Name {
	case job.FlavorOpenMPI:
		major, _, _ := strings.Cut(flavor.Version, ".")
		if number, err := strconv.Atoi(major); err == nil && number < 5 {
			return job.DialectOpenMPI4
		}
		return job.DialectOpenMPI5
	case job.FlavorIntel:
		return job.DialectIntel
	case job.FlavorMPICH, job.FlavorMVAPICH, job.FlavorCray:
		return job.DialectHydra
	default:
		return ""
	}
}
