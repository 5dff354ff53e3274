package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

// maxVendorHostList is the longest host list that goes on a command line; the kernel allows 128 KiB a word.
const maxVendorHostList = 64 << 10

// vendorFlagVariables act as flags that the plan has already taken in, and must not act twice.
var vendorFlagVariables = job.Names{
	"MPIEXEC_TIMEOUT", "HYDRA_HOST_FILE", "HYDRA_BINDING", "HYDRA_MAPPING", "HYDRA_MEMBIND", "HYDRA_ENV", "HYDRA_RMK",
	"HYDRA_BOOTSTRAP*", "HYDRA_LAUNCHER*",
	"I_MPI_HYDRA_HOST_FILE", "I_MPI_PERHOST", "I_MPI_JOB_TIMEOUT", "I_MPI_MPIEXEC_TIMEOUT", "I_MPI_HYDRA_BOOTSTRAP*",
	"I_MPI_GTOOL", "OMPI_MCA_orte_xterm", "I_MPI_HYDRA_RMK", "I_MPI_PIN*",
	"OMPI_MCA_rmaps*", "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_*", "OMPI_MCA_orte_default_hostfile",
	"OMPI_MCA_hwloc_base_bind_to_*", "OMPI_MCA_hwloc_base_slot_list", "OMPI_MCA_hwloc_base_report_bindings",
	"OMPI_MCA_orte_tag_output", "OMPI_MCA_orte_timestamp_output", "PRTE_MCA_prte_tag_output",
	"OMPI_MCA_orte_rankfile", "OMPI_MCA_mca_base_env_list", "OMPI_MCA_plm_rsh_agent", "OMPI_MCA_plm_rsh_args",
	"PRTE_MCA_rmaps*", "PRTE_MCA_hwloc_default_*", "PRTE_MCA_prte_default_hostfile", "PRTE_MCA_plm_ssh_agent", "PRTE_MCA_plm_ssh_args",
}

// vendorOwnVariables are read by the vendors' launchers as well as by ranks.
var vendorOwnVariables = job.Names{"OMPI_MCA_*", "PRTE_MCA_*", "PMIX_MCA_*", "I_MPI_*", "HYDRA_*"}

// A Vendor is a library's own mpirun, about to run a plan. It decides only the ranks' hosts: Entry goes
// before each program and binds it, since the launchers' own binding options disagree with each other.
type Vendor struct {
	Path string
	Plan *job.Plan
	job.VendorStart
	Entry []string
	// Forward holds variables that Entry needs on every host.
	Forward job.Env
}

// Speaks reports whether a library's own launcher takes a dialect, or its other release's.
func Speaks(flavor job.Flavor, d job.Dialect) bool {
	return familyOf(VendorDialect(flavor)) == familyOf(d)
}

// VendorDialect returns the dialect of a library's own launcher.
func VendorDialect(flavor job.Flavor) job.Dialect {
	major, _, _ := strings.Cut(flavor.Version, ".")
	switch number, _ := strconv.Atoi(major); {
	case flavor.Name == job.FlavorOpenMPI && (number >= 5 || number == 0):
		return job.DialectOpenMPI5
	case flavor.Name == job.FlavorOpenMPI:
		return job.DialectOpenMPI4
	case flavor.Name == job.FlavorIntel:
		return job.DialectIntel
	}
	return job.DialectHydra
}

// RankVariable names the variable in which the launcher tells each process its rank.
func (v Vendor) RankVariable() string {
	if VendorDialect(v.Plan.World.Flavor).IsOpenMPI() {
		return "OMPI_COMM_WORLD_RANK"
	}
	return "PMI_RANK"
}

// Spell writes the plan in the launcher's own dialect.
func (v Vendor) Spell() (job.Handover, error) {
	env := slices.Concat(v.Env, v.Plan.World.Programs[0].Env.Only(vendorOwnVariables)).Without(vendorFlagVariables)
	for _, set := range v.Plan.Env {
		env = append(env, set.Name+"="+set.Value)
	}
	handover := job.Handover{Command: job.Command{Argv: []string{v.Path}, Env: env.With(v.Forward...)}, RankVariable: v.RankVariable()}
	if spoken := VendorDialect(v.Plan.World.Flavor); spoken.IsOpenMPI() {
		v.spellOpenMPI(&handover, spoken)
	} else if err := v.spellHydra(&handover, spoken); err != nil {
		return handover, err
	}
	return handover, nil
}

// addPrograms appends each program with its count and, as export spells them, its variables. A value
// that the launcher inherits stays off the command line, where others could read it.
func (v Vendor) addPrograms(handover *job.Handover, export func(name, value string) []string) {
	for i, block := range v.Plan.World.Blocks() {
		if i > 0 {
			handover.Argv = append(handover.Argv, ":")
		}
		program := v.Plan.World.Programs[block[0].Program]
		words := []string{"-n", strconv.Itoa(len(block))}
		for _, entry := range program.Env.Without(vendorFlagVariables) {
			// Entry sets them all again, so one that a launcher might misread can be left to it.
			if name, value, _ := strings.Cut(entry, "="); !slices.Contains(v.Env, entry) && value != "" && value != ":" {
				words = append(words, export(name, value)...)
			}
		}
		handover.Argv = slices.Concat(handover.Argv, words, v.Entry, program.Argv)
	}
}

func vendorHostList(runs []job.Share, separator string) string {
	items := make([]string, len(runs))
	for i, run := range runs {
		items[i] = run.Host + ":" + strconv.Itoa(run.Slots)
	}
	return strings.Join(items, separator)
}
