package mpi

import (
	"slices"

	"mpishim/job"
)

// PinsIntelGPUs reports whether Intel's launcher would give each rank a ZE_AFFINITY_MASK. A mask of the
// user's switches that off.
func PinsIntelGPUs(env job.Env) bool {
	isOn := func(name string) bool {
		return !slices.Contains([]string{"", "0", "no", "off", "disable", "false"}, env.Get(name))
	}
	switch topology := env.Get("I_MPI_OFFLOAD_TOPOLIB"); {
	case env.Has("ZE_AFFINITY_MASK"), topology == "none":
		return false
	case env.Has("I_MPI_OFFLOAD_PIN"):
		return isOn("I_MPI_OFFLOAD_PIN")
	default:
		return isOn("I_MPI_OFFLOAD") || topology == "level_zero" || topology == "l0"
	}
}
