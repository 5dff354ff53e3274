package survey

import (
	"errors"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"mpishim/internal/intset"
	"mpishim/job"
)

// maxCPUs is the kernel's largest CPU count, for which unix.CPUSet has no room.
const maxCPUs = 8192

// usableCPUs returns those that this process is bound to. Inside a rank that still has the binding which we gave
// it, they are all of the outer job's. With anyCPU they are all of the cgroup's.
func usableCPUs(env job.Env, anyCPU bool) (intset.Set, error) {
	if anyCPU {
		return cgroupCPUs()
	}
	// The other threads may be bound for starting a rank.
	allowed, err := affinityOf(unix.Getpid())
	if bound, outer, nested := strings.Cut(env.Get(job.BindingVariable), " of "); nested && bound == allowed.String() {
		return intset.ParseUpTo(outer, maxCPUs)
	}
	return allowed, err
}

// cgroupCPUs asks for every CPU, and sees which ones the kernel grants.
func cgroupCPUs() (intset.Set, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, all := unix.NewCPUSet(maxCPUs), unix.NewCPUSet(maxCPUs)
	all.Fill()
	if err := errors.Join(unix.SchedGetaffinityDynamic(0, before), unix.SchedSetaffinityDynamic(0, all)); err != nil {
		return nil, err
	}
	granted, err := affinityOf(0)
	return granted, errors.Join(err, unix.SchedSetaffinityDynamic(0, before))
}

func affinityOf(thread int) (intset.Set, error) {
	mask := unix.NewCPUSet(maxCPUs)
	if err := unix.SchedGetaffinityDynamic(thread, mask); err != nil {
		return nil, err
	}
	allowed := make(intset.Set, 0, mask.Count())
	for cpu := 0; len(allowed) < cap(allowed); cpu++ {
		if mask.IsSet(cpu) {
			allowed = append(allowed, cpu)
		}
	}
	return allowed, nil
}
