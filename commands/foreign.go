package commands

import (
	"os"
	"strings"
	"syscall"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/launcher/link"
	"mpishim/launcher/pool"
	"mpishim/launcher/process"
	"mpishim/launcher/wireup"
	"mpishim/placement"
	"mpishim/plan"
	"mpishim/report"
	"mpishim/schedulers"
	"mpishim/survey"
)

// runForeign has another launcher run a plan, or is one rank of it where the scheduler has started us all.
func (a *app) runForeign(decided *plan.Plan, handover *plan.Foreign, timing link.Timing, shared *pool.Client) (job.Outcome, error) {
	if instructions := handover.Instructions; decided.Allocation.Task != nil {
		return job.Outcome{Status: a.supervise(instructions, decided.World.Programs[instructions.Slots[0].Program].Argv)}, nil
	}
	run := foreign.Job{Handover: handover.Handover, World: &decided.World, Request: decided.Request, Timing: timing, Signals: a.signals.Watch(true)}
	if shared != nil {
		run.Cancelled = shared.Ended()
	}
	return run.Run(a.processes)
}

// runRank is this binary as another launcher starts it for one rank.
func (a *app) runRank(words []string) error {
	instructions, err := foreign.DecodeInstructions(a.sys.Env)
	if err != nil {
		return err
	}
	return report.ExitStatus(a.supervise(instructions, words))
}

// runSweep is this binary after the death of an agent or supervisor: see process.Cleaner.
func runSweep() int {
	process.Sweep()
	wireup.RemoveAbandoned(os.Environ())
	return 0
}

// supervise runs one rank and returns its status.
func (a *app) supervise(instructions *foreign.Instructions, words []string) int {
	supervisor := foreign.Supervisor{
		Instructions: instructions, Sys: a.sys, Name: a.Name, Words: words, Awaited: report.Notices{Console: a.Console}.Awaited,
		Topology: func() (job.Topology, error) { return survey.Topology(a.sys) },
		BindingReport: func(rank int, topology job.Topology, cpus intset.Set) string {
			return placement.BindingReport(instructions.Dialect, a.sys.Hostname, rank, os.Getpid(), topology, cpus)
		},
	}
	return supervisor.Supervise(a.processes, a.signals.Watch(true))
}

// taskShell takes "BOOTSTRAP HOST WORD..." and runs the words there as a task of the job. The vendors
// quote them for a shell, which a scheduler's own commands do not start.
func (a *app) taskShell(args []string) error {
	if len(args) < 3 {
		return job.Usagef("usage: %s BOOTSTRAP HOST COMMAND", plan.TaskShellEntry)
	}
	command, err := schedulers.TaskCommand(a.sys, args[0], args[1], strings.Join(args[2:], " "))
	if err != nil {
		return err
	}
	return syscall.Exec(command.Argv[0], command.Argv, command.Env)
}
