package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// maxListedHosts is the longest host list that goes on a command line; the kernel allows 128 KiB a word.
const maxListedHosts = 64 << 10

// Direct spells a plan as one srun command. Every task gets the words of all programs, since a step
// has one command line.
func (Scheduler) Direct(sys machine.System, plan *job.Plan, entry scheduler.Entry) (job.Handover, error) {
	conf := readConfig(sys)
	handover := job.Handover{
		RankVariable: "SLURM_PROCID", HostVariable: "SLURMD_NODENAME", AllWords: true, SignalsRanks: conf.signalsDescendants(),
		// From the distribution Intel MPI would work out a layout of its own.
		Unset:         job.Names{"SLURM_DISTRIBUTION", "SLURM_EXTERNAL_LAUNCHER"},
		StepVariables: []string{"SLURM_JOB_ID", "SLURM_STEP_ID"},
		SignalStep: func(step string, signal syscall.Signal) job.Command {
			return job.Command{Argv: []string{"scancel", "--signal=" + strconv.Itoa(int(signal)), step}, Env: sys.Env.Without(job.Names{"SCANCEL_*"})}
		},
	}
	task := entry.Before(plan.World.Programs...)
	if slices.Contains(task, ":") {
		return handover, job.Usagef(`srun takes a lone ":" for the start of another program, so direct mode cannot pass it as an argument`)
	}
	argv, err := srunCommand(sys, job.Reach{})
	if err != nil {
		return handover, err
	}
	parts, err := components(sys.Env)
	if err != nil {
		return handover, err
	}
	segments, err := segmentsOf(parts, plan.World.Shares())
	if err != nil {
		return handover, err
	}
	pmi, err := choosePMI(sys, plan, argv[0])
	if err != nil {
		return handover, err
	}
	if handover.Assignments, err = pmiLibrary(sys, plan, pmi); err != nil {
		return handover, err
	}
	if pmi != "" {
		argv = append(argv, "--mpi="+pmi)
	}
	common := append(stepOptions(conf), inputOption(plan.Request.Stdin), killOption(plan.Request))
	for i, part := range segments {
		if i > 0 {
			argv = append(argv, ":")
		}
		layout, hosts := part.layout(plan.Allocation)
		if len(hosts) > maxListedHosts && handover.File == "" {
			hosts, handover.File = job.HandoverFile, strings.ReplaceAll(hosts, ",", "\n")+"\n"
		}
		argv = slices.Concat(argv, part.gpuOptions(sys), layout, []string{"--nodelist=" + hosts}, common, task)
	}
	sharesHosts := plan.World.Size() > len(job.SlotsByHost(plan.World.Shares()))
	if pmi == typePMI2 && plan.World.Flavor.Linked && sharesHosts && slices.Contains(argv, arbitrary) && release(sys) < 24_05_00 {
		handover.Warnings = []string{"for this irregular layout, a Slurm before 24.05 tells the library that no two ranks share a host, " +
			"so they will not use shared memory; use --shim-mode native, or equally many ranks on each host"}
	}
	handover.Argv, handover.Env = argv, stepEnv(sys.Env, parts)
	return handover, nil
}

// A segment is the ranks of one component.
type segment struct {
	hostGroup
	runs []job.Share
}

// segmentsOf cuts the ranks by component. srun numbers them one component after another.
func segmentsOf(parts []variables, runs []job.Share) ([]segment, error) {
	groups, err := groupHosts(parts, job.Allocation{Shares: runs}.Hosts())
	if err != nil {
		return nil, err
	}
	var segments []segment
	for _, group := range groups {
		members := map[string]bool{}
		for _, host := range group.hosts {
			members[host] = true
		}
		end := 0
		for end < len(runs) && members[runs[end].Host] {
			end++
		}
		segments, runs = append(segments, segment{group, runs[:end]}), runs[end:]
	}
	if len(runs) > 0 {
		return nil, job.Usagef("srun cannot deal ranks back and forth between the components of a heterogeneous job; " +
			"fill the hosts in order, or use --shim-mode native")
	}
	return segments, nil
}

const arbitrary = "--distribution=arbitrary"

// layout returns the options that place the ranks, and the host list that goes with them. It avoids the
// arbitrary distribution only where another gives the same on every site.
func (s segment) layout(alloc job.Allocation) (options []string, hosts string) {
	options = []string{"--ntasks=" + strconv.Itoa(total(s.runs))}
	crowded := s.exceeds(alloc.Shares)
	if crowded {
		options = append(options, "--overcommit")
	}
	nodes, perHost := "--nodes="+strconv.Itoa(len(s.hosts)), job.PerHost(s.runs)
	cpus, _ := s.part.shares(s.part.nodeList(), s.part.name("SLURM_JOB_CPUS_PER_NODE"))
	switch {
	case !slices.Equal(job.Allocation{Shares: s.runs}.Hosts(), s.hosts):
	case perHost*len(s.hosts) == total(s.runs):
		return append(options, nodes, "--ntasks-per-node="+strconv.Itoa(perHost), "--distribution=block"), nodeList(s.hosts)
	case slices.Equal(s.runs, cpus):
		return append(options, nodes, "--distribution=block"), nodeList(s.hosts)
	case perHost > 0 && !crowded:
		return append(options, nodes, "--distribution=plane="+strconv.Itoa(perHost)), nodeList(s.hosts)
	}
	var slots []string
	for _, run := range s.runs {
		slots = append(slots, slices.Repeat([]string{run.Host}, run.Slots)...)
	}
	return append(options, arbitrary), strings.Join(slots, ",")
}

func (s segment) exceeds(shares []job.Share) bool {
	free := job.SlotsByHost(shares)
	for host, ranks := range job.SlotsByHost(s.runs) {
		if ranks > free[host] {
			return true
		}
	}
	return false
}

// release returns Slurm's version as a number such as 22_05_08, or 0.
func release(sys machine.System) int {
	answer, _ := sys.Run(job.Command{Argv: []string{"scontrol", "--version"}, Env: sys.Env})
	var program string
	var year, month, patch int
	_, _ = fmt.Sscanf(strings.ReplaceAll(string(answer), ".", " "), "%s %d %d %d", &program, &year, &month, &patch)
	return year*1_00_00 + month*1_00 + patch
}

// gpuOptions addresses the component, and asks for all of its GPUs where its hosts have equally many.
func (s segment) gpuOptions(sys machine.System) []string {
	if steps := splitByGPUs(sys, s.hostGroup); len(steps) == 1 {
		return steps[0].options
	}
	return s.options
}

func inputOption(readers job.RankChoice) string {
	switch {
	case readers.All || len(readers.Ranks) > 1:
		return "--input=all"
	case len(readers.Ranks) == 1:
		return "--input=" + strconv.Itoa(readers.Ranks[0])
	}
	return "--input=none"
}

func killOption(request job.Request) string {
	if request.AllRanksRunOn {
		return "--kill-on-bad-exit=0"
	}
	return "--kill-on-bad-exit=1"
}

// forVendor has a vendor's mpirun start its daemons with srun. The environment describes the job as
// those launchers expect, with nothing that would narrow their step.
func forVendor(sys machine.System, plan *job.Plan, env job.Env) (job.VendorStart, error) {
	start, alloc := job.VendorStart{Component: "slurm", OnePerHost: true, Env: env}, plan.Allocation
	if alloc.Scheduler != name {
		return start, nil
	}
	parts, err := components(sys.Env)
	if err != nil {
		return start, err
	}
	if len(parts) > 1 {
		return start, job.Usagef("a vendor's mpirun reaches only the first component of a heterogeneous job with srun; " +
			"use --shim-bootstrap ssh, or another --shim-mode")
	}
	counts := make([]string, len(alloc.Shares))
	for i, share := range alloc.Shares {
		counts[i] = strconv.Itoa(share.Slots)
	}
	hosts := sys.Env.Get(parts[0].nodeList())
	start.Env = externalEnv(sys, readConfig(sys), parts).With(
		"SLURM_JOBID="+cmp.Or(alloc.JobID, parts[0].id()), "SLURM_NODELIST="+hosts, "SLURM_JOB_NODELIST="+hosts,
		"SLURM_NNODES="+strconv.Itoa(len(counts)), "SLURM_TASKS_PER_NODE="+strings.Join(counts, ","), "SLURM_EXPORT_ENV=ALL")
	return start, nil
}
