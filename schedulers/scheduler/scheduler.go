// Package scheduler defines what mpishim asks of a resource manager, and holds what their packages share.
package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

// Interface is one resource manager. An implementation embeds Defaults, and is listed in package schedulers.
type Interface interface {
	// Traits is what can be said without looking at the machine.
	Traits() Traits
	// Present reports whether the environment shows a job, whole or not. Every launch asks every
	// scheduler, so outside a job it must be quick.
	Present(sys machine.System) bool
	// Leftovers reads variables that are too little to be Present, where no scheduler is. It returns the
	// hosts that Hydra would take from them, and a warning for a launch that uses only this host.
	Leftovers(sys machine.System) ([]job.Share, []string)
	// Allocation reads the job's hosts and slots.
	Allocation(sys machine.System) (job.Allocation, error)

	// Bootstrap is the scheduler's own way to start agents. A way that cannot work here fails only
	// when it is used, since sites choose one for every shell.
	Bootstrap(sys machine.System, choice Choice) job.Bootstrap
	// Login adapts ssh, or another remote shell, to the job.
	Login(sys machine.System, shell job.Bootstrap) job.Bootstrap

	// ScriptStart finds the environment with which the scheduler started the job's script.
	ScriptStart(sys machine.System) job.ScriptStart
	// TaskVariables names the variables that tell each rank its place.
	TaskVariables(sys machine.System) job.TaskVariables

	// Direct spells a plan as a command of the scheduler's own launcher, or returns errors.ErrUnsupported.
	Direct(sys machine.System, plan *job.Plan, entry Entry) (job.Handover, error)
	// Join serves an Allocation with a Task: it says what the plan's library needs to form one world
	// from the scheduler's tasks.
	Join(sys machine.System, plan *job.Plan) (job.Handover, error)

	// Mpiexec finds the launcher whose dialect Traits names, or returns errors.ErrUnsupported.
	Mpiexec(sys machine.System) (string, error)

	// Locate finds a job's script from a login host, or returns errors.ErrUnsupported.
	Locate(sys machine.System, jobID string) (Location, error)

	// Check tells the doctor what the site's set-up means for a job.
	Check(sys machine.System, alloc job.Allocation) []Finding
}

// Traits are a scheduler's names and variables.
type Traits struct {
	// Name is for the setting "scheduler", rules and the JSON plan, and Title for sentences.
	Name  job.Scheduler
	Title string
	// Aliases are the vendors' other words for it, as in -rmk.
	Aliases []string
	// Bootstraps are the words that choose its way to start agents, ours first and then the vendors'.
	Bootstraps []string
	// Programs are its commands that a user may name as a bootstrap's program. Shells are those of them
	// that take a host and a command, so that sites pass them off as an rsh.
	Programs, Shells []string
	// Presets are the Bootstraps, and the options for them, that it puts into the vendors' variables of
	// every job. They are no choice of the user's.
	Presets []string
	// Daemons name the processes that stand above a job's script.
	Daemons job.Names
	// Dialect, unless empty, is that of its own mpiexec, which takes the place of Hydra's.
	Dialect job.Dialect
	// StartsRanks says that it has a launcher for direct mode.
	StartsRanks bool
	// OnlyTasks says that nothing but that launcher's ranks gets onto the job's hosts.
	OnlyTasks bool
	// UnknownToVendors says that no vendor's launcher asks it, so that scripts name hosts and slots themselves.
	UnknownToVendors bool
	// EndsWithInterrupt says that it cancels a job by SIGINT, and sends SIGKILL itself in due time.
	EndsWithInterrupt bool
	// Patience, unless 0, replaces the default time in which hosts must be reached.
	Patience  time.Duration
	Variables Variables
	Signs     Signs
}

// Signs are the traces of a scheduler in MPI libraries.
type Signs struct {
	// Links begin the names of its libraries. A libpmi.so that links one works only under its launcher.
	Links []string
	// CrayReads begin the names of its variables that Cray's libpmi.so reads.
	CrayReads []string
	// Layouts are the variables from which Intel MPI would work out the ranks' layout.
	Layouts []string
}

// NoJob is the warning about a variable that stands without the others that make a job.
func (t Traits) NoJob(set, missing string) string {
	return fmt.Sprintf("%s is set, but not %s, so this is no %s job and only this host is used; "+
		"name the hosts with -hostfile, or ignore %[3]s with --shim-scheduler none", set, missing, t.Title)
}

// Variables sorts the variables that a scheduler sets by what they describe.
type Variables struct {
	// Job is set throughout a job, and differs from one job to the next.
	Job string
	// Queue lists those that may name the job's queue or partition.
	Queue []string
	// TaskMark is set in each task that the scheduler starts, and not in a login.
	TaskMark string
	// Host lists those that describe a host. Ranks get their own host's. The first must be no other program's.
	Host job.Names
	// Step lists those that describe the step that a process is in. Ranks get none, since programs would
	// take them for their own place.
	Step job.Names
	// Shared lists those that describe the job, but are overwritten in a step. Ranks get the launcher's.
	Shared job.Names
	// Withheld lists those that the scheduler's launch command is not shown, since it reads them as options.
	Withheld job.Names
	// GPUs lists those that may hold the real numbers of the job's GPUs, the most exact first.
	GPUs []string
	// CPUs names one that lists the job's CPUs on a host, where the scheduler does not bind it to them.
	CPUs string
}

// A Choice is how the user wants hosts to be reached.
type Choice struct {
	Allocation job.Allocation
	// Word is one of Traits.Bootstraps, or "" to leave it to the scheduler.
	Word string
	// Reach holds a program and options for that way.
	Reach job.Reach
	// SSH is for hosts that the scheduler cannot reach.
	SSH job.Bootstrap
}

// An Entry is the command of our own that starts each rank under another launcher.
type Entry struct {
	Argv []string
	// ShapesOutput says that it has output options to apply.
	ShapesOutput bool
}

// Before returns the entry's words, followed by those of the programs.
func (e Entry) Before(programs ...job.Program) []string {
	words := slices.Clone(e.Argv)
	for _, program := range programs {
		words = append(words, program.Argv...)
	}
	return words
}

// A Location is where a job's script runs.
type Location struct {
	// JobID is as the job itself knows it.
	JobID, Host string
	// Enter is a command that takes a program there. Without one, ssh does.
	Enter []string
}

// Query returns what one of a scheduler's commands prints, or errors.ErrUnsupported if it is not installed.
func Query(sys machine.System, argv ...string) (string, error) {
	if _, err := sys.LookPath(argv[0]); err != nil {
		return "", errors.ErrUnsupported
	}
	const patience = 30 * time.Second
	printed, err := sys.Run(job.Command{Argv: argv, Env: sys.Env, Timeout: patience})
	return string(printed), err
}

// NotRunning is Locate's error for a job without a host.
func NotRunning(jobID string) error { return fmt.Errorf("the scheduler has no running job %s", jobID) }

// A Finding is one line of the doctor's report.
type Finding struct {
	Text    string
	Warning bool
}

// StartsAgentsBy is the finding that the scheduler can start agents.
func StartsAgentsBy(command string) []Finding {
	return []Finding{{Text: "it starts agents by " + command}}
}

// FallsBackToSSH is the finding that it cannot.
func FallsBackToSSH(cause string) []Finding {
	return []Finding{{Warning: true, Text: cause + ", so other hosts are reached by ssh, where the scheduler may neither account for ranks nor end them"}}
}

// Defaults is a scheduler that has only hosts to offer. They are reached by ssh.
type Defaults struct{}

// Leftovers finds none.
func (Defaults) Leftovers(machine.System) ([]job.Share, []string) { return nil, nil }

// Bootstrap is ssh.
func (Defaults) Bootstrap(_ machine.System, choice Choice) job.Bootstrap { return choice.SSH }

// Login changes nothing.
func (Defaults) Login(_ machine.System, shell job.Bootstrap) job.Bootstrap { return shell }

// ScriptStart knows nothing, so that all variables count as the user's.
func (Defaults) ScriptStart(machine.System) job.ScriptStart { return job.ScriptStart{} }

// TaskVariables names none.
func (Defaults) TaskVariables(machine.System) job.TaskVariables { return job.TaskVariables{} }

// Direct has no launcher.
func (Defaults) Direct(machine.System, *job.Plan, Entry) (job.Handover, error) {
	return job.Handover{}, errors.ErrUnsupported
}

// Join has no tasks.
func (Defaults) Join(machine.System, *job.Plan) (job.Handover, error) {
	return job.Handover{}, errors.ErrUnsupported
}

// Mpiexec finds none.
func (Defaults) Mpiexec(machine.System) (string, error) { return "", errors.ErrUnsupported }

// Locate has no way.
func (Defaults) Locate(machine.System, string) (Location, error) {
	return Location{}, errors.ErrUnsupported
}

// Check finds nothing.
func (Defaults) Check(machine.System, job.Allocation) []Finding { return nil }

// NotSet is the fault of a variable that a job must have.
func NotSet(name string) error { return fmt.Errorf("%s is not set", name) }
