// Package flux reads the resources of a Flux instance or job, and spells flux commands.
package flux

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// brokerVariable tells an agent the rank of the broker that has started it.
const brokerVariable = "MPISHIM_FLUX_BROKER"

// Scheduler is Flux.
type Scheduler struct{ scheduler.Defaults }

// Traits describes Flux.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: "flux", Title: "Flux", Bootstraps: []string{"flux"}, Programs: []string{"flux"},
		Daemons: job.Names{"flux-broker*", "flux-shell"}, StartsRanks: true,
		Variables: scheduler.Variables{
			Job: "FLUX_URI", TaskMark: "FLUX_URI", Host: job.Names{"FLUX_URI", "SLINGSHOT_*"},
			// With these, Open MPI 4 and Intel MPI would turn to Flux's PMI in place of ours.
			Step: job.Names{
				"FLUX_JOB_ID*", "FLUX_JOB_SIZE", "FLUX_JOB_NNODES", "FLUX_TASK_*", "FLUX_KVS_NAMESPACE", "FLUX_PMI_LIBRARY_PATH", brokerVariable,
			},
		},
	}
}

// Present reports whether the environment leads to an instance.
func (Scheduler) Present(sys machine.System) bool { return sys.Env.Get("FLUX_URI") != "" }

// Bootstrap starts the agents below the instance's brokers. flux exec bypasses the scheduler, so that
// launches run side by side.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	program, missing := scheduler.FindTool(sys, "flux", choice.Reach)
	brokers := choice.Allocation.HostNumbers
	ranksOf := func(hosts []string) (ranks []string) {
		for _, host := range hosts {
			ranks = append(ranks, strconv.Itoa(brokers[host]))
		}
		return ranks
	}
	return job.Bootstrap{
		Name: "flux", HostVariable: brokerVariable, CallsAs: ranksOf,
		Advice: "mpishim must have the same path on every host, and the instance must still be running; --shim-bootstrap ssh avoids flux exec",
		Commands: func(hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
			var ranks []int
			for _, host := range hosts {
				rank, known := brokers[host]
				if !known {
					return nil, job.Usagef("flux exec cannot reach %s, which is no host of a Flux instance; use --shim-bootstrap ssh", host)
				}
				ranks = append(ranks, rank)
			}
			argv := slices.Concat([]string{program, "exec", "-n", "-r", intset.New(ranks...).String()}, choice.Reach.Args,
				[]string{"/bin/sh", "-c", belowBroker(), program}, agent(""))
			return []job.AgentCommand{{Command: job.Command{Argv: argv, Env: sys.Env.Without(ofBroker())}, Hosts: hosts}}, missing
		},
	}
}

// ofBroker lists the variables that an outer scheduler has set for each host's broker.
func ofBroker() job.Names { return append(job.DeviceVariables(), "SLINGSHOT_*") }

// belowBroker is a line of sh that runs its arguments with those variables, since flux exec passes on the
// caller's. $0 is flux.
func belowBroker() string {
	pattern := strings.ReplaceAll(strings.Join(ofBroker(), "|"), "*", "[A-Z_]*")
	return `set -f; export ` + brokerVariable + `="$("$0" getattr rank)" ` +
		`$(grep -zE '^(` + pattern + `)=[[:graph:]]*$' /proc/$PPID/environ 2>/dev/null | tr '\0' ' '); exec "$@"`
}

// ScriptStart finds the environment that the broker gave the job's script.
func (s Scheduler) ScriptStart(sys machine.System) job.ScriptStart {
	start := job.ScriptStart{Env: scheduler.FirstEnv(sys, s.Traits())}
	if daemon, _ := scheduler.Nearest(sys, s.Traits().Daemons); start.Env == nil && strings.HasPrefix(daemon.Name, "flux-broker") {
		start.Env = sys.Env.Without(ofBroker()).With(daemon.Env(sys).Only(ofBroker())...)
	}
	return start
}

// TaskVariables names what flux run tells each task of its place.
func (Scheduler) TaskVariables(machine.System) job.TaskVariables {
	return job.TaskVariables{Rank: job.Names{"FLUX_TASK_RANK"}, LocalRank: job.Names{"FLUX_TASK_LOCAL_ID"}}
}

// Check names the flux that was found.
func (Scheduler) Check(sys machine.System, alloc job.Allocation) []scheduler.Finding {
	if alloc.Task != nil || alloc.InStep {
		return []scheduler.Finding{{Text: "this is a task of flux run, so ranks stay in it"}}
	}
	program, _ := sys.LookPath("flux") // it has told the allocation
	return scheduler.StartsAgentsBy(program + " exec")
}
