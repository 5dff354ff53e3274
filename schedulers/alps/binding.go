package alps

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// bindingOptions translates what was asked, not the CPUs that were planned: the plan saw the service
// node, which is built unlike the compute nodes.
func bindingOptions(sys machine.System, plan *job.Plan) ([]string, error) {
	layout := plan.Request.Layout
	if what := inexpressible(layout); what != "" {
		return nil, cannot("express " + what)
	}
	policy, hydra, pin := layout.Policy, layout.Hydra, layout.Pin
	level := cmp.Or(policy.BindTo, hydra.To, pin.Domain)
	depth := cmp.Or(policy.CPUsPerRank, pin.Size, hydra.ToCount)
	var options []string
	if policy.PerObject > 0 && isDomain(policy.MapBy) {
		options = append(options, "-S", strconv.Itoa(policy.PerObject))
	}
	if policy.CountThreads || level == job.LevelThread {
		options = append(options, "-j", "2")
	}
	if depth > 1 {
		options = append(options, "-d", strconv.Itoa(depth))
	}
	if level == "" && depth == 0 && isDomain(policy.MapBy) {
		level = policy.MapBy
	}
	switch lists := cpuLists(layout); {
	case pin.Off || level == job.Unbound || level == job.LevelHost:
		return append(options, "-cc", "none"), nil
	case lists != "":
		return append(options, "-cc", lists), nil
	case isDomain(level) && hydra.ToCount <= 1:
		return append(options, "-cc", "numa_node"), nil
	case level != "" && level != job.LevelCore && level != job.LevelThread:
		return nil, cannot("bind ranks to this many of " + string(level) + "; bind to core, numa or none")
	case depth > 1:
		return append(options, "-cc", "depth"), nil
	case level != "" || depth == 1 || hydra.RoundRobin:
		return append(options, "-cc", "cpu"), nil
	case plan.Request.Dialect == job.DialectHydra || usesThreads(sys, plan):
		// aprun's default would hold all threads of a rank on one CPU.
		return append(options, "-cc", "none"), nil
	}
	return options, nil
}

// isDomain reports whether aprun's NUMA node stands for the level. On XC nodes it is a socket.
func isDomain(level job.Level) bool { return level == job.LevelNUMA || level == job.LevelPackage }

func usesThreads(sys machine.System, plan *job.Plan) bool {
	threads := slices.Concat(sys.Env, plan.World.Programs[0].Env).Get("OMP_NUM_THREADS")
	return threads != "" && threads != "1"
}

func inexpressible(layout job.Layout) string {
	for _, row := range []struct {
		asked bool
		what  string
	}{
		{len(layout.RankFile) > 0, "a rank file"},
		{len(layout.Policy.CPUSet) > 0, "--cpu-set or pe-list"},
		{layout.Hydra.NearGPU, "-bind-to gpu"},
		{layout.Hydra.By != "" && layout.Hydra.By != layout.Hydra.To && layout.Hydra.IsSet() && layout.Hydra.To != job.Unbound, "-map-by beside -bind-to"},
		{layout.Memory.Mode != job.MemoryDefault, "-membind"},
		{layout.OtherPins != nil, "a different pinning for each program"},
		{len(layout.Pin.Exclude) > 0, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"},
		{layout.Pin.OneCPUEach && layout.Pin.List == nil, "I_MPI_PIN_PROCESSOR_LIST without CPU numbers"},
	} {
		if row.asked {
			return row.what
		}
	}
	return ""
}

// cpuLists spells the CPUs that the user gave for each rank of a node, as in "0,1:2,3".
func cpuLists(layout job.Layout) string {
	var lists []string
	for _, cpus := range slices.Concat(layout.Hydra.User, layout.Pin.Masks) {
		lists = append(lists, cpus.String())
	}
	for _, cpu := range layout.Pin.List {
		lists = append(lists, strconv.Itoa(cpu))
	}
	return strings.Join(lists, ":")
}
