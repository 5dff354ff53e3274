package mpi

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/schedulers"
)

// Descriptor is the number of the PMI socket in a rank. Scripts take 3 to 7 and 9 for their own
// redirections, and a plain sh can name nothing higher.
const Descriptor = 8

// maxArguments keeps OMPI_ARGV well below the kernel's limit for one variable.
const maxArguments = 32 << 10

// A Site is one world on one host.
type Site struct {
	World *job.World
	// JobName is the name of the job's first world.
	JobName string
	// Programs tells what the job's programs load on this host.
	Programs []job.Linkage
	// NamedAs is the host as the user or the scheduler spelt it, and HostName what MPI is to call it.
	NamedAs, HostName string
	// Port is the address of the host's server.
	Port string
	// Hosts counts the hosts that have ranks of the world, and LocalRanks its ranks on this one.
	Hosts, LocalRanks, Universe int
	// ProgramRanks and FirstRanks give the size and the first rank of each program.
	ProgramRanks, FirstRanks []int
	Oversubscribed           bool
	// Folder makes the job's private folder, and returns "" if it cannot.
	Folder func() string
	// Resolve looks a host's name up.
	Resolve func(name string) []netip.Addr
}

// A Rank is one rank's numbers: in its world, among those of its world on its host, and among all on its host.
type Rank struct{ Number, Local, Node, Program int }

// An Offer is what all of a world's ranks on one host are told. It does not change once made.
type Offer struct {
	world             *job.World
	traits            Traits
	programs          []job.Linkage
	pmi, openMPI      bool // which families of libraries may be behind the program
	port, networkName string
	// facts replace variables of the same names, and defaults yield to them.
	facts, defaults job.Env
	// layouts name the schedulers' variables that tell an allocation's layout.
	layouts []string
}

// NewOffer works out what the libraries that a world may load need to be told.
func NewOffer(s Site) *Offer {
	world, traits := s.World, TraitsOf(s.World.Flavor)
	// Programs apart by colons may differ, and the flavor is only that of one.
	certain := world.Flavor.Linked && world.Flavor.Name != job.FlavorUnknown && len(world.Programs) == 1 && world.ID == 0
	o := &Offer{world: world, traits: traits, programs: s.Programs, pmi: !certain || !traits.OnlyPMIx, openMPI: !certain || traits.OnlyPMIx, port: s.Port}
	o.layouts = schedulers.SignsInLibraries().Layouts
	// PMIx is offered to all, since some distributions build MPICH with nothing else.
	uri := "=mpishim.0;tcp4://" + s.Port
	o.facts = job.Env{
		"PMIX_NAMESPACE=" + world.Name, "PMIX_HOSTNAME=" + s.HostName, "PMIX_SERVER_URI3" + uri, "PMIX_SERVER_URI21" + uri,
		"PMIX_VERSION=3.2.0", "PMIX_GDS_MODULE=hash", "PMIX_SECURITY_MODE=native",
		"PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC",
	}
	// Spawned worlds share the job's key, which keeps the messages of jobs apart on Omni-Path and under PSM3.
	hash := fnv.New128a()
	_, _ = hash.Write([]byte(s.JobName))
	key := hash.Sum(nil)
	if o.pmi {
		o.addPMI(s, key)
	}
	if o.openMPI {
		o.addOpenMPI(s, key)
	}
	return o
}

func number(name string, value int) string { return name + "=" + strconv.Itoa(value) }

func (o *Offer) addPMI(s Site, key []byte) {
	o.facts = append(o.facts, number("PMI_SIZE", s.World.Size()), "PMI_JOBID="+s.World.Name, number("MPI_LOCALNRANKS", s.LocalRanks))
	if s.World.ID > 0 {
		o.facts = append(o.facts, "PMI_SPAWNED=1")
	}
	// Intel MPI makes the key for its psm3 and opx providers of this.
	if flavor := s.World.Flavor; flavor.Name == job.FlavorIntel || !flavor.Linked {
		o.facts = append(o.facts, fmt.Sprintf("I_MPI_HYDRA_UUID=%x-%x-%x-%x-%x", key[:4], key[4:6], key[6:8], key[8:10], key[10:]))
	}
	o.defaults = append(o.defaults, "GFORTRAN_UNBUFFERED_PRECONNECTED=y")
	o.networkName = networkName(s)
}

func (o *Offer) addOpenMPI(s Site, key []byte) {
	size := s.World.Size()
	o.facts = append(o.facts,
		number("OMPI_COMM_WORLD_SIZE", size), number("OMPI_WORLD_SIZE", size), number("OMPI_MCA_num_procs", size),
		number("OMPI_COMM_WORLD_LOCAL_SIZE", s.LocalRanks), number("OMPI_WORLD_LOCAL_SIZE", s.LocalRanks),
		number("OMPI_UNIVERSE_SIZE", s.Universe), number("OMPI_NUM_APP_CTX", len(s.ProgramRanks)),
		"OMPI_APP_CTX_NUM_PROCS="+strings.Trim(fmt.Sprint(s.ProgramRanks), "[]"),
		"OMPI_FIRST_RANKS="+strings.Trim(fmt.Sprint(s.FirstRanks), "[]"),
		number("OMPI_MCA_orte_num_nodes", s.Hosts), number("OMPI_MCA_orte_ess_num_procs", size),
		// Without this, Open MPI 3 and 4 start as worlds of one rank each.
		"OMPI_MCA_schizo=ompi",
		// They would otherwise bind each rank again.
		"OMPI_MCA_orte_bound_at_launch=1",
	)
	if !s.World.Flavor.Linked && s.World.FirstHost != "" {
		// JAX takes this for the sign of a launcher, and makes its meeting point of the host and the number. Open
		// MPI 4 dials neither address, but once it has the first it connects to other jobs only if it has the second.
		uri := fmt.Sprintf("%d.0;tcp://%s:1", binary.BigEndian.Uint32(key)&^0x80000fff|1<<30, s.World.FirstHost)
		o.facts, o.defaults = append(o.facts, "OMPI_MCA_orte_hnp_uri="+uri), append(o.defaults, "OMPI_MCA_pmix_server_uri="+uri)
	}
	// Only a program that is sure to need the folder pays for making it this early.
	if o.traits.OnlyPMIx && s.World.Flavor.Linked && s.Folder() != "" {
		o.facts = append(o.facts, FolderVariable+"="+s.Folder())
	}
	o.defaults = append(o.defaults, fmt.Sprintf("OMPI_MCA_orte_precondition_transports=%x-%x", key[:8], key[8:]))
	if s.Oversubscribed {
		o.defaults = append(o.defaults, "OMPI_MCA_mpi_yield_when_idle=1")
	}
}

// HasSocket reports whether a program's ranks are to get a PMI socket as Descriptor.
func (o *Offer) HasSocket(program int) bool {
	asked := o.world.Programs[program]
	surveyed := o.world.ID == 0 && program < len(o.programs) && o.programs[program].PMIPort
	return o.pmi && !asked.PMIPort && (asked.PMISocket || !surveyed)
}

// Environment returns env with all that a rank is told.
func (o *Offer) Environment(rank Rank, env job.Env) job.Env {
	facts := slices.Concat(o.facts, o.rankFacts(rank), o.networkHints(env))
	all := make(job.Env, 0, len(env)+len(facts)+len(o.defaults)+1)
	for _, entry := range env {
		// A spawn's parent passes on its own variables, ours among them.
		if name, _, _ := strings.Cut(entry, "="); (!mayBeOurs(name) || !facts.Has(name)) && !namesForeignPMI(entry) {
			all = append(all, entry)
		}
	}
	for _, entry := range o.defaults {
		if name, _, _ := strings.Cut(entry, "="); !env.Has(name) {
			all = append(all, entry)
		}
	}
	// MPICH 5 will not choose between PMI and PMIx by itself.
	if o.pmi && !env.Has("MPIR_CVAR_PMI_VERSION") && !env.Has("MPIR_PARAM_PMI_VERSION") && !env.Has("MPICH_PMI_VERSION") {
		all = append(all, "MPIR_CVAR_PMI_VERSION=1")
	}
	// Intel MPI would read the allocation's layout from these variables, and take it for that of the ranks.
	if o.pmi && slices.ContainsFunc(o.layouts, env.Has) && !env.Has("I_MPI_NODEMAP_ALGORITHM") {
		all = append(all, "I_MPI_NODEMAP_ALGORITHM=pmi_process_mapping")
	}
	return append(all, facts...)
}

// namesForeignPMI reports whether a variable points Intel MPI to the library that talks only to the
// scheduler's own launcher. Sites set it in their modules, and Intel's launcher ignores it.
func namesForeignPMI(entry string) bool {
	file, found := strings.CutPrefix(entry, "I_MPI_PMI_LIBRARY=")
	return found && strings.HasPrefix(path.Base(file), "libpmi.so")
}

func (o *Offer) rankFacts(rank Rank) job.Env {
	facts := job.Env{number("PMIX_RANK", rank.Number)}
	if o.pmi {
		facts = append(facts, number("PMI_RANK", rank.Number), number("MPI_LOCALRANKID", rank.Local))
		if o.HasSocket(rank.Program) {
			facts = append(facts, number("PMI_FD", Descriptor))
		} else {
			facts = append(facts, "PMI_PORT="+o.port, number("PMI_ID", rank.Node))
		}
	}
	if !o.openMPI {
		return facts
	}
	program := o.world.Programs[rank.Program]
	facts = append(facts,
		number("OMPI_COMM_WORLD_RANK", rank.Number), number("OMPI_COMM_WORLD_LOCAL_RANK", rank.Local),
		number("OMPI_COMM_WORLD_NODE_RANK", rank.Node), number("OMPI_MCA_orte_app_num", rank.Program),
		"OMPI_COMMAND="+path.Base(program.Argv[0]), "OMPI_MCA_initial_wdir="+program.Dir,
	)
	if arguments := strings.Join(program.Argv[1:], " "); arguments != "" && len(arguments) <= maxArguments {
		facts = append(facts, "OMPI_ARGV="+arguments)
	}
	return facts
}

// HasWaitingParent reports whether MPI_Comm_spawn started a world, and so waits for it to call MPI_Init.
func HasWaitingParent(world *job.World) bool {
	return world.ID > 0 && (ParentPort(world.Programs[0].Env) != "" ||
		slices.ContainsFunc(world.Preput, func(entry job.KeyValue) bool { return entry.Key == "PARENT_ROOT_PORT_NAME" }))
}

// FolderVariable tells Open MPI's ranks the job's scratch folder.
const FolderVariable = "OMPI_FILE_LOCATION"
