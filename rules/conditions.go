package rules

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/schedulers"
)

// everyHost is the key that makes a table's conditions on hosts hold for all of them, not just one.
const everyHost = "every_host"

// A condition is one key of a "when" or "unless" table. It asks about the job or about a place.
type condition struct {
	key      string
	check    check
	ofJob    func(m *match, want *node) bool
	ofPlace  func(m *match, p place, want *node) bool
	afterRun bool
}

var conditions = []condition{
	{key: "flavor", check: isFlavor, ofJob: func(m *match, want *node) bool { return want.has(string(m.Flavor.Name)) }},
	{key: "version", check: isRanges, ofJob: func(m *match, want *node) bool { return inRanges(m.Flavor.Version, want) }},
	{key: "linked", check: isBool, ofJob: func(m *match, want *node) bool { return m.Flavor.Linked == want.isTrue() }},
	{key: "scheduler", check: isScheduler, ofJob: func(m *match, want *node) bool { return want.has(string(m.Scheduler)) }},
	{key: "mode", check: isMode, ofJob: func(m *match, want *node) bool { return want.has(string(m.Mode)) }},
	{key: "dialect", check: isDialect, ofJob: func(m *match, want *node) bool { return want.has(string(m.Dialect)) }},
	{key: "fabric", check: isFabric, ofJob: func(m *match, want *node) bool { return want.has(m.fabric) }},
	{key: "bound", check: isBool, ofJob: func(m *match, want *node) bool { return m.Bound == want.isTrue() }},
	{key: "multi_host", check: isBool, ofJob: func(m *match, want *node) bool { return len(m.Hosts) > 1 == want.isTrue() }},
	{key: "env", check: isPatternsByVariable, ofJob: (*match).envMatches},
	{key: "gets", check: isPatternsByVariable, ofJob: (*match).gets},
	{key: "plain_providers", check: isBool, ofJob: func(m *match, want *node) bool { return m.plainProviders() != "" == want.isTrue() }},
	{key: "allows", check: isTextsByVariable, ofJob: (*match).allows},
	{key: "misspelt", check: isPatternsByVariable, ofJob: (*match).misspelt},
	{key: "differs", check: isTrait, ofJob: (*match).differs},

	{key: "host", check: isGlobs, ofPlace: func(_ *match, p place, want *node) bool { return matchesGlob(p.hosts[0], want) }},
	{key: "arch", check: isTexts, ofPlace: func(_ *match, p place, want *node) bool { return want.has(p.Arch) }},
	{key: "ucx", check: isRanges, ofPlace: func(_ *match, p place, want *node) bool { return inRanges(p.UCX.Version, want) }},
	{key: "libfabric", check: isRanges, ofPlace: func(_ *match, p place, want *node) bool {
		return inRanges(p.Libfabric.Version, want)
	}},
	{key: "component", check: isComponent, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(p.Components, want.has)
	}},
	{key: "lacks", check: isComponent, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(want.texts(), p.lacks)
	}},
	{key: "driver", check: isTexts, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(p.Fabrics, func(port job.Port) bool { return port.Active && want.has(port.Driver) })
	}},
	{key: "fabric_down", check: isBool, ofPlace: func(m *match, p place, want *node) bool {
		return len(m.deadPorts(p)) > 0 == want.isTrue()
	}},
	{key: "gpu", check: isGPU, ofPlace: func(_ *match, p place, want *node) bool {
		return slices.ContainsFunc(p.GPUs, func(gpu job.GPU) bool { return want.has(gpu.Vendor) })
	}},
	{key: "kernel_module", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return len(p.Modules) > 0 == want.isTrue() }},
	{key: "own_hwloc", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return p.OwnHwloc == want.isTrue() }},
	{key: "bridge", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return len(p.Bridges) > 0 == want.isTrue() }},
	{key: "locked_mib_below", check: isCount, ofPlace: func(_ *match, p place, want *node) bool {
		mebibytes, _ := strconv.ParseUint(want.text, 10, 31)
		return p.Limits.LockedMemory && p.Limits.LockedBytes < mebibytes<<20
	}},
	{key: "peer_memory", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return p.Limits.NoPeerMemory != want.isTrue() }},
	{key: "slurm_pmi", check: isBool, ofPlace: func(_ *match, p place, want *node) bool { return p.SlurmPMI == want.isTrue() }},
	{key: "missing_libraries", check: isBool, ofPlace: func(_ *match, p place, want *node) bool {
		return len(p.Missing) > 0 == want.isTrue()
	}},
	{key: "missing_symbols", check: isBool, ofPlace: func(_ *match, p place, want *node) bool {
		return len(p.MissingSymbols) > 0 == want.isTrue()
	}},

	{key: "printed", check: isPatterns, ofJob: (*match).printed, afterRun: true},
	{key: "stack", check: isPatterns, ofJob: (*match).onStack, afterRun: true},
	{key: "stage", check: isStage, ofJob: (*match).stoppedAt, afterRun: true},
	{key: "signal", check: isCounts, ofJob: (*match).signalled, afterRun: true},
	{key: "exit_status", check: isCounts, ofJob: (*match).exited, afterRun: true},
	{key: "timed_out", check: isBool, ofJob: (*match).timedOut, afterRun: true},
}

// stages spells job.Stage, in order.
var stages = []string{"started", "init", "wired", "finalized"}

func isFlavor(n *node) error {
	return each(oneOf("openmpi", "mpich", "mvapich", "intel", "cray", "unknown"))(n)
}
func isScheduler(n *node) error { return each(oneOf(schedulers.Names()...))(n) }
func isMode(n *node) error      { return each(oneOf("native", "direct", "vendor"))(n) }
func isDialect(n *node) error   { return each(oneOf("openmpi4", "openmpi5", "hydra", "intel"))(n) }
func isGPU(n *node) error       { return each(oneOf("nvidia", "amd", "intel"))(n) }
func isStage(n *node) error     { return each(oneOf(stages...))(n) }
func isRanges(n *node) error    { return each(isRange)(n) }
func isTexts(n *node) error     { return each(isText)(n) }
func isCounts(n *node) error    { return each(isCount)(n) }
func isPatterns(n *node) error  { return each(isPattern)(n) }

func isPatternsByVariable(n *node) error { return byVariable(isPatterns)(n) }
func isTextsByVariable(n *node) error    { return byVariable(isTexts)(n) }

func isFabric(n *node) error {
	names := []string{fabricNone, fabricPartial, string(job.FabricUnknown)}
	for _, fabric := range fabricsBySpeed {
		names = append(names, string(fabric))
	}
	return each(oneOf(names...))(n)
}

func isComponent(n *node) error {
	return each(func(n *node) error {
		if !strings.Contains(n.text, "/") {
			return n.mistakef(`%s takes a component's kind and name, such as "pml/ucx" or "provider/mlx"`, n.key)
		}
		return nil
	})(n)
}

func isTrait(n *node) error {
	return each(func(n *node) error {
		if strings.Contains(n.text, "/") {
			return nil
		}
		return oneOf("arch", "mpi", "ucx", "fabric")(n)
	})(n)
}

func isGlobs(n *node) error {
	return each(func(n *node) error {
		if _, err := path.Match(n.text, ""); err != nil {
			return n.mistakef("%q is not a pattern such as \"gpu*\"", n.text)
		}
		return isText(n)
	})(n)
}
