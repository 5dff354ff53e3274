package slurm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// srun reads some ninety variables as options, and each release adds more. So all are withheld from it
// but those that say which job, cluster and network are meant, and what a kill for memory ends.
var (
	optionVariables = job.Names{"SLURM_*", "SRUN_*", "SLURMD_DEBUG"}
	neededVariables = job.Names{
		"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_WORKING_CLUSTER", "SLURM_HET_SIZE", "SLURM_STEPMGR",
		"SLURM_JWT", "SLURM_SACK_*", "SLURM_NETWORK", "SLURM_SPANK_*", "SLURM_OOM_KILL_STEP",
	}
)

// stepOptions make a step independent of the site's defaults.
func stepOptions(conf config) []string {
	options := []string{"--export=ALL", "--mem=0", "--wait=0", "--quiet"}
	if conf.mayBind() {
		options = append(options, "--cpu-bind=none")
	}
	return options
}

// stepEnv is the environment of an srun of ours. Variables stand in for the options that older
// releases would refuse: --overlap came with 20.11, and --external-launcher with 23.11.
func stepEnv(env job.Env, parts []variables) job.Env {
	kept := env.Only(neededVariables)
	if len(parts) == 1 {
		kept = kept.Without(job.Names{"SLURM_HET_SIZE"})
	}
	id := parts[0].id()
	if id == "" {
		id = variables{env: env}.id()
	}
	return slices.Concat(env.Without(optionVariables), kept).With("SLURM_JOB_ID="+id, "SLURM_OVERLAP=1")
}

// Bootstrap starts the agents as one step, or one for each component of a heterogeneous job.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	if _, err := sys.LookPath("srun"); err != nil && choice.Word == "" {
		return choice.SSH
	}
	id, reach := variables{env: sys.Env}.id(), choice.Reach
	bootstrap := job.Bootstrap{Name: "srun", HostVariable: "SLURMD_NODENAME", EndedOn: endedOn, PassesLimits: true}
	bootstrap.ForVendor = func(plan *job.Plan, start job.VendorStart) (job.VendorStart, error) {
		return forVendor(sys, plan, start.Env)
	}
	var conf config
	if id != "" {
		conf = readConfig(sys)
		bootstrap.IncludesLocal, bootstrap.SignalsRanks = locate(sys) != inLoneTask, conf.signalsDescendants()
		bootstrap.Together = conf.hasVNIs(sys)
		if choice.Word == "" && !bootstrap.Together && hasWholeJob(sys, choice.Allocation) {
			bootstrap.IncludesLocal = false
			bootstrap.SignalRelay = func(argv []string) (job.Command, error) { return relayStep(sys, conf, reach, argv) }
		}
		bootstrap.Advice = "if job " + id + " has ended, SLURM_JOB_ID is stale: start a new job, or use --shim-scheduler none"
	}
	bootstrap.Commands = func(hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
		if id == "" {
			return nil, errors.New("the bootstrap srun needs a Slurm job, but SLURM_JOB_ID is not set; " +
				"run inside salloc or sbatch, or use --shim-bootstrap ssh")
		}
		return agentCommands(sys, conf, reach, hosts, slices.Concat(stepOptions(conf), reach.Args, agent("")))
	}
	return bootstrap
}

// hasWholeJob reports whether we run in the batch step of a one-node job, which has all of the job's CPUs and GPUs.
func hasWholeJob(sys machine.System, alloc job.Allocation) bool {
	if hosts := alloc.Hosts(); len(hosts) != 1 || hosts[0] != alloc.OwnName || sys.Env.Has("SLURM_HET_SIZE") {
		return false
	}
	daemon, _ := scheduler.Nearest(sys, job.Names{stepDaemon})
	return strings.Contains(daemon.Title(sys), "["+alloc.JobID+".batch")
}

// relayStep is for "scancel --signal" and "sbatch --signal", which pass the batch step by.
func relayStep(sys machine.System, conf config, reach job.Reach, argv []string) (job.Command, error) {
	srun, err := srunCommand(sys, reach)
	options := []string{"--nodes=1", "--ntasks=1", "--mpi=none", "--job-name=mpishim-signals"}
	return job.Command{
		Argv: slices.Concat(srun, options, stepOptions(conf), reach.Args, argv), Env: externalEnv(sys, conf, []variables{{env: sys.Env}}),
	}, err
}

// endedOn reads lines such as "srun: error: n[2-3]: tasks 1-2: Exited with exit code 2". srun itself
// runs on for as long as any task does.
func endedOn(said string) (hosts []string) {
	for line := range strings.Lines(said) {
		_, report, _ := strings.Cut(line, "srun: error: ")
		if list, _, isTask := strings.Cut(report, ": task"); isTask && !strings.Contains(list, " ") {
			names, _ := hostlist.Expand(list) // what is no host list is no such report
			hosts = append(hosts, names...)
		}
	}
	return hosts
}

func agentCommands(sys machine.System, conf config, reach job.Reach, hosts, tail []string) ([]job.AgentCommand, error) {
	srun, err := srunCommand(sys, reach)
	if err != nil {
		return nil, err
	}
	parts, err := components(sys.Env)
	if err != nil {
		return nil, err
	}
	groups, err := groupHosts(parts, hosts)
	if err != nil {
		return nil, err
	}
	env, together := externalEnv(sys, conf, parts), conf.hasVNIs(sys)
	var commands []job.AgentCommand
	for _, group := range groups {
		steps := splitByGPUs(sys, group)
		if together && len(steps) > 1 {
			steps = []hostGroup{group}
		}
		for _, step := range steps {
			count := strconv.Itoa(len(step.hosts))
			words := slices.Concat(step.options,
				[]string{"--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1", "--nodelist=" + nodeList(step.hosts)},
				[]string{"--mpi=none", "--input=none", "--kill-on-bad-exit=0"}, tail)
			if together && len(commands) > 0 {
				commands[0].Argv, commands[0].Hosts = slices.Concat(commands[0].Argv, []string{":"}, words), slices.Concat(commands[0].Hosts, step.hosts)
			} else {
				commands = append(commands, job.AgentCommand{Command: job.Command{Argv: slices.Concat(srun, words), Env: env}, Hosts: step.hosts})
			}
		}
	}
	return commands, nil
}

// externalEnv is the environment of an srun that starts daemons. It asks for an external launcher's
// step, but where that would have no VNI: from 23.11.0 to 23.11.6.
func externalEnv(sys machine.System, conf config, parts []variables) job.Env {
	env := stepEnv(sys.Env, parts)
	if conf.hasVNIs(sys) {
		if number := release(sys); number >= 23_11_00 && number <= 23_11_06 {
			return env
		}
	}
	return env.With("SLURM_EXTERNAL_LAUNCHER=1")
}

func srunCommand(sys machine.System, reach job.Reach) ([]string, error) {
	argv := []string{"srun"}
	if len(reach.Exec) > 0 {
		argv = slices.Clone(reach.Exec)
	}
	found, err := sys.LookPath(argv[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w; put Slurm's commands on PATH", argv[0], err)
	}
	argv[0] = found
	return argv, nil
}

// A hostGroup is some hosts of one component, with the options that address them.
type hostGroup struct {
	part    variables
	hosts   []string
	options []string
}

// groupHosts sorts hosts into the components that hold them. A host in several goes to the first.
func groupHosts(parts []variables, hosts []string) ([]hostGroup, error) {
	left := map[string]bool{}
	for _, host := range hosts {
		left[host] = true
	}
	var groups []hostGroup
	var all []string
	for number, part := range parts {
		members, err := part.hosts(part.nodeList())
		if err != nil {
			return nil, err
		}
		all = append(all, members...)
		group := hostGroup{part: part}
		if len(parts) > 1 {
			group.options = []string{"--het-group=" + strconv.Itoa(number)}
		}
		for _, host := range members {
			if left[host] {
				group.hosts = append(group.hosts, host)
				delete(left, host)
			}
		}
		if len(group.hosts) > 0 {
			groups = append(groups, group)
		}
	}
	if len(left) > 0 {
		outside := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !left[host] })
		return nil, job.Usagef("srun cannot reach %s: the job has only %s (SLURM_JOB_NODELIST); "+
			"name those hosts, or use --shim-bootstrap ssh", hostlist.Fold(outside), hostlist.Fold(all))
	}
	return groups, nil
}

// nodeList folds only names that end in a number: before 23.11, no text may follow a bracket.
func nodeList(hosts []string) string {
	var numbered, items []string
	for _, host := range hosts {
		if strings.TrimRight(host, "0123456789") != host {
			numbered = append(numbered, host)
		} else {
			items = append(items, host)
		}
	}
	if len(numbered) > 0 {
		items = append(items, hostlist.Fold(numbered))
	}
	return strings.Join(items, ",")
}
