package job

// Facts are what a survey finds on one host. They hold no host name, so that the facts of equal
// hosts are equal, and no map, so that they encode to equal bytes.
type Facts struct {
	Arch     string // as uname -m spells it
	Topology Topology
	GPUs     []GPU
	// Fabrics lists the RDMA and other fast network ports, up or down.
	Fabrics []Port
	// Programs tells, for each program of the request, what it will load on this host.
	Programs []Linkage
}

// A GPU is one accelerator that the job was given.
type GPU struct {
	Vendor string // nvidia, amd, intel
	// ID names it in the vendor's variable for visible devices.
	ID string
	// Near lists the CPUs closest to it; empty when unknown.
	Near IntSet
}

// A Port is one port of a fast network device.
type Port struct {
	Device string
	Active bool
}

// A Linkage is what one program will load.
type Linkage struct {
	Flavor Flavor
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
