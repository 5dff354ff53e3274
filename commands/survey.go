package commands

import (
	"golang.org/x/sys/unix"

	"mpishim/flavor"
	"mpishim/job"
)

// survey gathers the facts of the host that it runs on.
func survey(sys job.System, probe job.Probe) (job.Facts, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return job.Facts{}, err
	}
	facts := job.Facts{Arch: unix.ByteSliceToString(name.Machine[:])}
	for _, program := range probe.Programs {
		facts.Programs = append(facts.Programs, flavor.Inspect(sys, program.Path))
	}
	return facts, nil
}
