package dialect

const (
	forLibrary      = "It reaches the library, which reads it"
	launchersOwn    = "The vendor's launcher sets it for its own daemons and ranks"
	standingOptions = "We read no standing options"
)

// variableCensus lists the variables that the launchers read, but for MCA parameters.
func variableCensus() []censusRow {
	return []censusRow{
		{honoured, byAll, "MPIEXEC_TIMEOUT", "`--timeout`"},
		{honoured, byIntel, "I_MPI_GTOOL", "`-gtool`"},
		{honoured, byIntel, "I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", "`--timeout`"},
		{honoured, byHydras, "HYDRA_HOST_FILE", "`-f`, outside an allocation"},
		{honoured, byIntel, "I_MPI_HYDRA_HOST_FILE", "`-f`, outside an allocation"},
		{honoured, byIntel, "I_MPI_PERHOST", "`-ppn`; also `all` or `allcores`"},
		{honoured, byHydras, "MPIEXEC_PORT_RANGE MPIEXEC_PORTRANGE", "`LOW:HIGH`, the ports on which hosts call back, for a firewall"},
		{honoured, byHydra, "MPIR_CVAR_CH3_PORT_RANGE MPICH_CH3_PORT_RANGE MPIR_CVAR_PORTRANGE MPIR_CVAR_PORT_RANGE MPICH_PORTRANGE MPICH_PORT_RANGE", "The same"},
		{honoured, byIntel, "I_MPI_PORT_RANGE", "The same"},
		{honoured, byHydras, "HYDRA_ENV", "`none` is `-genvnone`"},
		{honoured, byHydras, "MPIEXEC_PREFIX_DEFAULT", "`-l`"},
		{honoured, byHydra, "HYDRA_BINDING HYDRA_MAPPING HYDRA_MEMBIND", "`-bind-to`, `-map-by`, `-membind`"},
		{honoured, byHydra, "HYDRA_IFACE HYDRA_RMK", "`-iface`, `-rmk`"},
		{honoured, byHydra, "HYDRA_HOSTNAME_PROPAGATION", "0 is `-disable-hostname-propagation`"},
		{honoured, byHydras, "HYDRA_LAUNCHER HYDRA_LAUNCHER_EXEC", "`-launcher`, `-launcher-exec`"},
		{honoured, byHydra, "HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP_EXEC HYDRA_LAUNCHER_EXTRA_ARGS", "`-launcher`, `-launcher-exec`, `-bootstrap-exec-args`"},
		{honoured, byIntel, "I_MPI_HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "`-bootstrap`, `-bootstrap-exec`, `-bootstrap-exec-args`"},
		{honoured, byIntel, "I_MPI_HYDRA_IFACE I_MPI_HYDRA_RMK I_MPI_HYDRA_NAMESERVER", "`-iface`, `-rmk`, `-nameserver`"},
		{honoured, byIntel, "I_MPI_PIN I_MPI_PIN_DOMAIN I_MPI_PIN_ORDER I_MPI_PIN_CELL I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_PROCS " +
			"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST I_MPI_PIN_RESPECT_CPUSET", "[Pinning](placement.md#intel-mpi)"},
		{honoured, byIntel, "I_MPI_OFFLOAD I_MPI_OFFLOAD_PIN I_MPI_OFFLOAD_TOPOLIB", "[GPU pinning](fabrics.md#gpus)"},
		{honoured, byHydra, "MPIR_CVAR_CH3_INTERFACE_HOSTNAME MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE MPIR_CVAR_NEMESIS_ENABLE_CKPOINT", forLibrary},
		{honoured, byIntel, "I_MPI_ROOT I_MPI_DEBUG MPICH_ASYNC_PROGRESS I_MPI_ASYNC_PROGRESS I_MPI_ASYNC_PROGRESS_PIN I_MPI_TUNING_BIN I_MPI_PMI_VALUE_LENGTH_MAX " +
			"I_MPI_BIND_WIN_ALLOCATE I_MPI_OFFLOAD_MODE I_MPI_OFFLOAD_EXPLICIT_MODE I_MPI_OFFLOAD_CUDA_LIBRARY I_MPI_OFFLOAD_LEVEL_ZERO_LIBRARY " +
			"I_MPI_OFFLOAD_ONESIDED_DEVICE_INITIATED", forLibrary},

		{noEffect, byOpenMPI, "OMPI_ALLOW_RUN_AS_ROOT OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "Root is never refused"},
		{noEffect, byIntel, "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "`-ppn` beats the scheduler's counts either way, as it does with Intel MPI 2021.17"},
		{noEffect, byHydra, "HYDRA_DEBUG HYDRA_TOPO_DEBUG HYDRA_LAUNCHER_SSH_ENABLE_WARNINGS", daemonChatter},
		{noEffect, byIntel, "I_MPI_HYDRA_DEBUG", daemonChatter},
		{noEffect, byHydra, "HYDRA_TOPOLIB HYDRA_LAUNCHER_AUTOFORK HYDRA_LAUNCHER_SSH_LIMIT HYDRA_LAUNCHER_SSH_LIMIT_TIME HYDRA_PROXY_RETRY_COUNT", daemonTuning},
		{noEffect, byHydras, "HYDRA_USE_LOCALHOST", daemonTuning},
		{noEffect, byIntel, "I_MPI_HYDRA_TOPOLIB I_MPI_HYDRA_BRANCH_COUNT I_MPI_HYDRA_TREE_LEVEL I_MPI_HYDRA_BOOTSTRAP_AUTOFORK I_MPI_HYDRA_LAUNCH_TYPE " +
			"I_MPI_HYDRA_PROXY_WAIT I_MPI_HYDRA_UNIQUE_PROXIES I_MPI_PIN_MODE I_MPI_PIN_FAKE_AFFINITY_DISABLE HYDRA_IP_VERSION HYDRA_LAUNCH_TYPE", daemonTuning},
		{noEffect, byIntel, "I_MPI_PIN_RESPECT_HCA", "We lay ranks out as the value 0 asks, without regard to the network adapter"},
		{noEffect, byIntel, "I_MPI_TMPDIR", scratchFiles},
		{noEffect, byIntel, "I_MPI_JOB_CHECK_LIBS I_MPI_JOB_TRACE_LIBS I_MPI_GTOOL_ATTACH_ARGS I_MPI_HYDRA_GDB_*", "It acts only beside an option that is handed over"},
		{noEffect, byHydra, "HYDRA_USER_PROVIDED_BINDING HYDRA_LAUNCH_END", launchersOwn},
		{noEffect, byIntel, "HYDRA_BSTRAP_* I_MPI_INFO_* I_MPI_OFFLOAD_INFO_* I_MPI_HYDRA_UUID I_MPI_MPIRUN I_MPI_PROXY_PROC_COUNT I_MPI_HAS_NUMA_CPU " +
			"I_MPI_PIN_INFO I_MPI_PIN_INFO_HELPERS I_MPI_PIN_MAPPING I_MPI_PIN_MAP I_MPI_PIN_MAP_SIZE I_MPI_PIN_DOM I_MPI_PIN_UNIT " +
			"I_MPI_INTERNAL_MEM_POLICY I_MPI_USER_MEM_POLICY I_MPI_RETURN_INTERNAL_MEM_NUMA I_MPI_RETURN_WIN_MEM_NUMA", launchersOwn},

		{handedOver, byHydra, "HYDRA_CONFIG_FILE", standingOptions},
		{handedOver, byHydra, "HYDRA_USE_DDD HYDRA_USE_STRACE HYDRA_USE_VALGRIND", forTool},
		{handedOver, byHydra, "HYDRA_CKPOINTLIB HYDRA_CKPOINT_INT HYDRA_CKPOINT_PREFIX", noCheckpoints},
		{handedOver, byIntel, "I_MPI_STATS", forTool},
		{handedOver, byIntel, "I_MPI_PRINT_PROT I_MPI_OFFLOAD_PRINT_TOPOLOGY", "We do not print that table"},
		{handedOver, byIntel, "I_MPI_JOB_ABORT_SIGNAL I_MPI_JOB_TIMEOUT_SIGNAL MPIEXEC_TIMEOUT_SIGNAL I_MPI_JOB_STARTUP_TIMEOUT", otherEnding},
		{handedOver, byIntel, "I_MPI_FAULT_CONTINUE I_MPI_FAULT_NODE_CONTINUE", noRestarts},
		{handedOver, byIntel, "HYDRA_PPN I_MPI_HYDRA_HOSTS_GROUP I_MPI_BIND_NUMA I_MPI_BIND_ORDER I_MPI_HBW_POLICY I_MPI_HBM_POLICY I_MPI_PIN_AFFINITY_LIST " +
			"I_MPI_PIN_DOMAIN_SIZE I_MPI_PIN_GRAIN I_MPI_PIN_OFFSET I_MPI_PIN_SHIFT I_MPI_PIN_DISABLE_NUMA_AWARE_BUNCH", otherPolicy},
		{handedOver, byIntel, "I_MPI_OFFLOAD_CELL I_MPI_OFFLOAD_CELL_LIST I_MPI_OFFLOAD_DEVICES I_MPI_OFFLOAD_DEVICE_LIST I_MPI_OFFLOAD_DOMAIN " +
			"I_MPI_OFFLOAD_DOMAIN_SIZE", "We share out GPUs only evenly"},
		{handedOver, byIntel, "I_MPI_YARN", "We do not run under YARN"},
	}
}
