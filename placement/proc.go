package placement

import (
	"mpishim/internal/intset"
	"mpishim/job"
)

// A proc is a rank in the making.
type proc struct {
	host, program int
	// locale is the object that the mapping chose for it.
	locale span
	// binding is nil until all are numbered. Procs of equal hosts share one, so it is replaced and never changed.
	binding *job.Binding
}

func (p *proc) setCPUs(cpus intset.Set) {
	p.binding = &job.Binding{CPUs: cpus, Memory: p.binding.Memory, Env: p.binding.Env}
}

func (p *proc) setMemory(policy job.MemoryPolicy) {
	p.binding = &job.Binding{CPUs: p.binding.CPUs, Memory: policy, Env: p.binding.Env}
}

func (p *proc) setEnv(env job.Env) {
	p.binding = &job.Binding{CPUs: p.binding.CPUs, Memory: p.binding.Memory, Env: env}
}

func (p *proc) rank() job.Rank {
	return job.Rank{Host: p.host, Program: p.program, CPUs: p.binding.CPUs, Memory: p.binding.Memory, Env: p.binding.Env}
}
