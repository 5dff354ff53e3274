package dialect

// Reasons that rows share.
const (
	daemonChatter = "Only the vendor's daemons would say more or less; --shim-log traces our agents"
	daemonTuning  = "It tunes the vendor's daemons, which our agents replace"
	scratchFiles  = "Only the launcher uses those files, and ours go below TMPDIR"
	noLongerRead  = "The vendor's launcher does nothing with it either"
	forDebugger   = "Only the vendor's launcher works with that debugger"
	forTool       = "Only the vendor's launcher starts that tool"
	noRestarts    = "We do not restart or repair failed ranks; --enable-recovery keeps the others running"
	noCheckpoints = "We take no checkpoints"
	noServer      = "We have no lasting server of daemons"
	noPMIxTools   = "PMIx tools cannot connect to us"
	otherPolicy   = "We do not place ranks or their memory that way"
	otherEnding   = "We do not end a job that way"
)

func ignores(names, values string, vendors vendorSet, reason string) option {
	return option{names: names, values: values, vendors: vendors, class: noEffect, help: reason}
}

func handsOver(names, values string, vendors vendorSet, reason string) option {
	return option{names: names, values: values, vendors: vendors, class: handedOver, help: reason}
}

// ignoredOptions change neither what runs nor any file or text that a script could rely on.
func ignoredOptions() []option {
	return []option{
		ignores("v verbose", "", byAll, daemonChatter).onlyNative(),
		ignores("d debug-devel debug-daemons show-progress", "", byOpenMPI, daemonChatter).onlyNative(),
		ignores("debug", "", byO5|byHydras, daemonChatter).onlyNative(),
		ignores("q quiet no-aggregate-help parseable parsable", "", byOpenMPI, daemonChatter),
		ignores("allow-run-as-root", "", byOpenMPI, "Root is never refused"),
		ignores("leave-session-attached novm use-regexp do-not-resolve fwd-mpirun-port enable-instant-on-support", "", byOpenMPI, daemonTuning),
		ignores("hetero-nodes", "", byOpenMPI, "Every host's own topology is always read"),
		ignores("homo-nodes", "", byO5, "Every host's own topology is always read"),
		ignores("noprefix no-app-prefix", "", byOpenMPI, "No prefix is added unless one is named"),
		ignores("tmpdir", "DIR", byOpenMPI, scratchFiles),
		ignores("ompi-server", "URI", byOpenMPI, "Our jobs meet without a server"),
		ignores("cf cartofile arch", "VALUE", byOpenMPI, noLongerRead),
		ignores("file", "VALUE", byO5, noLongerRead),
		ignores("soft", "", byO5, noLongerRead),
		ignores("disable-x enable-hostname-propagation", "", byHydras, "That is the default"),
		ignores("demux topolib", "NAME", byHydras, daemonTuning),
		ignores("noconf cleanup pmi-aggregate", "", byIntel, daemonTuning),
		ignores("tree-width branch-count pmi-connect", "VALUE", byIntel, daemonTuning),
		ignores("ordered-output", "", byIntel, "Lines always stay whole"),
		ignores("line-buffer no-line-buffer", "", byPALS, "Lines always stay whole"),
		ignores("transfer no-transfer", "", byPALS, "The program runs from where it is"),
		ignores("pmi rlimits", "VALUE", byPALS, "Ranks get the PMI of their library, and the script's limits"),
	}
}

// handedOverOptions ask for what only the vendor's launcher has.
func handedOverOptions() []option {
	return []option{
		handsOver("debug", "", byO4, forDebugger),
		handsOver("tv stop-in-init", "", byOpenMPI|byIntel, forDebugger),
		handsOver("stop-in-app", "[=PLACE]", byO5, forDebugger),
		handsOver("debugger gdba tva gdb-args", "VALUE", byOpenMPI|byIntel, forDebugger),
		handsOver("aps mps trace t check_mpi check-mpi check trace-pt2pt trace-collectives trace-imbalance trace_imbalance ilp64", "", byIntel, forTool),
		handsOver("prot", "", byIntel, "We do not print that table"),
		handsOver("profile", "", byHydras, "We do not count PMI calls; --shim-report says where time went"),
		handsOver("dvm", "", byO4, noServer),
		handsOver("dvm", "URI", byO5, noServer),
		handsOver("hnp", "URI", byO4, noServer),
		handsOver("report-uri report-events", "TARGET", byOpenMPI, noPMIxTools),
		handsOver("report-child-jobs-separately", "", byOpenMPI, otherEnding),
		handsOver("spawn-timeout", "SECONDS", byO5, otherEnding),
		handsOver("max-vm-size", "N", byOpenMPI, otherPolicy),
		handsOver("add-host add-hostfile", "HOSTS", byO5, noServer),
		handsOver("gpu-subdevs-per-proc", "N", byHydra, "We share out whole GPUs only"),
		handsOver("personality", "NAMES", byOpenMPI, "We take no other programming model's command line"),
		handsOver("pset gpu-support pmix-prefix app-pmix-prefix", "VALUE", byO5, "We do not pass that on to the library"),
		handsOver("display-topo", "", byO4, "We do not print a host's whole topology"),
		handsOver("display-topo", "HOSTS", byO5, "We do not print a host's whole topology"),
		handsOver("debug-daemons-file", "", byOpenMPI, "We do not write the daemons' logs to files"),
		handsOver("xml-file", "FILE", byO4, "We write XML only to the standard output"),
		handsOver("ckpoint-interval ckpoint-num ckpoint-prefix ckpointlib", "VALUE", byHydra, noCheckpoints),
		handsOver("enable-x", "", byHydras, "We do not forward X11"),
		handsOver("hybrid-hosts", "", byHydra, "We expect the same paths on every host"),
		handsOver("gpu-bind", "SPEC", byPALS, "We share out GPUs only by --shim-gpus-per-rank"),
		handsOver("umask", "MASK", byPALS, "Ranks get the script's umask; set it there"),
	}
}
