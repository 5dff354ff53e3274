package process

import (
	"os"
	"path"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
)

// Program picks, from a rank and its descendants, the process that does the work.
func Program(rank int) int {
	family := Family(rank)
	if len(family) == 1 { // Every job that lasts asks this of each rank, and a process's maps are slow to read.
		return rank
	}
	pid, _ := programIn(family)
	return pid
}

// programIn picks the oldest process that has loaded an MPI library, since its own children are
// helpers. Where none has one it is the youngest, as behind wrapper scripts.
func programIn(family []int) (pid int, library string) {
	for _, pid := range family {
		// LD_PRELOAD brings a profiler's MPI into the wrappers too.
		if RunsOthers(Executable(pid)) {
			continue
		}
		if library := loadedMPI(pid); library != "" {
			return pid, library
		}
	}
	return family[len(family)-1], ""
}

// Sight describes the process that Program picks, if it has loaded an MPI.
func Sight(rank int) job.Sighting {
	pid, library := programIn(Family(rank))
	if library == "" {
		return job.Sighting{}
	}
	text, err := os.ReadFile(procFile(pid, "environ"))
	env := job.Env(strings.Split(string(text), "\x00"))
	// A process that is ending has no variables to show either, but then no maps.
	cleared := err == nil && !mpi.KnowsItsRank(env) && loadedMPI(pid) != ""
	return job.Sighting{Library: library, Program: Executable(pid), Cleared: cleared}
}

// RunsOthers knows the shells and tools whose work is to run another program.
func RunsOthers(file string) bool {
	return slices.Contains([]string{
		"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "time", "timeout", "setsid", "env", "nice", "nohup", "numactl", "stdbuf", "taskset",
	}, path.Base(file))
}

func loadedMPI(pid int) string {
	maps, _ := os.ReadFile(procFile(pid, "maps"))
	for line := range strings.Lines(string(maps)) {
		_, file, _ := strings.Cut(strings.TrimSpace(line), " /")
		if mpi.IsLibrary(path.Base(file)) {
			return "/" + file
		}
	}
	return ""
}
