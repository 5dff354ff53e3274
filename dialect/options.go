package dialect

import (
	"slices"
	"sync"

	"mpishim/job"
)

const (
	topicMapping    = "Mapping"
	topicBinding    = "Binding"
	topicIgnored    = "Accepted and ignored"
	topicHandedOver = "Handed over"
)

// options returns the table of all dialects' options. It also gives --help and the reference page.
// A launch reads it twice, and nothing may change it.
var options = sync.OnceValue(buildOptions)

func buildOptions() []option {
	return slices.Concat(
		under("Programs", programOptions()),
		under("Hosts", hostListOptions()),
		under(topicMapping, mappingRows()),
		under(topicBinding, bindingOptions()),
		under("Environment", environmentOptions()),
		under("Input and output", streamOptions()),
		under("Reaching hosts", reachOptions()),
		under("Running", runOptions()),
		under("Debuggers and tools", toolOptions()),
		under("HPE's mpiexec", palsRows()),
		under(topicIgnored, ignoredOptions()),
		under(topicHandedOver, handedOverOptions()),
	)
}

func under(topic string, rows []option) []option {
	for i := range rows {
		rows[i].topic = topic
	}
	return rows
}

func does(names, values string, vendors vendorSet, apply func(*parser, []string) error, help string) option {
	return option{names: names, values: values, vendors: vendors, apply: apply, help: help}
}

// sets is a row for an option with no value.
func sets(names string, vendors vendorSet, set func(*parser), help string) option {
	return does(names, "", vendors, func(p *parser, _ []string) error { set(p); return nil }, help)
}

// keeps is a row for an option whose one value cannot be wrong yet.
func keeps(names, value string, vendors vendorSet, keep func(*parser, string), help string) option {
	return does(names, value, vendors, func(p *parser, values []string) error { keep(p, values[0]); return nil }, help)
}

func programOptions() []option {
	return []option{
		does("n np", "N", byAll, (*parser).setCount, "Start N ranks of this program"),
		does("c", "N", byOpenMPI, (*parser).setCount, "The same as -n"),
		does("N", "N", byHydra, (*parser).setCount, "The same as -n"),
		keeps("wdir wd", "DIR", byAll, func(p *parser, dir string) { p.current.dir = dir }, "Run this program in DIR"),
		keeps("gwdir", "DIR", byIntel, func(p *parser, dir string) { p.global.dir = dir }, "Run all programs in DIR"),
		keeps("path", "DIRS", byOpenMPI|byIntel, func(p *parser, dirs string) { p.current.path = append(p.current.path, dirs) },
			"Look for this program in DIRS first"),
		keeps("gpath", "DIRS", byIntel, func(p *parser, dirs string) { p.global.path = append(p.global.path, dirs) },
			"Look for all programs in DIRS first"),
		sets("preload-binary s", byOpenMPI, func(p *parser) { p.current.preloaded = true },
			"Copy this program to a scratch folder on each host, and run it there").onlyNative(),
		does("preload-files", "FILES", byOpenMPI, (*parser).addPreloadedFiles, "Copy FILES to that folder, which ranks find in OMPI_FILE_LOCATION").onlyNative(),
		sets("set-cwd-to-session-dir", byOpenMPI, func(p *parser) { p.current.inScratch = true }, "Run this program in that folder").onlyNative(),
		sets("index-argv-by-rank", byO4, func(p *parser) { p.indexedNames = true }, `End each rank's argv[0] with "-RANK"`).onlyNative(),
		does("app", "FILE", byOpenMPI, (*parser).readAppFile, "Read programs and their options from FILE"),
		does("configfile", "FILE", byHydras, (*parser).readConfigFile, "Read programs and their options from FILE"),
	}
}

func hostListOptions() []option {
	return []option{
		does("host H", "HOST[:N],...", byOpenMPI, (*parser).addProgramHosts, "Run this program on these hosts, with N slots each"),
		does("host", "HOST[:N],...", byHydras, (*parser).addHydraHost, "Run on these hosts; given for each program, on its own"),
		does("hosts hostlist machines machinelist", "HOST[:N],...", byHydras, (*parser).addJobHosts, "Run on these hosts"),
		does("machine", "HOST", byHydra, (*parser).addJobHosts, "The same as -hosts"),
		does("hosts-group", "RANGE", byIntel, (*parser).addJobHosts, "Run on hosts written like n[2-4]"),
		keeps("hostfile machinefile machine", "FILE", byOpenMPI, func(p *parser, name string) { p.current.hostFile = name },
			"Read this program's hosts from FILE"),
		keeps("f hostfile", "FILE", byHydras, func(p *parser, name string) { p.setHostFile(name, job.HostsFile) },
			"Read the hosts from FILE"),
		keeps("machinefile", "FILE", byHydra, func(p *parser, name string) { p.setHostFile(name, job.HostsFile) }, "The same as -f"),
		keeps("machinefile machine", "FILE", byIntel, func(p *parser, name string) { p.setHostFile(name, job.HostsMachineFile) },
			"Read the hosts and their rank counts from FILE; -ppn has no effect"),
		keeps("default-hostfile", "FILE", byOpenMPI, func(p *parser, name string) { p.setHostFile(name, job.HostsFile) },
			"Read the hosts of all programs from FILE"),
		sets("nolocal no-local skip-launch-node", byAll, func(p *parser) { p.request.Layout.NoLocal = true },
			"Keep ranks off this host"),
		does("order-nodes", "ORDER", byHydra, (*parser).setHostOrder, "Sort the hosts by slots, ascending or descending"),
	}
}

func mappingRows() []option {
	return []option{
		does("ppn perhost grr", "N", byHydras, (*parser).setPerHost, "Put N consecutive ranks on each host in turn"),
		does("rr", "", byIntel, func(p *parser, _ []string) error { return p.setPerHost([]string{"1"}) }, "The same as -ppn 1"),
		does("npernode N", "N", byOpenMPI, perObject(job.LevelHost), "Put N ranks on each host"),
		does("pernode", "", byOpenMPI, perObject(job.LevelHost), "Put one rank on each host"),
		does("npersocket", "N", byOpenMPI, perObject(job.LevelPackage), "Put N ranks on each socket"),
		keeps("ppr", "N:OBJECT", byOpenMPI, func(p *parser, text string) { p.mapping.mapBy = p.given("ppr:" + text) },
			"The same as --map-by ppr:N:OBJECT"),
		keeps("map-by mapby", "POLICY", byAll, (*parser).setMapBy, "Deal ranks by slot, node, core, socket, numa, ppr:N:OBJECT and more").
			offering(func() []string { return append([]string{"slot", "node"}, objects...) }),
		sets("byslot", byOpenMPI, func(p *parser) { p.mapping.mapBy = p.given("slot") }, "The same as --map-by slot"),
		sets("bynode", byOpenMPI, func(p *parser) { p.mapping.mapBy = p.given("node") }, "The same as --map-by node"),
		sets("bycore", byOpenMPI, func(p *parser) { p.mapping.mapBy = p.given("core") }, "The same as --map-by core"),
		sets("bysocket", byO4, func(p *parser) { p.mapping.mapBy = p.given("socket") }, "The same as --map-by socket"),
		keeps("rank-by rankby", "POLICY", byOpenMPI, func(p *parser, text string) { p.mapping.rankBy = p.given(text) },
			"Number the ranks by slot, node, fill, span or an object").offering(func() []string { return []string{"slot", "node", "fill", "span"} }),
		keeps("rankfile rf", "FILE", byOpenMPI, func(p *parser, name string) { p.mapping.rankFile = name },
			"Read each rank's host and cores from FILE"),
		does("rankmap", "LIST", byHydra, (*parser).setRankMap, "Give each rank's host by index: 2,0,1 or (first,hosts,ranks)"),
		sets("oversubscribe", byOpenMPI, func(p *parser) { p.request.Layout.Oversubscribe = true }, "Allow more ranks than slots"),
		sets("nooversubscribe", byOpenMPI, func(p *parser) { p.request.Layout.NoOversubscribe = true }, "Refuse more ranks than slots"),
		does("usize", "N", byHydras, (*parser).setUniverse, "Set MPI_UNIVERSE_SIZE; SYSTEM gives the slots, and INFINITE unsets it"),
		keeps("nameserver", "HOST[:PORT]", byHydras, func(p *parser, address string) { p.request.Names.Server = address },
			"Publish and look up names on this hydra_nameserver"),
	}
}

func bindingOptions() []option {
	return []option{
		keeps("bind-to bindto", "OBJECT", byAll, (*parser).setBindTo, "Bind each rank to a core, socket, numa and more, or to none").
			offering(func() []string { return append([]string{"none"}, objects...) }),
		keeps("binding", "OBJECT", byHydra, (*parser).setBindTo, "The same as -bind-to"),
		keeps("binding", "SPEC", byIntel, func(p *parser, spec string) { p.ignoreUnderIntel(job.EffectBindTo, spec) },
			"Has no effect, as with Intel's launcher; warns"),
		keeps("cpu-bind", "SPEC", byIntel|byPALS, func(p *parser, text string) { p.mapping.cpuBind = p.given(text) },
			"Bind each rank to N hardware threads, to its part of list:0-3:4,6, or by depth, core, numa and more"),
		sets("bind-to-core", byOpenMPI, func(p *parser) { p.mapping.bindTo = p.given("core") }, "The same as --bind-to core"),
		sets("bind-to-socket", byO4, func(p *parser) { p.mapping.bindTo = p.given("socket") }, "The same as --bind-to socket"),
		sets("bind-to-none", byO4, func(p *parser) { p.mapping.bindTo = p.given("none") }, "The same as --bind-to none"),
		does("cpus-per-proc cpus-per-rank", "N", byOpenMPI, (*parser).setCPUsPerRank, "Give each rank N cores"),
		does("cpu-set cpu-list", "LIST", byOpenMPI, (*parser).setCPUSet, "Keep ranks on these logical cores"),
		sets("use-hwthread-cpus", byOpenMPI, func(p *parser) { p.request.Layout.Policy.CountThreads = true },
			"Count and bind hardware threads in place of cores"),
		keeps("membind", "POLICY", byHydra, func(p *parser, text string) { p.mapping.memory = p.given(text) },
			"Take memory by firsttouch, bind:NODES or interleave:NODES"),
		does("gpus-per-proc g", "N", byHydra, (*parser).setGPUs, "Give each rank N GPUs"),
		sets("report-bindings", byOpenMPI|byHydra, func(p *parser) { p.request.ReportBindings = true }, "Print each rank's binding"),
	}
}

func environmentOptions() []option {
	return []option{
		does("x", "NAME[=VALUE]", byOpenMPI, (*parser).export, "Set a variable for this program, or pass on NAME or PREFIX*"),
		does("env", assignmentValues, byHydras, func(p *parser, words []string) error { return p.current.assign(words) },
			"Set a variable for this program"),
		does("genv", assignmentValues, byHydras, func(p *parser, words []string) error { return p.global.assign(words) },
			"Set a variable for all programs"),
		does("set-env", "NAME=VALUE", byO5, func(p *parser, words []string) error { return p.global.assign(words) },
			"Set a variable for all programs"),
		does("prepend-env", "NAME[:] TEXT", byO5, extendVariable(true), "Put TEXT before a variable's value"),
		does("append-env", "NAME[:] TEXT", byO5, extendVariable(false), "Put TEXT after a variable's value"),
		keeps("envexcl", "NAMES", byIntel, func(p *parser, names string) { p.current.exclude(names) }, "Keep variables from this program"),
		keeps("genvexcl unset-env", "NAMES", byIntel|byO5, func(p *parser, names string) { p.global.exclude(names) },
			"Keep variables from all programs"),
		keeps("envlist", "NAMES", byHydras, func(p *parser, names string) { p.current.sendOnly(names, p.sys.Env) },
			"Send other hosts only these variables, for this program"),
		keeps("genvlist", "NAMES", byHydras, func(p *parser, names string) { p.global.sendOnly(names, p.sys.Env) },
			"Send other hosts only these variables"),
		sets("envnone", byHydras, func(p *parser) { p.current.inherit = new(false) }, "Send other hosts no variables, for this program"),
		sets("genvnone", byHydras, func(p *parser) { p.global.inherit = new(false) }, "Send other hosts no variables"),
		sets("envall", byHydras, func(p *parser) { p.current.inherit = new(true) }, "Send the whole environment, for this program"),
		sets("genvall", byHydras, func(p *parser) { p.global.inherit = new(true) }, "Send the whole environment (the default)"),
		does("fwd-environment", "[=BOOL]", byO5, func(*parser, []string) error { return nil }, "Send the whole environment (the default)"),
		keeps("prefix app-prefix", "DIR", byOpenMPI, (*parser).addPrefix, "Put DIR/bin and DIR/lib first on the ranks' paths"),
		does("mca gmca", "PARAM VALUE", byOpenMPI, setParam(""), "Set an MCA parameter"),
		does("omca gomca", "PARAM VALUE", byO5, setParam(ompiPrefix), "Set a parameter of Open MPI"),
		does("pmixmca gpmixmca", "PARAM VALUE", byO5, setParam(pmixPrefix), "Set a parameter of PMIx"),
		does("prtemca", "PARAM VALUE", byO5, setParam(prtePrefix), "Set a parameter of the launcher"),
		keeps("tune am amca", "FILES", byOpenMPI, func(p *parser, names string) { p.mca.tuneFiles = append(p.mca.tuneFiles, names) },
			"Read MCA parameters and -x options from FILES"),
		keeps("tune", "FILE", byIntel, func(p *parser, name string) { p.global.set("I_MPI_TUNING_BIN", p.sys.Abs(name)) },
			"Give the library this tuning data"),
		keeps("memory-alloc-kinds", "KINDS", byO5|byHydra, (*parser).setMemoryKinds, "Ask the library for these kinds of memory"),
		keeps("initial-errhandler", "NAME", byO5, func(p *parser, name string) { p.global.set(ompiPrefix+"mpi_initial_errhandler", name) },
			"Choose the library's first error handler"),
		keeps("stream-buffering", "MODE", byO5, func(p *parser, mode string) { p.global.set(ompiPrefix+"ompi_stream_buffering", mode) },
			"Make the library unbuffer (0), line-buffer (1) or buffer (2) output"),
		sets("display-comm", byO5, func(p *parser) { p.global.set(ompiPrefix+"ompi_display_comm", "mpi_init") },
			"Make the library print its transports in MPI_Init"),
		sets("display-comm-finalize", byO5, func(p *parser) { p.global.set(ompiPrefix+"ompi_display_comm", "mpi_finalize") },
			"Make the library print its transports in MPI_Finalize"),
	}
}

func streamOptions() []option {
	return []option{
		does("stdin", "RANKS", byOpenMPI, (*parser).setStdin, "Send standard input to these ranks, all or none (default 0)"),
		does("s", "RANKS", byIntel, (*parser).setStdin, "The same as --stdin"),
		sets("l prepend-rank", byHydras, func(p *parser) { p.output.rank = true }, `Begin each line with "[RANK] "`),
		sets("tag-output", byOpenMPI, func(p *parser) { p.output.tag = tagJob }, `Begin each line with "[JOB,RANK]<stdout>:"`),
		sets("timestamp-output", byOpenMPI, func(p *parser) { p.output.timestamp = true }, "Begin each line with the time"),
		sets("prepend-timestamp", byIntel, func(p *parser) { p.output.date = true }, "Begin each line with the time"),
		does("prepend-pattern", "PATTERN", byHydras, (*parser).setPrefix, "Begin each line with PATTERN: %r rank, %h host, %g, %p, %t"),
		does("outfile-pattern outfile", "PATTERN", byHydras, divert(job.Stdout), "Write standard output to these files"),
		does("errfile-pattern errfile", "PATTERN", byHydras, divert(job.Stderr), "Write standard error to these files"),
		does("output-filename", "NAME", byOpenMPI, (*parser).setOutputName, "Copy each rank's output to files named after NAME"),
		does("output-directory", "DIR", byO5, (*parser).setOutputFolder, "Copy each rank's output to files in DIR"),
		does("output", "LIST", byO5, (*parser).setOutputList, "Any of tag, rank, timestamp, xml, merge-stderr-to-stdout, dir=D, file=F"),
		sets("merge-stderr-to-stdout", byOpenMPI, func(p *parser) { p.request.Output.MergeStderr = true },
			"Send standard error to standard output"),
		sets("xml", byOpenMPI, (*parser).setXML, "Wrap the output in XML").onlyNative(),
		does("output-from", "RANKS", byHydra, (*parser).setOutputFrom, "Show the output of these ranks only"),
	}
}

func reachOptions() []option {
	return []option{
		keeps("launcher bootstrap", "NAME", byHydras, func(p *parser, name string) { p.hosts.launcher = p.given(name) },
			"Reach hosts by ssh, rsh, fork, or a scheduler's own command").offering(launcherWords),
		keeps("launcher-exec bootstrap-exec r rsh", "PROGRAM", byHydras, func(p *parser, text string) { p.hosts.exec = p.given(text) },
			"Reach hosts with this program"),
		keeps("bootstrap-exec-args", "WORDS", byIntel, func(p *parser, text string) { p.hosts.execArgs = p.given(text) },
			"Add to that program's options"),
		keeps("rmk", "NAME", byHydras, func(p *parser, name string) { p.hosts.manager = p.given(name) },
			"Take the hosts from this scheduler, or from the user"),
		keeps("iface", "NAME", byHydras, func(p *parser, name string) { p.request.Reach.Interface = name },
			"Have hosts call back, and MPICH's ch3 device talk, on this network interface"),
		does("disable-hostname-propagation", "", byHydras, func(p *parser, _ []string) error {
			p.global.set("HYDRA_HOSTNAME_PROPAGATION", "0")
			return nil
		}, "Do not tell MPICH's ch3 device its host's name"),
		keeps("launch-agent", "COMMAND", byOpenMPI, func(p *parser, text string) { p.hosts.launchAgent = p.given(text) },
			"Start agents through the command or script that would start orted"),
		keeps("localhost", "NAME", byHydras, func(p *parser, name string) { p.request.Reach.Address = name },
			"Have hosts call back by this name"),
	}
}

func runOptions() []option {
	return []option{
		does("timeout", "SECONDS", byOpenMPI, (*parser).setTimeout, "End the job after this time, with status 124"),
		sets("get-stack-traces", byOpenMPI, func(p *parser) { p.request.StackTraces = true }, "Print the ranks' stacks at the timeout").onlyNative(),
		sets("report-state-on-timeout", byOpenMPI, func(p *parser) { p.request.StateAtTimeout = true }, "Print each rank's state at the timeout").onlyNative(),
		keeps("report-pid", "FILE", byOpenMPI, func(p *parser, name string) { p.request.PIDFile = name },
			"Write the launcher's process id to FILE; - is stdout, + stderr"),
		does("output-proctable", "[=FILE]", byOpenMPI, (*parser).setProcessTable, "Print each rank's host, program and process id").onlyNative(),
		keeps("forward-signals", "LIST", byO5, func(p *parser, list string) { p.forwarded = p.given(list) },
			"Pass on these of SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPWR and the real-time signals").onlyNative(),
		sets("silent-abort", byIntel, func(p *parser) { p.global.set("I_MPI_SILENT_ABORT", "1") }, "Keep the library from printing at MPI_Abort"),
		sets("disable-auto-cleanup", byHydras, func(p *parser) { p.request.AllRanksRunOn = true }, "Keep the other ranks when one dies"),
		sets("enable-auto-cleanup", byHydras, func(p *parser) { p.request.AllRanksRunOn = false }, "End the job when a rank dies (the default)"),
		sets("enable-recovery continuous", byOpenMPI, func(p *parser) { p.recovery = new(true) }, "Keep the other ranks when one dies"),
		does("with-ft", "ulfm|no", byOpenMPI, (*parser).setFaultTolerance, "Tell the other ranks when one dies, so that they can go on with ULFM").onlyNative(),
		sets("disable-recovery", byOpenMPI, func(p *parser) { p.recovery = new(false) }, "End the job when a rank dies (the default)"),
		does("max-restarts", "0", byOpenMPI, (*parser).checkRestarts, "Restart no rank; any other count is handed over"),
		does("runtime-options rtos", "LIST", byO5, (*parser).setRuntimeOptions,
			"Any of error-nonzero-status=BOOL, recoverable, continuous, timeout=T, donotlaunch, get-stack-traces"),
		sets("pmi-port", byHydra, func(p *parser) { p.pmiPort = true }, "Serve PMI on a port, for wrappers that close descriptors"),
		sets("print-all-exitcodes", byHydras, func(p *parser) { p.request.PrintExitCodes = true }, "Print every rank's exit status"),
		sets("print-rank-map", byIntel, func(p *parser) { p.request.PrintRankMap = true }, "Print the ranks of each host"),
		sets("display-map display-allocation display-devel-map display-devel-allocation display-diffable-map", byOpenMPI,
			func(p *parser) { p.request.DisplayMap = true }, "Print the map of hosts, cores and ranks"),
		does("display", "LIST", byO5, (*parser).setDisplay, "Print any of map, bind, allocation"),
		does("dry-run", "[=json]", byUs, (*parser).setDryRun, "Print the plan and start nothing"),
		does("do-not-launch", "", byOpenMPI, (*parser).setDryRun, "The same as --dry-run"),
		sets("version V", byOpenMPI|byIntel, func(p *parser) { p.request.Action = job.ActionVersion }, "Print the version"),
		sets("info", byHydras, func(p *parser) { p.request.Action = job.ActionVersion }, "Print the version"),
		sets("version", byHydra, func(p *parser) { p.request.Action = job.ActionVersion }, "Print the version"),
		sets("V", byHydra, func(p *parser) { p.verbose = true }, "Ignored before a program; alone, the same as --version"),
		does("help h", "[=TOPIC]", byAll, func(p *parser, _ []string) error { p.request.Action = job.ActionHelp; return nil },
			"Print the options"),
	}
}
