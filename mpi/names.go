package mpi

import "mpishim/job"

// Carried lists the variables that a rank needs even behind a wrapper that clears its environment. Those of
// Installed share their prefixes, but name the host's files.
func Carried() job.Names {
	return job.Names{
		"PMI_*", "PMIX_*", "PRTE_LAUNCHED", "MPI_LOCAL*",
		"MPIR_CVAR_PMI_VERSION", hostnameVariable, interfaceVariable, "I_MPI_NODEMAP_ALGORITHM", "I_MPI_HYDRA_UUID",
		"OMPI_COMM_WORLD_*", "OMPI_WORLD_*", "OMPI_UNIVERSE_SIZE", "OMPI_NUM_APP_CTX", "OMPI_APP_CTX_NUM_PROCS", "OMPI_FIRST_RANKS",
		"OMPI_FILE_LOCATION", "OMPI_PARENT_PORT", "OMPI_MCA_*", "SLINGSHOT_*",
	}
}

// Installed lists the variables that say where a library is installed.
func Installed() job.Names {
	return job.Names{
		"PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "PMIX_DESTDIR", "PMIX_LIBDIR", "PMIX_DATADIR", "PMIX_PKG*", "PMIX_ROOT", "PMIX_HOME", "PMIX_DIR",
		"FI_PROVIDER_PATH",
	}
}

// Tuning lists the variables by which users tune MPI libraries and their transports.
func Tuning() job.Names {
	return job.Names{"I_MPI_*", "MPIR_CVAR_*", "MPICH_*", "MV2_*", "MVP_*", "FI_*", "UCX_*", "PSM*", "HWLOC_*"}
}

// WithoutSharedMemory returns what makes every library send the messages between one host's ranks through the
// network. Ranks in containers of their own hang or crash in MPI_Init if they try shared memory.
func WithoutSharedMemory() job.Env {
	return job.Env{
		"MPIR_CVAR_NOLOCAL=1", "I_MPI_FABRICS=ofi", "MV2_USE_SHARED_MEM=0", "UCX_TLS=^sm",
		"OMPI_MCA_btl=^vader,sm,smcuda", "OMPI_MCA_osc=^sm", "OMPI_MCA_coll=^sm,xhc",
	}
}

// LauncherVariables lists those that a vendor's own launcher may set for its ranks.
func LauncherVariables(vendor job.Dialect) job.Names {
	if vendor.IsOpenMPI() {
		return job.Names{"OMPI_*", "PMIX_*", "PRTE_*", "OPAL_*"}
	}
	return job.Names{"PMI*", "MPI_LOCAL*", "HYDRA_*", "HYDI_*", "I_MPI_INFO_*", "I_MPI_PIN_*", "I_MPI_HYDRA_*", "MPIR_CVAR_*"}
}

// PlaceVariables names those in which scripts expect a rank's number and its world's size, and the same two on its host.
func PlaceVariables(vendor job.Dialect) [4]string {
	if vendor.IsOpenMPI() {
		return [4]string{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"}
	}
	return [4]string{"", "", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"}
}

// KnowsItsRank reports whether a library that starts with env will look for its launcher.
func KnowsItsRank(env job.Env) bool { return env.Has("PMI_RANK") || env.Has("PMIX_RANK") }
