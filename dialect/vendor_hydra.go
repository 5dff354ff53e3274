package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

func (v Vendor) spellHydra(handover *job.Handover, spoken job.Dialect) error {
	request, runs := v.Plan.Request, v.Plan.World.Runs(v.Plan.World.Ranks)
	handover.Argv = append(handover.Argv, v.hydraBootstrap(handover, spoken)...)
	if request.Reach.Interface != "" {
		handover.Argv = append(handover.Argv, "-iface", request.Reach.Interface)
	}
	if request.Reach.Address != "" {
		handover.Argv = append(handover.Argv, "-localhost", request.Reach.Address)
	}
	if request.AllRanksRunOn {
		handover.Argv = append(handover.Argv, "-disable-auto-cleanup")
	}
	if stdin := request.Stdin; stdin.All || len(stdin.Ranks) > 0 && !slices.Equal(stdin.Ranks, job.IntSet{0}) {
		if spoken != job.DialectIntel {
			return job.Usagef("Hydra gives its input only to rank 0, so vendor mode cannot honour the choice of stdin")
		}
		handover.Argv = append(handover.Argv, "-s", "all")
	}
	if spoken == job.DialectIntel {
		handover.Env = handover.Env.With("I_MPI_PIN=off", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=off")
	}
	handover.Argv = append(handover.Argv, hydraHosts(handover, runs, spoken)...)
	v.addPrograms(handover, func(name, value string) []string { return []string{"-env", name, value} })
	return nil
}

// hydraHosts places the ranks. Intel's launcher drops the counts of -hosts, and keeps those of a machine file.
func hydraHosts(handover *job.Handover, runs []job.Share, spoken job.Dialect) []string {
	list := vendorHostList(runs, ",")
	even := job.InBlocks(runs) && !slices.ContainsFunc(runs, func(run job.Share) bool { return run.Slots != runs[0].Slots })
	switch {
	case len(list) > maxVendorHostList:
	case even:
		return []string{"-hosts", strings.Join(job.Allocation{Shares: runs}.Hosts(), ","), "-ppn", strconv.Itoa(runs[0].Slots)}
	case spoken == job.DialectHydra:
		return []string{"-hosts", list}
	}
	handover.File = vendorHostList(runs, "\n") + "\n"
	return []string{"-machinefile", job.HandoverFile}
}

func (v Vendor) hydraBootstrap(handover *job.Handover, spoken job.Dialect) []string {
	option, extraArgs := "-launcher", "HYDRA_LAUNCHER_EXTRA_ARGS="
	if spoken == job.DialectIntel {
		option, extraArgs = "-bootstrap", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS="
	}
	switch way := v.Bootstrap; {
	case way.Name == "local":
		return []string{option, "fork"}
	case way.Name == "srun":
		return []string{option, "slurm"}
	case len(way.Shell) == 0:
		return []string{option, "ssh"}
	default:
		if len(way.Shell) > 1 {
			handover.Env = handover.Env.With(extraArgs + strings.Join(way.Shell[1:], " "))
		}
		// Hydra's kind "ssh" adds ssh's options, which another program would not know.
		if way.Shell[0] == "ssh" {
			return []string{option, "ssh"}
		}
		return []string{option, "rsh", option + "-exec", way.Shell[0]}
	}
}
