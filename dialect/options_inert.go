package dialect

// ignoredOptions only tune a vendor's own daemons or their messages.
func ignoredOptions() []option {
	return []option{
		{vendors: byAll, names: "v verbose"},
		{vendors: byOpenMPI, names: "allow-run-as-root q quiet d debug-devel debug-daemons debug-daemons-file leave-session-attached " +
			"novm use-regexp do-not-resolve show-progress report-state-on-timeout report-child-jobs-separately " +
			"fwd-mpirun-port enable-instant-on-support hetero-nodes noprefix no-app-prefix no-aggregate-help"},
		{vendors: byOpenMPI, names: "output-proctable", values: "[=FILE]"},
		{vendors: byO4, names: "display-topo"},
		{vendors: byO5, names: "display-topo gpu-support forward-signals", values: "VALUE"},
		{vendors: byOpenMPI, values: "VALUE", names: "launch-agent max-vm-size tmpdir report-pid report-uri report-events personality " +
			"cf cartofile spawn-timeout pset arch"},
		{vendors: byO5 | byHydras, names: "debug"},
		{vendors: byHydras, names: "profile enable-x disable-x enable-hostname-propagation"},
		{vendors: byHydra, names: "hybrid-hosts"},
		{vendors: byHydras, names: "demux topolib nameserver", values: "VALUE"},
		{vendors: byPALS, names: "transfer no-transfer line-buffer no-line-buffer"},
		{vendors: byPALS, names: "pmi rlimits", values: "VALUE"},
		{vendors: byIntel, names: "noconf cleanup silent-abort ordered-output prot pmi-aggregate"},
		{vendors: byIntel, names: "tree-width branch-count pmi-connect", values: "VALUE"},
	}
}

// refusedOptions change what runs, so ignoring them would mislead.
func refusedOptions() []option {
	const (
		debugger = "start the debugger as the program, or call the vendor's own mpirun"
		tool     = "start the tool as the program, or call the vendor's own mpirun"
		server   = "there is no lasting server of daemons; call the vendor's own mpirun"
		shared   = "files are not copied to hosts; put them on a shared file system"
	)
	return []option{
		{vendors: byO4, names: "debug", refusal: debugger},
		{vendors: byOpenMPI | byIntel, names: "tv gdb stop-on-exec stop-in-init stop-in-app", refusal: debugger},
		{vendors: byOpenMPI | byIntel, names: "debugger xterm gdba tva gdb-args", values: "VALUE", refusal: debugger},
		{vendors: byIntel, names: "aps mps trace t check_mpi check trace-pt2pt trace-collectives trace-imbalance", refusal: tool},
		{vendors: byIntel, names: "gtool gtoolfile", values: "VALUE", refusal: tool},
		{vendors: byOpenMPI, names: "dvm hnp ompi-server", values: "URI", refusal: server},
		{vendors: byOpenMPI, names: "with-ft", values: "VALUE", refusal: noRestarts},
		{vendors: byOpenMPI, names: "preload-binary s", refusal: shared},
		{vendors: byOpenMPI, names: "preload-files", values: "FILES", refusal: shared},
		{vendors: byOpenMPI, names: "index-argv-by-rank", refusal: "ranks find their number in MPISHIM_RANK"},
		{vendors: byOpenMPI, names: "set-cwd-to-session-dir", refusal: "name a folder with -wdir"},
		{vendors: byPALS, names: "gpu-bind", values: "SPEC", refusal: "use --shim-gpus-per-rank, or the site's wrapper script"},
		{vendors: byPALS, names: "umask", values: "MASK", refusal: "ranks get the script's umask; set it there"},
		{vendors: byO4, names: "xml-file", values: "FILE", refusal: "use --xml and redirect the output"},
	}
}
