package dialect

import (
	"cmp"
	"fmt"
	"strings"

	"mpishim/job"
)

// Version answers --version in the words of the dialect's launcher, since tools such as Horovod
// search it for their vendor's name. Every line ends in a newline.
func Version(name string, d job.Dialect, loaded job.Flavor) string {
	version := ""
	if dialectOf(loaded) == d {
		version = loaded.Version
	}
	switch d {
	case job.DialectOpenMPI4:
		product := "Open MPI"
		if name != "mpirun" {
			product = "OpenRTE"
		}
		return fmt.Sprintf("%s (%s) %s\n\nReport bugs to http://www.open-mpi.org/community/help/\n", name, product, cmp.Or(version, "4"))
	case job.DialectOpenMPI5:
		return fmt.Sprintf("%s (Open MPI) %s\n\nReport bugs to https://www.open-mpi.org/community/help/\n", name, cmp.Or(version, "5"))
	case job.DialectIntel:
		// Intel's launchers before 2021 spell 2019.7 as "2019 Update 7".
		if year, update, found := strings.Cut(version, "."); found && year < "2021" {
			update, _, _ = strings.Cut(update, ".")
			version = year + " Update " + update
		}
		return fmt.Sprintf("Intel(R) MPI Library for Linux* OS, Version %s\n", cmp.Or(version, "unknown"))
	default:
		return fmt.Sprintf("HYDRA build details:\n    %-41s%s\n    %-41s%s\n",
			"Version:", cmp.Or(version, "unknown"), "Process Manager:", "pmi")
	}
}
