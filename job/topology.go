package job

import "mpishim/internal/intset"

// MaxCPUs is the most CPUs that a list or a topology may hold. Linux supports an eighth as many.
const MaxCPUs = 1 << 16

// A Topology lists the CPUs that the job may use on one host, in tree order.
type Topology struct {
	CPUs []CPU
}

// A CPU is one hardware thread.
type CPU struct {
	// ID is the kernel's number for it.
	ID int
	// These are logical indexes over the whole host, from 0 in tree order.
	Core, L1, L2, L3, NUMA, Package int
	// Node is the kernel's number for its NUMA node.
	Node int
}

// Usable returns the kernel's numbers of all the CPUs.
func (t Topology) Usable() intset.Set {
	ids := make([]int, len(t.CPUs))
	for i, cpu := range t.CPUs {
		ids[i] = cpu.ID
	}
	return intset.New(ids...)
}

// Object returns the logical index of the object at a level that holds the CPU. A thread's is its ID.
func (c CPU) Object(level Level) int {
	switch level {
	case LevelThread:
		return c.ID
	case LevelCore:
		return c.Core
	case LevelL1:
		return c.L1
	case LevelL2:
		return c.L2
	case LevelL3:
		return c.L3
	case LevelNUMA:
		return c.NUMA
	case LevelPackage:
		return c.Package
	default:
		return 0
	}
}
