package wireup

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/pmi"
)

// Descriptor is the number of the PMI socket in a rank. Scripts take 3 to 7 and 9 for their own
// redirections, and a plain sh can name nothing higher.
const Descriptor = 8

// maxArguments keeps OMPI_ARGV well below the kernel's limit for one variable.
const maxArguments = 32 << 10

// An offer is what all of a world's ranks on this host are told. It does not change once made.
type offer struct {
	pmi, openMPI   bool // which families of libraries may be behind the program
	oversubscribed bool
	port           string
	// facts replace variables of the same names, and defaults yield to them.
	facts, defaults job.Env
}

func (s *Server) newOffer(world *pmi.World) *offer {
	// Programs apart by colons may differ, and the flavor is only that of one.
	certain := world.Flavor.Linked && world.Flavor.Name != job.FlavorUnknown && len(world.Programs) == 1 && world.ID == 0
	isOpenMPI := world.Flavor.Name == job.FlavorOpenMPI
	o := &offer{
		pmi: !certain || !isOpenMPI, openMPI: !certain || isOpenMPI,
		oversubscribed: s.oversubscribed(), port: s.listener.Addr().String(),
	}
	// PMIx is offered to all, since some distributions build MPICH with nothing else.
	uri := "=mpishim.0;tcp4://" + o.port
	o.facts = job.Env{
		"PMIX_NAMESPACE=" + world.Name, "PMIX_HOSTNAME=" + s.hostName(world), "PMIX_SERVER_URI3" + uri, "PMIX_SERVER_URI21" + uri,
		"PMIX_VERSION=3.2.0", "PMIX_GDS_MODULE=hash", "PMIX_SECURITY_MODE=native",
		"PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC",
	}
	if o.pmi {
		o.addPMI(world)
	}
	if o.openMPI {
		o.addOpenMPI(world, s.host.World(0).Name)
	}
	// Only a program that is sure to need the folder pays for making it this early.
	if isOpenMPI && world.Flavor.Linked && s.litter.scratch() != "" {
		o.facts = append(o.facts, "OMPI_FILE_LOCATION="+s.litter.scratch())
	}
	return o
}

func number(name string, value int) string { return name + "=" + strconv.Itoa(value) }

func (o *offer) addPMI(world *pmi.World) {
	o.facts = append(o.facts, number("PMI_SIZE", world.Size()), "PMI_JOBID="+world.Name, number("MPI_LOCALNRANKS", len(world.Local)))
	if world.ID > 0 {
		o.facts = append(o.facts, "PMI_SPAWNED=1")
	}
	o.defaults = append(o.defaults, "GFORTRAN_UNBUFFERED_PRECONNECTED=y")
}

func (o *offer) addOpenMPI(world *pmi.World, jobName string) {
	size, local := world.Size(), len(world.Local)
	counts, firsts := world.ProgramRanks(len(world.Programs))
	o.facts = append(o.facts,
		number("OMPI_COMM_WORLD_SIZE", size), number("OMPI_WORLD_SIZE", size), number("OMPI_MCA_num_procs", size),
		number("OMPI_COMM_WORLD_LOCAL_SIZE", local), number("OMPI_WORLD_LOCAL_SIZE", local),
		number("OMPI_UNIVERSE_SIZE", world.UniverseSize()), number("OMPI_NUM_APP_CTX", len(counts)),
		"OMPI_APP_CTX_NUM_PROCS="+strings.Trim(fmt.Sprint(counts), "[]"),
		"OMPI_FIRST_RANKS="+strings.Trim(fmt.Sprint(firsts), "[]"),
		number("OMPI_MCA_orte_num_nodes", len(world.UsedHosts)), number("OMPI_MCA_orte_ess_num_procs", size),
		// Without this, Open MPI 3 and 4 start as worlds of one rank each.
		"OMPI_MCA_schizo=ompi",
		// They would otherwise bind each rank again.
		"OMPI_MCA_orte_bound_at_launch=1",
	)
	// PSM2's job key, which spawned worlds share.
	hash := fnv.New128a()
	_, _ = hash.Write([]byte(jobName))
	key := hash.Sum(nil)
	o.defaults = append(o.defaults, fmt.Sprintf("OMPI_MCA_orte_precondition_transports=%x-%x", key[:8], key[8:]))
	if o.oversubscribed {
		o.defaults = append(o.defaults, "OMPI_MCA_mpi_yield_when_idle=1")
	}
}

func (o *offer) hasSocket(rank *pmi.Rank) bool {
	return o.pmi && !rank.World.Programs[rank.Program()].PMIPort
}

// environment returns env with all that a rank is told.
func (o *offer) environment(rank *pmi.Rank, env job.Env) job.Env {
	facts := slices.Concat(o.facts, o.rankFacts(rank))
	all := make(job.Env, 0, len(env)+len(facts)+len(o.defaults)+1)
	for _, entry := range env {
		// A spawn's parent passes on its own variables, ours among them.
		if name, _, _ := strings.Cut(entry, "="); (!mayBeOurs(name) || !facts.Has(name)) && !namesSlurmPMI(entry) {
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
	// Intel MPI would take the allocation's layout for that of the ranks.
	if o.pmi && env.Has("SLURM_TASKS_PER_NODE") && !env.Has("I_MPI_NODEMAP_ALGORITHM") {
		all = append(all, "I_MPI_NODEMAP_ALGORITHM=pmi_process_mapping")
	}
	return append(all, facts...)
}

// namesSlurmPMI reports whether a variable points Intel MPI to the library that works only under srun.
// Sites set it in their modules, and Intel's launcher ignores it.
func namesSlurmPMI(entry string) bool {
	path, found := strings.CutPrefix(entry, "I_MPI_PMI_LIBRARY=")
	return found && strings.HasPrefix(filepath.Base(path), "libpmi.so")
}

func (o *offer) rankFacts(rank *pmi.Rank) job.Env {
	world, own := rank.World, rank.ID.Rank
	facts := job.Env{number("PMIX_RANK", own)}
	if o.pmi {
		facts = append(facts, number("PMI_RANK", own), number("MPI_LOCALRANKID", world.LocalRank(own)))
		if o.hasSocket(rank) {
			facts = append(facts, number("PMI_FD", Descriptor))
		} else {
			facts = append(facts, "PMI_PORT="+o.port, number("PMI_ID", world.NodeRank(own)))
		}
	}
	if !o.openMPI {
		return facts
	}
	program := world.Programs[rank.Program()]
	facts = append(facts,
		number("OMPI_COMM_WORLD_RANK", own), number("OMPI_COMM_WORLD_LOCAL_RANK", world.LocalRank(own)),
		number("OMPI_COMM_WORLD_NODE_RANK", world.NodeRank(own)), number("OMPI_MCA_orte_app_num", rank.Program()),
		"OMPI_COMMAND="+filepath.Base(program.Argv[0]), "OMPI_MCA_initial_wdir="+program.Dir,
	)
	if arguments := strings.Join(program.Argv[1:], " "); arguments != "" && len(arguments) <= maxArguments {
		facts = append(facts, "OMPI_ARGV="+arguments)
	}
	return facts
}
