package placement

import (
	"mpishim/internal/intset"
	"mpishim/job"
)

// giveMemory gives bound or unbound ranks the memory policy that was asked for.
func (p *placer) giveMemory() {
	choice := p.layout.Memory
	if choice.Mode == job.MemoryDefault {
		return
	}
	if choice.Mode != job.MemoryBind && choice.Mode != job.MemoryInterleave {
		choice.Nodes = nil
	} else if len(choice.Nodes) == 0 {
		p.giveOwnNodes(choice.Mode)
		return
	}
	policy := job.MemoryPolicy{Mode: choice.Mode, Nodes: intset.New(choice.Nodes...)}
	_, _ = p.bindEach(p.mapped, p.equalHosts(p.mapped), func(_ int, procs []*proc) (bool, error) {
		for _, proc := range procs {
			proc.setMemory(policy)
		}
		return false, nil
	})
}

// giveOwnNodes gives each rank the NUMA nodes of its CPUs.
func (p *placer) giveOwnNodes(mode job.MemoryMode) {
	_, _ = p.bindEach(p.mapped, p.equalHosts(p.mapped), func(host int, procs []*proc) (bool, error) {
		for _, proc := range procs {
			var nodes []int
			for _, cpu := range p.trees[host].cpus {
				if len(proc.binding.CPUs) == 0 || proc.binding.CPUs.Has(cpu.ID) {
					nodes = append(nodes, cpu.Node)
				}
			}
			proc.setMemory(job.MemoryPolicy{Mode: mode, Nodes: intset.New(nodes...)})
		}
		return false, nil
	})
}
