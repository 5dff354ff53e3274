// Package pbs reads a job of PBS Professional, OpenPBS or Torque, and spells the commands that start
// tasks in it.
package pbs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"mpishim/job"
)

// Present reports whether the environment shows a PBS job, whole or not. PBS_JOBID or PBS_NODEFILE
// alone is no sign: other schedulers and users' scripts set each for programs that expect it.
func Present(sys job.System) bool {
	return sys.Env.Get("PBS_ENVIRONMENT") != "" || sys.Env.Get("PBS_JOBID") != "" && sys.Env.Get("PBS_NODEFILE") != ""
}

// Leftovers warns of a variable that is too little to be Present, so that nobody takes one host for a job's.
func Leftovers(sys job.System) []string {
	for _, pair := range [][2]string{{"PBS_JOBID", "PBS_NODEFILE"}, {"PBS_NODEFILE", "PBS_JOBID"}} {
		if sys.Env.Get(pair[0]) != "" {
			return []string{fmt.Sprintf("%s is set, but not %s or PBS_ENVIRONMENT, so this is no PBS job and only this host is used; "+
				"name the hosts with -hostfile, or ignore PBS with --shim-scheduler none", pair[0], pair[1])}
		}
	}
	return nil
}

// TorquePresent reports whether that job is Torque's.
func TorquePresent(sys job.System) bool { return Present(sys) && isTorque(sys.Env) }

func isTorque(env job.Env) bool {
	return strings.HasPrefix(strings.ToUpper(env.Get("PBS_VERSION")), "TORQUE")
}

// Allocation reads the node file, which has a line for each rank.
func Allocation(sys job.System) (job.Allocation, error) {
	if isTorque(sys.Env) {
		return TorqueAllocation(sys)
	}
	alloc, err := readAllocation(sys, job.SchedulerPBS)
	alloc.ThreadsUnasked = threadsUnasked(sys.Env)
	return alloc, err
}

// TorqueAllocation is Allocation for Torque.
func TorqueAllocation(sys job.System) (job.Allocation, error) {
	alloc, err := readAllocation(sys, job.SchedulerTorque)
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

func readAllocation(sys job.System, scheduler job.Scheduler) (job.Allocation, error) {
	lines, err := readNodeFile(sys, sys.Env.Get("PBS_NODEFILE"))
	if err == nil && sys.Env.Get("PBS_JOBID") == "" {
		err = errors.New("PBS_JOBID is not set")
	}
	if err != nil {
		return job.Allocation{}, fmt.Errorf("the PBS environment is stale or partial: %w. "+
			"Run in the script of a running job, or ignore PBS with --shim-scheduler none", err)
	}
	return job.Allocation{Scheduler: scheduler, JobID: sys.Env.Get("PBS_JOBID"), Shares: job.SharesOf(lines)}, nil
}

func readNodeFile(sys job.System, name string) ([]string, error) {
	if name == "" {
		return nil, errors.New("PBS_NODEFILE is not set")
	}
	text, err := sys.ReadText(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read PBS_NODEFILE, %s: %w", name, err)
	}
	var hosts []string
	for number, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if line[0] == '-' || strings.ContainsFunc(line, foreignToHostNames) {
			return nil, fmt.Errorf("line %d of PBS_NODEFILE, %s, is not one host name: %.80q", number+1, name, line)
		}
		hosts = append(hosts, line)
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("PBS_NODEFILE, %s, names no host", name)
	}
	return hosts, nil
}

func foreignToHostNames(char rune) bool {
	return char > unicode.MaxASCII || !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune("-._", char)
}
