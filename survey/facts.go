package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"mpishim/hardware"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// OwnExecutable names this program, whatever link it was started through.
const OwnExecutable = "/proc/self/exe"

// factsOf gathers the facts of the host that it runs on. Where there is a fabric it also raises our
// limit on locked memory as far as allowed, for the ranks to inherit.
func factsOf(sys machine.System, probe job.Probe) (job.Facts, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return job.Facts{}, fmt.Errorf("cannot read the host's architecture: %w", err)
	}
	root, err := rootOf(sys, probe.Sysroot)
	if err != nil {
		return job.Facts{}, err
	}
	facts := job.Facts{
		Arch:    unix.ByteSliceToString(name.Machine[:]),
		GPUs:    hardware.GPUs(root, sys.Env, schedulers.GrantedGPUs(sys.Env)),
		Fabrics: hardware.Fabrics(root, sys.Env),
	}
	if facts.Topology, err = topologyOf(sys, root, probe); err != nil {
		return job.Facts{}, err
	}
	facts.Programs = mpi.Of(sys, probe.Programs, probe.Flavor, OwnExecutable)
	if len(facts.Fabrics) > 0 && probe.Sysroot == "" {
		raiseLockedMemory()
	}
	if slices.ContainsFunc(facts.Programs, func(l job.Linkage) bool { return l.Flavor.Name != job.FlavorUnknown }) {
		facts.Bridges, facts.Modules, facts.Limits = hardware.Bridges(root), hardware.Modules(root), limitsOf(sys, root, probe)
	}
	return facts, nil
}

func rootOf(sys machine.System, sysroot string) (fs.FS, error) {
	if sysroot == "" {
		return sys.FS, nil
	}
	if info, err := sys.Stat(sysroot); err != nil || !info.IsDir() {
		return nil, job.Usagef("the setting sysroot names %s, which is not a folder", sysroot)
	}
	return machine.RootFS(sys.Abs(sysroot)), nil
}

// Topology returns the CPUs that this process may use.
func Topology(sys machine.System) (job.Topology, error) { return topologyOf(sys, sys.FS, job.Probe{}) }

// topologyOf takes the real CPUs where a sysroot describes only devices.
func topologyOf(sys machine.System, root fs.FS, probe job.Probe) (job.Topology, error) {
	if len(probe.Known.CPUs) > 0 {
		return probe.Known, nil
	}
	if probe.Topology != "" {
		return hardware.Synthetic(probe.Topology)
	}
	if probe.Sysroot != "" {
		if _, err := fs.Stat(root, "sys/devices/system/cpu"); err == nil {
			return hardware.Topology(root, nil)
		}
	}
	allowed, err := usableCPUs(sys.Env, probe.AnyCPU)
	if err != nil {
		return job.Topology{}, fmt.Errorf("cannot read which CPUs the job may use: %w", err)
	}
	return hardware.Topology(sys.FS, schedulers.GrantedCPUs(sys.Env, allowed))
}

func limitsOf(sys machine.System, root fs.FS, probe job.Probe) job.Limits {
	limits := hardware.Limits(root)
	if probe.Sysroot == "" {
		limits.NoPeerMemory = limits.NoPeerMemory || peerMemoryIsFiltered()
		return limits
	}
	// A limit below the kernel's default is the user's or the site's doing, and holds in any sysroot.
	const kernelDefault = 8 << 20
	if own := hardware.Limits(sys.FS); own.LockedMemory && own.LockedBytes < kernelDefault {
		limits.LockedMemory, limits.LockedBytes = true, own.LockedBytes
	}
	return limits
}

// peerMemoryIsFiltered tries process_vm_readv(2) on ourselves, which only a container's filter refuses.
func peerMemoryIsFiltered() bool {
	_, err := unix.ProcessVMReadv(unix.Getpid(), nil, nil, 0)
	return errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS)
}

func raiseLockedMemory() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur < limit.Max {
		limit.Cur = limit.Max
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit) // Raising the soft limit needs no privilege.
	}
}
