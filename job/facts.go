package job

import (
	"slices"

	"mpishim/internal/intset"
)

// A Probe tells a survey what to look at.
type Probe struct {
	// Sysroot and Topology are the settings of those names.
	Sysroot, Topology string
	// AnyCPU is Pinning.AnyCPU.
	AnyCPU bool
	// Known, unless empty, is the topology that an earlier survey of the host has read.
	Known Topology
	// Flavor is the setting's, if any.
	Flavor    Flavor
	Programs  []ProbeProgram
	WantsPort bool
}

// A ProbeProgram is one program as its ranks on the surveyed host would be started.
type ProbeProgram struct {
	Path string // "" when the program is missing there
	Argv []string
	Dir  string
	Env  Env
}

// A Survey is what a host says of itself and of a job's programs.
type Survey struct {
	Facts *Facts
	// Digest is equal for equal Facts. It is set only in a survey that has to cross a link.
	Digest [32]byte
	// Problems has an entry for each program, and Fault says why the survey itself failed.
	Problems []Problem
	Fault    Problem
	// FreePort is a TCP port that was free, if the probe asked for one.
	FreePort int
}

// A Problem is why something cannot run. The zero value is none, and a Text with no Status is a warning.
type Problem struct {
	Status int
	Text   string
}

// Err is nil for no problem.
func (p Problem) Err() error {
	if p.Status == 0 {
		return nil
	}
	return Faultf(p.Status, "%s", p.Text)
}

// Facts are what a survey finds on one host. They hold no host name, so that the facts of equal
// hosts are equal, and no map, so that they encode to equal bytes.
type Facts struct {
	Arch     string // as uname -m spells it
	Topology Topology
	GPUs     []GPU
	// Fabrics lists the RDMA and other fast network ports, up or down.
	Fabrics []Port
	// Limits, Bridges and Modules are surveyed only for programs that may use MPI.
	Limits Limits
	// Bridges lists the network interfaces that reach only the host's own containers and guests.
	Bridges []string
	// Modules lists the kernel modules that an MPI library could move data through, such as xpmem.
	Modules []string
	// Programs tells, for each program of the request, what it will load on this host.
	Programs []Linkage
}

// Limits are what a host forbids its ranks. The zero value forbids nothing.
type Limits struct {
	// LockedMemory says that memory can be locked only up to LockedBytes, the hard limit.
	LockedMemory bool
	LockedBytes  uint64
	// NoPeerMemory says that a rank may not read the memory of another with process_vm_readv(2).
	NoPeerMemory bool
}

// A GPU is one accelerator that the job was given.
type GPU struct {
	Vendor string // nvidia, amd, intel
	// ID names it in the vendor's variable for visible devices.
	ID string
	// Near lists the CPUs closest to it; empty when unknown.
	Near intset.Set
}

// A Fabric is a kind of fast network.
type Fabric string

// The fabrics, as rules spell them.
const (
	FabricInfiniBand Fabric = "infiniband"
	FabricRoCE       Fabric = "roce"
	FabricOmniPath   Fabric = "omnipath"
	FabricEFA        Fabric = "efa"
	FabricSlingshot  Fabric = "slingshot"
	FabricAries      Fabric = "aries"
	FabricUnknown    Fabric = "unknown"
)

// A Port is one port of a fast network device.
type Port struct {
	Device string
	Number int
	Fabric Fabric
	Driver string
	Active bool
	// Near lists the CPUs closest to it; empty when unknown.
	Near intset.Set
	// Trouble says why a port is not active.
	Trouble   string
	Abilities []Ability
}

// An Ability is what some transports need of a port, beyond its being active.
type Ability string

// The abilities, as rules spell them.
const (
	AbleRDMACM Ability = "rdma_cm" // connections by IP address, which libfabric's verbs provider needs
	AbleVNI    Ability = "vni"     // the ranks have been given a Slingshot network identifier
	AblePSM2   Ability = "psm2"    // the first generation of Omni-Path, the only one that PSM2 drives
)

// A Protocol is a way for ranks to talk to their launcher.
type Protocol string

// The protocols.
const (
	ProtocolPMI1 Protocol = "pmi1"
	ProtocolPMI2 Protocol = "pmi2"
	ProtocolPMIx Protocol = "pmix"
)

// A Linkage is what one program will load.
type Linkage struct {
	Flavor Flavor
	// Machine is the architecture that the program was built for, as uname -m spells it; "" for a script.
	Machine string
	// Protocols lists what its MPI is known to speak, the one that it prefers first.
	Protocols []Protocol
	// SchedulerPMI says that it loads a scheduler's libpmi.so, which works only under that one's launcher.
	// LoadsPMI2 says that it loads libpmi2.so, which works under any.
	SchedulerPMI, LoadsPMI2 bool
	// Missing lists the libraries that it needs and that the loader will not find.
	Missing []string
	// Components lists the parts of its MPI that matter to rules, such as "pml/ucx" (Open MPI),
	// "netmod/ofi" (MPICH) and "provider/mlx" (libfabric).
	Components []string
	// ConfigDir holds Open MPI's parameter files.
	ConfigDir      string
	UCX, Libfabric Library
	// MissingSymbols lists what its MPI needs of UCX and that UCX lacks.
	MissingSymbols []string
	// PlainProviders lists the files of libfabric's providers that need no special hardware. It is
	// empty unless FI_PROVIDER_PATH can name files, leads to none but libfabric's own, and no other is chosen.
	PlainProviders []string
	// OwnHwloc says that the program uses hwloc itself, apart from its MPI.
	OwnHwloc bool
	// Uses lists what the program does, apart from its MPI, that a rule's variables could disturb.
	Uses []Use
	// WrapperEnv holds the variables that a wrapper such as env(1) sets for it.
	WrapperEnv Env
	// PMIPort says that it seems to start its MPI program in a way that loses an inherited socket.
	PMIPort bool
	// Named says that the flavor is the user's word.
	Named bool
}

// A Use is something that a program's files show it to be capable of.
type Use string

// The uses, as rules spell them.
const (
	UsesSetenv      Use = "setenv"       // it sets variables, perhaps its library's
	UsesOtherCode   Use = "other-code"   // it loads or starts code that we cannot see
	UsesOwnProvider Use = "own-provider" // it calls libfabric itself, or its MPI was built for one provider
	UsesHardware    Use = "hardware"     // it asks hwloc or its MPI about the host's devices
	UsesPorts       Use = "ports"        // it may connect to a job that was started separately
)

// A Library is a shared library that a program will load. The zero value is none.
type Library struct {
	Path    string
	Version string // "" when unknown
}

// A FlavorName is a family of MPI libraries.
type FlavorName string

// The families, as the setting "flavor" and the JSON plan spell them.
const (
	FlavorUnknown FlavorName = "unknown"
	FlavorOpenMPI FlavorName = "openmpi"
	FlavorMPICH   FlavorName = "mpich"
	FlavorMVAPICH FlavorName = "mvapich"
	FlavorIntel   FlavorName = "intel"
	FlavorCray    FlavorName = "cray"
)

// A Flavor is an MPI library.
type Flavor struct {
	Name    FlavorName
	Version string // "" when unknown
	// Library is the path of its libmpi, when known.
	Library string
	// Linked says that the program itself loads this library. Otherwise the flavor is a guess from
	// the loaded module, or the user's word.
	Linked bool
}

// Known reports whether the flavor names a library.
func (f Flavor) Known() bool { return f.Name != "" && f.Name != FlavorUnknown }

// FlavorOf names the MPI of a job's programs. It is certain only when all of them link the same one.
func FlavorOf(programs []Linkage) Flavor {
	chosen, certain := Flavor{Name: FlavorUnknown}, true
	for _, program := range programs {
		if f := program.Flavor; f.Known() && (!chosen.Known() || f.Linked && !chosen.Linked) {
			chosen = f
		}
	}
	for _, program := range programs {
		certain = certain && program.Flavor.Linked && program.Flavor.Name == chosen.Name
	}
	chosen.Linked = chosen.Linked && certain
	return chosen
}

// IsGuess reports whether a flavor is only the loaded module's: no program loads it, and nobody named it.
func IsGuess(f Flavor, programs []Linkage) bool {
	return f.Known() && !slices.ContainsFunc(programs, func(p Linkage) bool { return p.Named || p.Flavor.Linked && p.Flavor.Name == f.Name })
}

// String gives the library's name and version as people write them.
func (f Flavor) String() string {
	name := "an unknown MPI"
	switch f.Name {
	case FlavorOpenMPI:
		name = "Open MPI"
	case FlavorMPICH:
		name = "MPICH"
	case FlavorMVAPICH:
		name = "MVAPICH"
	case FlavorIntel:
		name = "Intel MPI"
	case FlavorCray:
		name = "Cray MPICH"
	case FlavorUnknown:
	}
	if f.Version == "" {
		return name
	}
	return name + " " + f.Version
}
