package schedulers

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// Direct spells a plan as a command of the scheduler's own launcher.
func Direct(sys machine.System, plan *job.Plan, entry scheduler.Entry) (job.Handover, error) {
	handover, err := Named(plan.Allocation.Scheduler).Direct(sys, plan, entry)
	if !errors.Is(err, errors.ErrUnsupported) {
		return handover, err
	}
	var titles []string
	for _, s := range slices.Backward(All()) {
		if traits := s.Traits(); traits.StartsRanks {
			titles = append(titles, traits.Title)
		}
	}
	return handover, job.Usagef("direct mode needs a job of %s, but the scheduler here is %s; "+
		"run inside such a job, or use --shim-mode native", strings.Join(titles, " or "), plan.Allocation.Scheduler)
}

// Mpiexec returns the scheduler's own launcher that speaks a dialect, or "".
func Mpiexec(sys machine.System, dialect job.Dialect) string {
	program, _ := first(func(traits scheduler.Traits) bool { return traits.Dialect == dialect }).Mpiexec(sys)
	return program
}

// ForVendor says how a vendor's launcher is to start its daemons. asShell is the command by which this
// binary serves as its rsh: followed by a bootstrap's name, a host and words, it must run TaskCommand.
func ForVendor(sys machine.System, plan *job.Plan, asShell []string) (job.VendorStart, error) {
	way, err := Bootstrap(sys, plan.Allocation, plan.Bootstrap, plan.Request.Reach)
	if err != nil {
		return job.VendorStart{}, err
	}
	start := job.VendorStart{Local: way.Name == "local", Shell: way.Shell, Env: RankEnv(plan.Allocation, sys.Env)}
	if way.Commands != nil {
		start.Shell, start.AsTasks = append(slices.Clone(asShell), way.Name), true
	}
	if way.ForVendor != nil {
		return way.ForVendor(plan, start)
	}
	return start, nil
}

// TaskCommand spells the command that runs a line of shell on a host, as a task of the job.
func TaskCommand(sys machine.System, bootstrap, host, line string) (job.Command, error) {
	alloc, err := read(sys, ownerOfWord(bootstrap))
	if err != nil {
		return job.Command{}, err
	}
	way, err := Bootstrap(sys, alloc, bootstrap, job.Reach{})
	if err != nil || way.Commands == nil {
		return job.Command{}, cmp.Or(err, job.Usagef("%s starts no task of a scheduler", bootstrap))
	}
	// Open MPI cuts the domain off a name, and schedulers want their own spelling.
	hosts := alloc.Hosts()
	if i := slices.IndexFunc(hosts, func(name string) bool { return strings.HasPrefix(name, host+".") }); i >= 0 && !slices.Contains(hosts, host) {
		host = hosts[i]
	}
	argv := []string{cmp.Or(sys.Env.Get("SHELL"), "/bin/sh"), "-c", line}
	commands, err := way.Commands([]string{host}, func(string) []string { return argv })
	if err != nil {
		return job.Command{}, err
	}
	return commands[0].Command, nil
}
