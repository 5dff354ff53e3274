package mpi

import (
	"strings"

	"mpishim/job"
)

// jobVariables lists what a launcher tells its ranks about their job, and tuning the names among
// them that are the user's own settings.
var (
	jobVariables = job.Names{
		"PMI_*", "PMI2_CONNECT_TO_SERVER", "PMIX_*", "PRTE_LAUNCHED", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "I_MPI_HYDRA_UUID",
		"OMPI_COMM_WORLD_*", "OMPI_WORLD_*", "OMPI_UNIVERSE_SIZE", "OMPI_NUM_APP_CTX", "OMPI_APP_CTX_NUM_PROCS",
		"OMPI_FIRST_RANKS", "OMPI_COMMAND", "OMPI_ARGV", "OMPI_FILE_LOCATION", "OMPI_PARENT_PORT", "OMPI_TOOL_NAME",
		"OMPI_MCA_ess", "OMPI_MCA_ess_base_*", "OMPI_MCA_pmix", "OMPI_MCA_schizo", "OMPI_MCA_initial_wdir",
		"OMPI_MCA_num_procs", "OMPI_MCA_mpi_oversubscribe", "OMPI_MCA_shmem_RUNTIME_QUERY_hint",
		"OMPI_MCA_orte_launch", "OMPI_MCA_orte_hnp_uri", "OMPI_MCA_orte_local_daemon_uri", "OMPI_MCA_orte_parent_uri",
		"OMPI_MCA_orte_ess_*", "OMPI_MCA_orte_app_num", "OMPI_MCA_orte_num_nodes", "OMPI_MCA_orte_num_restarts",
		"OMPI_MCA_orte_bound_at_launch", "OMPI_MCA_orte_precondition_transports",
		"OMPI_MCA_orte_top_session_dir", "OMPI_MCA_orte_jobfam_session_dir",
	}
	tuning = job.Names{
		"PMI_DEBUG", "PMI_USE_LOGFILE", "PMI_VERSION", "PMI_SUBVERSION", "PMI_MMAP_SYNC_WAIT_TIME", "PMI_NO_*",
		"PMIX_MCA_*", "PMIX_DEBUG", "PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "PMIX_DESTDIR", "PMIX_LIBDIR", "PMIX_DATADIR",
		"PMIX_PKG*", "PMIX_ROOT", "PMIX_HOME", "PMIX_DIR",
	}
	// harmful lists the user's settings that would keep a client from the one store that we serve.
	harmful = job.Names{"PMIX_MCA_gds", "PMIX_MCA_psec", "PMIX_MCA_ptl"}
)

// mayBeOurs is a quick first test for the name of a job variable.
func mayBeOurs(name string) bool {
	return hasAnyPrefix(name, "PMI", "OMPI_", "MPI_LOCAL", "PRTE_", "I_MPI_HYDRA_")
}

// Scrub drops the job variables of an outer launcher and keeps the user's tuning.
func Scrub(env job.Env) job.Env {
	kept := make(job.Env, 0, len(env))
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if name == hostnameVariable && (env.Has("PMI_RANK") || env.Has("PMI_ID")) {
			continue // It names the outer rank's host, and would lead all of ours there.
		}
		if !mayBeOurs(name) || !jobVariables.Match(name) || tuning.Match(name) && !harmful.Match(name) {
			kept = append(kept, entry)
		}
	}
	return kept
}
