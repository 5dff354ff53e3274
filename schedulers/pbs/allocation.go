package pbs

import (
	"fmt"
	"strconv"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// Present reports whether the environment shows a PBS job, whole or not. PBS_JOBID or PBS_NODEFILE
// alone is no sign: other schedulers and users' scripts set each for programs that expect it.
func (Scheduler) Present(sys machine.System) bool {
	return sys.Env.Get("PBS_ENVIRONMENT") != "" || sys.Env.Get("PBS_JOBID") != "" && sys.Env.Get("PBS_NODEFILE") != ""
}

// Leftovers reads a PBS_NODEFILE that stands alone, which is all that Hydra asks of a job.
func (s Scheduler) Leftovers(sys machine.System) ([]job.Share, []string) {
	lines, err := readNodeFile(sys, sys.Env.Get("PBS_NODEFILE"))
	if err != nil {
		lines = nil
	}
	for _, pair := range [][2]string{{"PBS_JOBID", "PBS_NODEFILE"}, {"PBS_NODEFILE", "PBS_JOBID"}} {
		if sys.Env.Get(pair[0]) != "" {
			return job.SharesOf(lines), []string{s.Traits().NoJob(pair[0], pair[1]+" or PBS_ENVIRONMENT")}
		}
	}
	return nil, nil
}

// Present reports whether that job is Torque's.
func (t Torque) Present(sys machine.System) bool {
	return t.Scheduler.Present(sys) && isTorque(sys.Env)
}

func isTorque(env job.Env) bool {
	return strings.HasPrefix(strings.ToUpper(env.Get("PBS_VERSION")), "TORQUE")
}

// Allocation reads the node file, which has a line for each rank.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	if isTorque(sys.Env) {
		return Torque{}.Allocation(sys)
	}
	alloc, err := readAllocation(sys, name)
	alloc.ThreadsUnasked = threadsUnasked(sys.Env)
	return alloc, err
}

// Allocation also holds the node file against PBS_NP.
func (Torque) Allocation(sys machine.System) (job.Allocation, error) {
	alloc, err := readAllocation(sys, torqueName)
	slots := 0
	for _, share := range alloc.Shares {
		slots += share.Slots
	}
	// Scripts point PBS_NODEFILE at a shorter file on purpose, so the file wins.
	if told, _ := strconv.Atoi(sys.Env.Get("PBS_NP")); err == nil && told > 0 && told != slots &&
		originalNodeFile(sys) == sys.Env.Get("PBS_NODEFILE") {
		alloc.Warnings = append(alloc.Warnings,
			fmt.Sprintf("PBS_NP is %d, but PBS_NODEFILE has %d lines; going by the file", told, slots))
	}
	return alloc, err
}

func readAllocation(sys machine.System, kind job.Scheduler) (job.Allocation, error) {
	lines, err := readNodeFile(sys, sys.Env.Get("PBS_NODEFILE"))
	if err == nil && sys.Env.Get("PBS_JOBID") == "" {
		err = scheduler.NotSet("PBS_JOBID")
	}
	return job.Allocation{Scheduler: kind, JobID: sys.Env.Get("PBS_JOBID"), Shares: job.SharesOf(lines), Managed: true}, err
}

func readNodeFile(sys machine.System, file string) ([]string, error) {
	return scheduler.HostFile{Variable: "PBS_NODEFILE", Path: file}.Hosts(sys)
}
