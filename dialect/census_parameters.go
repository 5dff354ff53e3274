package dialect

import "slices"

// parameterCensus lists the MCA parameters of the frameworks of Open MPI's launchers. Any other is the library's.
func parameterCensus() []censusRow {
	return slices.Concat(honouredParameters(), ignoredParameters(), handedOverParameters())
}

func honouredParameters() []censusRow {
	return []censusRow{
		{honoured, byO4, "rmaps_base_mapping_policy rmaps_base_schedule_policy rmaps_base_bynode rmaps_base_byslot rmaps_base_bycore", "`--map-by`"},
		{honoured, byO5, "rmaps_default_mapping_policy mapby map_by", "`--map-by`"},
		{honoured, byOpenMPI, "rmaps", "`seq` is `--map-by seq`"},
		{honoured, byO4, "rmaps_base_pernode rmaps_base_n_pernode rmaps_base_n_persocket rmaps_base_pattern " +
			"rmaps_ppr_pernode rmaps_ppr_n_pernode rmaps_ppr_n_persocket rmaps_ppr_pattern", "`--map-by ppr:…`"},
		{honoured, byO4, "rmaps_dist_device", "The device of `--map-by dist`"},
		{honoured, byO4, "rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "`--cpus-per-proc`"},
		{honoured, byO4, "rmaps_base_ranking_policy", "`--rank-by`"},
		{honoured, byO5, "rmaps_default_ranking_policy rankby rank_by", "`--rank-by`"},
		{honoured, byO4, "hwloc_base_binding_policy hwloc_base_bind_to_core hwloc_base_bind_to_socket", "`--bind-to`"},
		{honoured, byO5, "hwloc_default_binding_policy bindto bind_to", "`--bind-to`"},
		{honoured, byO4, "hwloc_base_cpu_list hwloc_base_cpu_set hwloc_base_slot_list", "`--cpu-list`"},
		{honoured, byO5, "hwloc_default_cpu_list", "`--cpu-list`"},
		{honoured, byO4, "hwloc_base_use_hwthreads_as_cpus", "`--use-hwthread-cpus`"},
		{honoured, byO5, "hwloc_use_hwthreads_as_cpus", "`--use-hwthread-cpus`"},
		{honoured, byO4, "rmaps_base_oversubscribe rmaps_base_no_oversubscribe rmaps_base_no_schedule_local", "`--oversubscribe`, `--nooversubscribe`, `--nolocal`"},
		{honoured, byO4, "orte_rankfile rmaps_rank_file_path", "`--rankfile`"},
		{honoured, byO4, "orte_default_hostfile orte_default_dash_host", "`--default-hostfile` and `--host`, outside an allocation"},
		{honoured, byO5, "prte_default_hostfile prte_default_dash_host", "The same"},
		{honoured, byO4, "orte_set_default_slots", "The slots of a host that is given none: a number, `cores`, `hwthreads`, `numas` or `sockets`"},
		{honoured, byO5, "prte_set_default_slots", "The same"},
		{honoured, byOpenMPI, "ras", "`^NAME` ignores that scheduler's allocation"},
		{honoured, byOpenMPI, "plm plm_rsh_agent plm_rsh_args orte_rsh_agent", "`-launcher`, `-launcher-exec`, `-bootstrap-exec-args`"},
		{honoured, byO5, "plm_ssh_agent pls_ssh_agent prte_ssh_agent plm_ssh_args", "The same"},
		{honoured, byO4, "orte_launch_agent", "`--launch-agent`"},
		{honoured, byO5, "prte_launch_agent", "`--launch-agent`"},
		{honoured, byOpenMPI, "oob_tcp_dynamic_ipv4_ports oob_tcp_static_ipv4_ports", "The ports on which hosts call back, as `5000-5100,6000`"},
		{honoured, byOpenMPI, "ess_base_forward_signals ess_hnp_forward_signals", "`--forward-signals`"},
		{honoured, byO4, "hwloc_base_report_bindings", "`--report-bindings`"},
		{honoured, byO4, "rmaps_base_display_map rmaps_base_display_devel_map rmaps_base_display_diffable_map " +
			"orte_display_alloc orte_display_devel_alloc ras_base_display_alloc ras_base_display_devel_alloc", "`--display-map`"},
		{honoured, byO5, "display runtime_options rtos", "`--display`, `--runtime-options`"},
		{honoured, byO4, "orte_output_debugger_proctable", "`--output-proctable`"},
		{honoured, byO4, "orte_tag_output orte_timestamp_output orte_xml_output", "`--tag-output`, `--timestamp-output`, `--xml`"},
		{honoured, byO5, "iof_tag_output prte_tag_output iof_timestamp_output iof_xml_output", "The same"},
		{honoured, byO4, "iof_base_redirect_app_stderr_to_stdout", "`--merge-stderr-to-stdout`"},
		{honoured, byO4, "orte_abort_on_non_zero_status", "0 lets the other ranks run on"},
		{honoured, byO5, "state_base_error_non_zero_exit state_base_error_nonzero_exit", "The same"},
		{honoured, byO4, "orte_enable_recovery", "`--enable-recovery`"},
		{honoured, byO5, "state_base_recoverable state_base_continuous prte_enable_recovery", "`--enable-recovery`"},
		{honoured, byOpenMPI, "mca_base_env_list", "`-x`, as `A;B=1`; its variable always begins with `OMPI_MCA_`"},
		{honoured, byO4, "ess_base_stream_buffering ess_singleton_isolated ess_singleton_server hwloc_base_mem_bind_failure_action", forLibrary},
	}
}

func ignoredParameters() []censusRow {
	const (
		anyAddress = "Agents use ssh's own streams, or try all of the launcher's addresses at once"
		asGiven    = "Host names are passed on as they were given"
		unused     = "It acts only beside a parameter that is handed over"
	)
	return []censusRow{
		{noEffect, byOpenMPI, "*_verbose state_base_check_fds", daemonChatter},
		{noEffect, byO4, "orte_debug orte_debug_daemons orte_execute_quiet orte_base_help_aggregate orte_report_launch_progress orte_report_silent_errors " +
			"orte_show_resolved_nodenames orte_progress_thread_debug orte_map_stddiag_to_stderr orte_map_stddiag_to_stdout " +
			"plm_slurm_warning ras_gridengine_show_jobid", daemonChatter},
		{noEffect, byO5, "prte_execute_quiet prte_report_silent_errors prte_show_resolved_nodenames prte_progress_thread_debug prte_silence_shared_fs " +
			"prte_signal prte_stacktrace_output state_base_show_launch_progress schizo_ompi_warn_deprecations schizo_prte_warn_deprecations", daemonChatter},
		{noEffect, byOpenMPI, "*_priority errmgr ess filem grpcomm odls oob rtc schizo state", "It chooses among the parts of the vendor's daemons"},
		{noEffect, byO4, "hwloc iof regx rml routed snapc sstore state_novm_select", "It chooses among the parts of the vendor's daemons"},
		{noEffect, byO5, "prtebacktrace prtedl prtereachable", "It chooses among the parts of the vendor's daemons"},
		{noEffect, byOpenMPI, "odls_base_cutoff odls_base_max_threads odls_base_num_threads rml_base_max_retries routed_radix rtc_hwloc_vmhole " +
			"ras_base_launch_orted_on_hn oob_tcp_keepalive_intvl oob_tcp_keepalive_probes oob_tcp_keepalive_time oob_tcp_max_recon_attempts " +
			"oob_tcp_peer_limit oob_tcp_peer_retries oob_tcp_rcvbuf oob_tcp_sndbuf oob_tcp_retry_delay", daemonTuning},
		{noEffect, byO4, "orte_assume_same_shell orte_coll_transports orte_mgmt_transports orte_daemon_cores orte_enable_instant_on_support " +
			"orte_fwd_mpirun_port orte_hostname_cutoff orte_leave_session_attached orte_no_vm orte_stat_history_size orte_timeout_for_stack_trace " +
			"iof_base_output_limit odls_default_maxfd regx_naive_compress_vpids plm_rsh_assume_same_shell plm_rsh_chdir plm_rsh_delay " +
			"plm_rsh_daemonize_llspawn plm_rsh_daemonize_qrsh plm_rsh_disable_llspawn plm_rsh_disable_qrsh plm_rsh_force_rsh " +
			"plm_rsh_no_tree_spawn plm_rsh_num_concurrent plm_rsh_pass_environ_mca_params plm_rsh_pass_libpath", daemonTuning},
		{noEffect, byO5, "prte_assume_same_shell prte_daemon_cores prte_bind_progress_thread_reqd prte_progress_thread_cpus prte_stat_history_size " +
			"prte_timeout_for_stack_trace prte_hetero_nodes prtedl_dlopen_filename_suffixes iof_output_limit rml_base_radix " +
			"grpcomm_base_starting_context_id plm_base_node_regex_threshold plm_ssh_assume_same_shell plm_ssh_chdir plm_ssh_delay " +
			"plm_ssh_daemonize_llspawn plm_ssh_daemonize_qrsh plm_ssh_disable_llspawn plm_ssh_disable_qrsh plm_ssh_force_ssh " +
			"plm_ssh_no_tree_spawn plm_ssh_num_concurrent plm_ssh_pass_environ_mca_params plm_ssh_pass_libpath", daemonTuning},
		{noEffect, byOpenMPI, "oob_tcp_if_include oob_tcp_if_exclude oob_tcp_disable_ipv4_family oob_tcp_disable_ipv6_family " +
			"oob_tcp_dynamic_ipv6_ports oob_tcp_static_ipv6_ports", anyAddress},
		{noEffect, byO5, "oob_tcp_include oob_tcp_exclude prte_if_include prte_if_exclude prte_net_private_ipv4", anyAddress},
		{noEffect, byO4, "orte_keep_fqdn_hostnames orte_retain_aliases orte_hostname_alias_index", asGiven},
		{noEffect, byO5, "prte_keep_fqdn_hostnames prte_do_not_resolve prte_strip_prefix", asGiven},
		{noEffect, byO5, "prte_fwd_environment", "The whole environment is always sent"},
		{noEffect, byO4, "orte_tmpdir_base orte_local_tmpdir_base orte_remote_tmpdir_base orte_create_session_dirs orte_no_session_dirs", scratchFiles},
		{noEffect, byO5, "prte_tmpdir_base prte_local_tmpdir_base prte_remote_tmpdir_base prte_no_session_dirs", scratchFiles},
		{noEffect, byO4, "orte_server", "Our jobs meet without a server"},
		{noEffect, byO4, "orte_ess_jobid orte_ess_num_procs orte_ess_vpid orte_node_regex orte_top_session_dir orte_jobfam_session_dir " +
			"schizo_base_personalities", launchersOwn},
		{noEffect, byO5, "ess_base_nspace ess_base_num_procs ess_base_vpid prte_ess_nspace prte_ess_num_procs prte_ess_vpid", launchersOwn},
		{noEffect, byO4, "ess_tool_* snapc_base_* sstore_base_*", "It serves other programs than mpirun"},
		{noEffect, byO4, "orte_base_user_debugger orte_daemon_fail_delay ras_simulator_topo_files ras_simulator_topologies", unused},
		{noEffect, byOpenMPI, "ras_simulator_have_cpubind ras_simulator_have_membind ras_simulator_max_slots ras_simulator_slots " +
			"ras_slurm_config_file ras_slurm_dyn_allocate_timeout ras_slurm_enable_rolling_alloc", unused},
		{noEffect, byO5, "prte_daemon_fail_delay", unused},
	}
}

func handedOverParameters() []censusRow {
	const forTests = "It serves tests of the vendor's launcher"
	return []censusRow{
		{handedOver, byO4, "rmaps_rank_file_physical rmaps_resilient_fault_grp_file rmaps_base_inherit rmaps_base_topology " +
			"hwloc_base_mem_alloc_policy hwloc_base_topo_file orte_soft_locations orte_max_vm_size", otherPolicy},
		{handedOver, byO5, "rmaps_default_inherit prte_set_default_slots_override prte_max_vm_size ras_pbs_smp", otherPolicy},
		{handedOver, byOpenMPI, "ras_slurm_enable_dyn_alloc ras_slurm_use_entire_allocation plm_slurm_args", "We do not use the scheduler that way"},
		{handedOver, byO4, "orte_allocation_required orte_allowed_exit_without_sync orte_report_child_jobs_separately orte_startup_timeout " +
			"odls_base_sigkill_timeout", otherEnding},
		{handedOver, byO5, "prte_allocation_required prte_allowed_exit_without_sync prte_report_child_jobs_separately state_base_notify_errors", otherEnding},
		{handedOver, byOpenMPI, "odls_base_signal_direct_children_only", "We signal each rank's whole process group"},
		{handedOver, byO4, "orte_max_restarts", noRestarts},
		{handedOver, byO5, "state_base_autorestart state_base_max_restarts", noRestarts},
		{handedOver, byO4, "orte_fork_agent", "We put no command before each rank; write it before the program"},
		{handedOver, byO5, "odls_base_exec_agent", "We put no command before each rank; write it before the program"},
		{handedOver, byO5, "prte_set_max_sys_limits", "We pass on the script's limits; set them with ulimit"},
		{handedOver, byOpenMPI, "filem_raw_flatten_directory_trees", "We keep the folders of preloaded files"},
		{honoured, byO4, "orte_xterm", "`--xterm`"},
		{handedOver, byO4, "orte_debugger_check_rate orte_debugger_test_attach orte_debugger_test_daemon orte_daemon_spin", forDebugger},
		{handedOver, byO4, "orte_report_events", noPMIxTools},
		{handedOver, byO4, "orte_xml_file orte_debug_daemons_file rmaps_base_display_topo_with_map", "We do not write that"},
		{handedOver, byOpenMPI, "ras_simulator_num_nodes ras_base_multiplier", forTests},
		{handedOver, byO4, "orte_daemon_fail orte_do_not_launch", forTests},
		{handedOver, byO5, "prte_daemon_fail ras_testrm_hostfile schizo_base_test_proxy_launch", forTests},
	}
}
