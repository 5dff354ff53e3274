package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

func (v Vendor) spellHydra(handover *job.Handover, spoken job.Dialect) error {
	request := v.Plan.Request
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
	if stdin := request.Stdin; stdin.All || len(stdin.Ranks) > 0 && !slices.Equal(stdin.Ranks, intset.Set{0}) {
		if spoken != job.DialectIntel {
			return job.Usagef("Hydra gives its input only to rank 0, so vendor mode cannot honour the choice of stdin")
		}
		handover.Argv = append(handover.Argv, "-s", "all")
	}
	if spoken == job.DialectIntel {
		handover.Env = handover.Env.With("I_MPI_PIN=off", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=off")
	}
	hosts, err := v.hydraHosts(handover, spoken)
	if err != nil {
		return err
	}
	handover.Argv = append(handover.Argv, hosts...)
	v.addPrograms(handover, func(name, value string) []string { return []string{"-env", name, value} })
	return nil
}

// hydraHosts places the ranks. A host list wraps round by itself, which spares Hydra a second daemon on
// a host. Intel's launcher drops the counts of -hosts, and keeps those of a machine file.
func (v Vendor) hydraHosts(handover *job.Handover, spoken job.Dialect) ([]string, error) {
	runs := v.Plan.World.Shares()
	round := job.Round(runs)
	if round == nil {
		if round = runs; spoken == job.DialectHydra && v.OnePerHost {
			return nil, job.Usagef("under this scheduler, Hydra cannot return to a host out of turn, as this layout does; " +
				"use --shim-bootstrap ssh, or --shim-mode native")
		}
	}
	list := vendorHostList(round, ",")
	switch perHost := job.PerHost(runs); {
	case len(list) > maxVendorHostList:
	case perHost > 0:
		return []string{"-hosts", strings.Join(job.Allocation{Shares: runs}.Hosts(), ","), "-ppn", strconv.Itoa(perHost)}, nil
	case spoken == job.DialectHydra:
		return []string{"-hosts", list}, nil
	}
	handover.File = vendorHostList(round, "\n") + "\n"
	return []string{"-machinefile", job.HandoverFile}, nil
}

func (v Vendor) hydraBootstrap(handover *job.Handover, spoken job.Dialect) []string {
	option, extraArgs := "-launcher", "HYDRA_LAUNCHER_EXTRA_ARGS="
	if spoken == job.DialectIntel {
		option, extraArgs = "-bootstrap", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS="
	}
	switch way := v.VendorStart; {
	case way.Local:
		return []string{option, "fork"}
	case way.Component != "":
		return []string{option, way.Component}
	case len(way.Shell) == 0:
		return []string{option, "ssh"}
	default:
		if way.AsTasks && spoken == job.DialectIntel {
			handover.Env = handover.Env.With("I_MPI_HYDRA_BRANCH_COUNT=0")
		}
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
