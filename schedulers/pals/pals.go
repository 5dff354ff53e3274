// Package pals starts agents and ranks with the mpiexec of HPE Cray's PALS, in a job of PBS.
package pals

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/pbs"
	"mpishim/schedulers/scheduler"
)

const (
	name job.Scheduler = "pals"
	// maxListedHosts is the longest host list that goes on a command line; the kernel allows 128 KiB a word.
	maxListedHosts = 120 << 10
)

// optionVariables act as options of mpiexec. The plan has taken them in, and they must not act twice.
var optionVariables = job.Names{
	"PALS_NRANKS", "PALS_PPN", "PALS_DEPTH", "PALS_HOSTLIST", "PALS_HOSTFILE", "PALS_EXCLUDE_HOSTS", "PALS_SOFT", "PALS_CPU_BIND",
	"PALS_MEM_BIND", "PALS_GPU_BIND", "PALS_PMI", "PALS_LABEL", "PALS_TRANSFER", "PALS_ENV*", "PALS_WDIR", "PALS_ABORT_ON_FAILURE",
}

// Scheduler is PBS, with PALS as its launcher.
type Scheduler struct{ pbs.Scheduler }

// Traits describes PALS.
func (s Scheduler) Traits() scheduler.Traits {
	ofPBS := s.Scheduler.Traits()
	return scheduler.Traits{
		Name: name, Title: "PALS", Bootstraps: []string{"pals"}, Daemons: append(ofPBS.Daemons, "palsd"),
		StartsRanks: true, Dialect: job.DialectPALS, Signs: scheduler.Signs{CrayReads: []string{"PALS_"}},
		Variables: scheduler.Variables{
			Job: "PALS_APID", Queue: []string{"PBS_QUEUE"}, TaskMark: "PBS_JOBID", Host: append(ofPBS.Variables.Host, "SLINGSHOT_*"), Withheld: optionVariables,
			Step: job.Names{
				"PALS_APID", "PALS_APINFO", "PALS_RANKID", "PALS_NODEID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_SPOOL_DIR", "PALS_FD",
				"PMI_CONTROL_*", "PMI_SHARED_SECRET", "PMI_LOCAL_*", "PMI_UNIVERSE_SIZE",
			},
		},
	}
}

// Present reports whether a PBS job has PALS on its PATH.
func (s Scheduler) Present(sys machine.System) bool {
	if !s.Scheduler.Present(sys) {
		return false
	}
	_, err := findMpiexec(sys)
	return err == nil
}

// findMpiexec looks past ours and the libraries'. That of PALS lies in a folder of that name, or beside
// its other commands.
func findMpiexec(sys machine.System) (string, error) {
	self, _ := sys.Stat("/proc/self/exe")
	for folder := range strings.SplitSeq(sys.Env.Get("PATH"), ":") {
		has := func(program string) bool { _, err := sys.LookIn(program, []string{folder}); return err == nil }
		if found, err := sys.Stat(folder + "/mpiexec"); err != nil || os.SameFile(found, self) {
			continue
		}
		named := slices.ContainsFunc(strings.Split(folder, "/"), func(part string) bool { return part == "pals" || part == "cray-pals" })
		if named || has("palstat") || has("palsctl") || has("aprun") && !has("apstat") {
			return sys.Abs(path.Join(folder, "mpiexec")), nil
		}
	}
	return "", errors.New("the mpiexec of PALS is not on PATH; load the module cray-pals, or use --shim-bootstrap ssh")
}

// Mpiexec finds that of PALS.
func (Scheduler) Mpiexec(sys machine.System) (string, error) { return findMpiexec(sys) }

// Leftovers are for PBS to read.
func (Scheduler) Leftovers(machine.System) ([]job.Share, []string) { return nil, nil }

// Allocation is that of PBS.
func (s Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	alloc, err := s.Scheduler.Allocation(sys)
	alloc.Scheduler = name
	return alloc, err
}

// Bootstrap starts all agents as one application, the launcher's host's included: on Slingshot, only the
// processes of one application share a virtual network.
func (Scheduler) Bootstrap(sys machine.System, choice scheduler.Choice) job.Bootstrap {
	return job.Bootstrap{
		Name: "pals", HostVariable: "PALS_NODEID", IncludesLocal: Scheduler{}.Present(sys), Together: true,
		Advice: "mpishim must have the same path on every host, and the job must still be running",
		CallsAs: func(hosts []string) (numbers []string) {
			for number := range hosts {
				numbers = append(numbers, strconv.Itoa(number))
			}
			return numbers
		},
		Commands: func(hosts []string, agent func(string) []string) ([]job.AgentCommand, error) {
			command, err := mpiexec(sys, choice.Reach, "-n", strconv.Itoa(len(hosts)), "--ppn", "1", "--hosts", strings.Join(hosts, ","),
				"--pmi", "none", "--no-abort-on-failure")
			command.Argv = slices.Concat(command.Argv, choice.Reach.Args, agent(""))
			return []job.AgentCommand{{Command: command, Hosts: hosts}}, err
		},
	}
}

// mpiexec spells a command that neither binds nor copies its program.
func mpiexec(sys machine.System, reach job.Reach, options ...string) (job.Command, error) {
	program, err := findMpiexec(sys)
	argv := slices.Concat([]string{program}, options, []string{"--cpu-bind", "none", "--no-transfer"}, reach.Network)
	return job.Command{Argv: argv, Env: sys.Env.Without(optionVariables)}, err
}

// TaskVariables names what sites' wrappers read to choose a GPU.
func (Scheduler) TaskVariables(machine.System) job.TaskVariables {
	return job.TaskVariables{Rank: job.Names{"PALS_RANKID"}, LocalRank: job.Names{"PALS_LOCAL_RANKID", "PMI_LOCAL_RANK"}, LocalSize: job.Names{"PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"}}
}

// Direct has PALS start the ranks and serve their PMI, as Cray MPICH needs.
func (Scheduler) Direct(sys machine.System, plan *job.Plan, entry scheduler.Entry) (handover job.Handover, err error) {
	handover = job.Handover{RankVariable: "PALS_RANKID", AllWords: true}
	words := entry.Before(plan.World.Programs...)
	if slices.Contains(words, ":") {
		return handover, job.Usagef(`mpiexec takes a lone ":" for the start of another program, so direct mode cannot pass it as an argument`)
	}
	if stdin := plan.Request.Stdin; stdin.All || len(stdin.Ranks) > 0 && !slices.Equal(stdin.Ranks, intset.Set{0}) {
		return handover, job.Usagef("PALS gives its input only to rank 0, so direct mode cannot honour the choice of stdin")
	}
	pmi, err := choosePMI(sys, plan)
	if err != nil {
		return handover, err
	}
	options := []string{"-n", strconv.Itoa(plan.World.Size())}
	runs := plan.World.Shares()
	if hosts := strings.Join(job.Allocation{Shares: runs}.Hosts(), ","); job.InBlocks(runs) && job.PerHost(runs) > 0 && len(hosts) <= maxListedHosts {
		options = append(options, "--ppn", strconv.Itoa(runs[0].Slots), "--hosts", hosts)
	} else {
		var file strings.Builder
		for _, run := range runs {
			file.WriteString(strings.Repeat(run.Host+"\n", run.Slots))
		}
		options, handover.File = append(options, "--hostfile", job.HandoverFile), file.String()
	}
	if options = append(options, "--pmi", pmi); plan.Request.AllRanksRunOn {
		options = append(options, "--no-abort-on-failure")
	}
	handover.Command, err = mpiexec(sys, plan.Request.Reach, options...)
	handover.Argv = append(handover.Argv, words...)
	return handover, err
}

func choosePMI(sys machine.System, plan *job.Plan) (string, error) {
	switch flavor := plan.World.Flavor; {
	case flavor.Name == job.FlavorCray:
		return "cray", nil
	case flavor.Name == job.FlavorOpenMPI || slices.Contains(scheduler.LinkageOf(plan).Protocols, job.ProtocolPMIx):
		return "pmix", nil
	case flavor.Linked:
		return "", job.Usagef("PALS serves only Cray's PMI and PMIx, and %v speaks neither; use --shim-mode native", flavor)
	case sys.Env.Get("PALS_PMI") != "":
		return sys.Env.Get("PALS_PMI"), nil
	}
	return "cray", nil
}

// Check names the mpiexec that was found.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	program, err := findMpiexec(sys)
	if err != nil {
		return []scheduler.Finding{{Text: err.Error(), Warning: true}}
	}
	return scheduler.StartsAgentsBy(program)
}
