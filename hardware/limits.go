package hardware

import (
	"io/fs"
	"strconv"
	"strings"

	"mpishim/job"
)

// Limits reads what the host under root forbids the calling process and its children.
func Limits(root fs.FS) job.Limits {
	var limits job.Limits
	// The line goes on with the soft limit, the hard limit and the unit.
	_, rest, _ := strings.Cut(attribute(root, "proc/self/limits"), "Max locked memory")
	if fields := strings.Fields(rest); len(fields) >= 2 {
		if size, err := strconv.ParseUint(fields[1], 10, 64); err == nil {
			limits.LockedMemory, limits.LockedBytes = true, size
		}
	}
	// At Yama's level 1 a process can still allow its peers in, as MPI libraries do.
	scope, _ := strconv.Atoi(attribute(root, "proc/sys/kernel/yama/ptrace_scope"))
	limits.NoPeerMemory = scope > 1
	return limits
}
