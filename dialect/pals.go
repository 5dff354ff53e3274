package dialect

import (
	"cmp"
	"errors"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// palsOptions are those of HPE's mpiexec that Hydra lacks. Its dialect is Hydra's in all else.
type palsOptions struct {
	depth, memory spelling
}

func palsRows() []option {
	network := func(option string) func(*parser) {
		return func(p *parser) { p.request.Reach.Network = append(p.request.Reach.Network, option) }
	}
	return []option{
		keeps("depth d", "N", byPALS, func(p *parser, text string) { p.pals.depth = p.given(text) },
			"Give each rank N hardware threads, with --cpu-bind depth"),
		keeps("mem-bind", "POLICY", byPALS, func(p *parser, text string) { p.pals.memory = p.given(text) },
			"Take memory by none, local, list:NODES or mask:MASK"),
		sets("label", byPALS, func(p *parser) { p.output.rank = true }, "The same as -l"),
		sets("abort-on-failure", byPALS, func(p *parser) { p.request.AllRanksRunOn = false }, "End the job when a rank fails (the default)"),
		sets("no-abort-on-failure", byPALS, func(p *parser) { p.request.AllRanksRunOn = true }, "Keep the other ranks when one fails"),
		sets("single-node-vni", byPALS, network("--single-node-vni"), "Ask for a Slingshot VNI on one host too"),
		sets("no-vni", byPALS, network("--no-vni"), "Ask for no Slingshot VNI"),
	}
}

// takePALSVariables reads the defaults of the options. It runs before the steps that use those.
func (p *parser) takePALSVariables() (err error) {
	if p.request.Dialect != job.DialectPALS {
		return nil
	}
	p.mapping.cpuBind = cmp.Or(p.mapping.cpuBind, p.variable("PALS_CPU_BIND"))
	p.pals.depth, p.pals.memory = cmp.Or(p.pals.depth, p.variable("PALS_DEPTH")), cmp.Or(p.pals.memory, p.variable("PALS_MEM_BIND"))
	if file := p.variable("PALS_HOSTFILE").value; file != "" && p.hosts.file == "" {
		p.setHostFile(file, job.HostsFile)
	}
	if count := p.variable("PALS_NRANKS"); count.value != "" && p.request.Programs[0].Count == 0 {
		if p.request.Programs[0].Count, err = parseCount(count.value, 1); err != nil {
			return count.fault(err)
		}
	}
	if perHost := p.variable("PALS_PPN"); perHost.value != "" {
		if err := p.parsePerHost(perHost.value); err != nil {
			return perHost.fault(err)
		}
	}
	return nil
}

// finishPALSBinding reads --cpu-bind and --mem-bind. It leaves the former to finishCPUBind where Intel's is meant.
func (p *parser) finishPALSBinding() (err error) {
	layout, flag, depth := &p.request.Layout, p.mapping.cpuBind, 1
	if p.pals.memory.value != "" {
		if layout.Memory, err = parsePALSMemory(p.pals.memory.value); err != nil {
			return p.pals.memory.fault(err)
		}
	}
	if p.pals.depth.value != "" {
		if depth, err = parseCount(p.pals.depth.value, 1); err != nil {
			return p.pals.depth.fault(err)
		}
	}
	if flag.value == "" || p.dialect == job.DialectIntel && p.pals.depth.value == "" {
		return nil
	}
	text, verbose := strings.CutPrefix(strings.ToLower(flag.value), "verbose")
	binding, err := parsePALSBinding(strings.TrimPrefix(text, ","), depth)
	switch {
	case err == nil:
		layout.Hydra, p.mapping.cpuBind = binding, spelling{}
		p.request.ReportBindings = p.request.ReportBindings || verbose
	case p.request.Dialect == job.DialectPALS:
		return flag.fault(err)
	}
	return nil
}

func parsePALSBinding(text string, depth int) (binding job.HydraBinding, err error) {
	switch kind, lists, _ := strings.Cut(text, ":"); kind {
	case "", "none":
		binding.To = job.Unbound
	case "thread":
		binding.RoundRobin = true
	case "depth":
		binding.RoundRobin, binding.ToCount = true, depth
	case "core", "numa", "socket":
		binding.To, binding.ToCount, err = parseCountedLevel(kind)
	case "list":
		binding.User, err = parseUserBinding(strings.NewReplacer(",", "+", ":", ",").Replace(lists))
	case "mask":
		binding.User, err = parseMasks(lists)
	default:
		err = errors.New("choose none, thread, depth, core, numa, socket, list:0-3:4-7 or mask:0x0f,0xf0")
	}
	return binding, err
}

func parsePALSMemory(text string) (memory job.MemoryChoice, err error) {
	switch kind, nodes, _ := strings.Cut(strings.ToLower(text), ":"); {
	case kind == "none":
	case kind == "local":
		memory.Mode = job.MemoryBind
	case kind == "list" && nodes != "" && !strings.Contains(nodes, ":"):
		memory.Mode = job.MemoryBind
		memory.Nodes, err = intset.ParseUpTo(nodes, job.MaxCPUs)
	case kind == "mask" && !strings.Contains(nodes, ","):
		var sets []intset.Set
		if sets, err = parseMasks(nodes); err == nil {
			memory = job.MemoryChoice{Mode: job.MemoryBind, Nodes: sets[0]}
		}
	default:
		err = errors.New("choose none, local, or one list:NODES or mask:MASK for all ranks")
	}
	return memory, err
}
