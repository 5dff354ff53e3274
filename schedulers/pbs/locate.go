package pbs

import (
	"strings"

	"mpishim/internal/machine"
	"mpishim/schedulers/scheduler"
)

// Locate takes the first host of "exec_host = n1/0*2+n2/0", which qstat may break into lines.
func (Scheduler) Locate(sys machine.System, jobID string) (scheduler.Location, error) {
	printed, err := scheduler.Query(sys, "qstat", "-f", jobID)
	if err != nil {
		return scheduler.Location{}, err
	}
	_, hosts, _ := strings.Cut(strings.ReplaceAll(printed, "\n\t", ""), " exec_host = ")
	if host, _, found := strings.Cut(hosts, "/"); found {
		return scheduler.Location{Host: host}, nil
	}
	return scheduler.Location{}, scheduler.NotRunning(jobID)
}
