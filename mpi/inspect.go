package mpi

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers"
)

// An inspection gathers what one program will load.
type inspection struct {
	*loader
	job.Linkage
	// mpi is the file that holds the MPI library, if any does.
	mpi *object
}

// Inspect tells what the file at path will load when started with sys.Env. For anything but an ELF
// file that links an MPI, the flavor is unknown.
func Inspect(sys machine.System, path string) job.Linkage {
	linkage, _ := inspect(sys, path)
	return linkage
}

// inspect also reports whether the file could come to an MPI in a way that its links do not show.
func inspect(sys machine.System, path string) (linkage job.Linkage, indirect bool) {
	unknown := job.Linkage{Flavor: job.Flavor{Name: job.FlavorUnknown}}
	l := newLoader(sys, path)
	if l == nil {
		return unknown, true
	}
	defer l.close()
	in := &inspection{loader: l, Linkage: unknown}
	in.Machine, _ = l.root.arch()
	missing := l.start()
	if hasCommonLoader(l.root) {
		in.Missing = missing
	}
	id := in.findMPI()
	in.findPMI(id)
	if in.mpi == nil {
		in.guessFromName(missing)
		return in.Linkage, !in.Flavor.Linked && l.canReachOtherCode()
	}
	in.Flavor = job.Flavor{Name: id.name, Version: id.version, Library: tidy(sys, in.mpi.path), Linked: true}
	in.findComponents(id)
	return in.Linkage, false
}

// hasCommonLoader is false for musl, Nix and the like, which search folders that we do not know.
func hasCommonLoader(o *object) bool {
	return hasAnyPrefix(o.interpreter, "/lib/ld-linux", "/lib64/ld-linux", "/lib64/ld64")
}

// canReachOtherCode is false for plain tools such as true and hostname.
func (l *loader) canReachOtherCode() bool {
	return len(l.objects) > 1 || len(l.root.needed) == 0 ||
		len(l.root.imports("exec", "fexec", "posix_spawn", "system", "popen", "dlopen", "dlmopen")) > 0
}

// findMPI picks the library that will serve MPI_Init, passing over language bindings and profilers.
func (in *inspection) findMPI() identity {
	preloads := splitAt(in.sys.Env.Get("LD_PRELOAD"), ": ")
	var cores, others []*object
	for _, o := range in.objects {
		named := isMPIName(cmp.Or(o.soname, path.Base(o.path))) && (o != in.root || o.interpreter == "")
		switch {
		case (named || slices.Contains(preloads, o.path)) && o.exports("MPI_Init", "PMPI_Init"):
			cores = append(cores, o)
		case named:
			others = append(others, o)
		}
	}
	for _, o := range slices.Concat(cores, others) {
		if id := identify(in.sys, o); id.name != job.FlavorUnknown {
			in.mpi = o
			return id
		}
	}
	id := identifyBuiltIn(in.sys, in.root)
	if id.name != job.FlavorUnknown {
		in.mpi = in.root
	} else if i := slices.IndexFunc(cores, func(o *object) bool { return o.exports("PMPI_Init") }); i >= 0 {
		in.mpi = cores[i]
	}
	return id
}

func isMPIName(name string) bool { return hasAnyPrefix(name, "libmpi", "libmvapich") }

// guessFromName serves a program whose MPI is not installed here, as on a login node.
func (in *inspection) guessFromName(missing []string) {
	for _, name := range missing {
		switch {
		case name == "libmpi.so.40" || name == "libmpi.so.20":
			in.Flavor.Name = job.FlavorOpenMPI
		case isMPIName(name) && isCrayName(name):
			in.Flavor.Name = job.FlavorCray
		case strings.HasPrefix(name, "libmpich.so"):
			in.Flavor.Name = job.FlavorMPICH
		case !strings.HasPrefix(name, "libmpi.so"):
			continue
		}
		in.Flavor.Linked = true
		return
	}
}

func (in *inspection) findPMI(id identity) {
	if id.name == job.FlavorCray {
		return // Its libpmi.so and libpmi2.so are Cray's own.
	}
	pmi1 := in.named("libpmi.so")
	in.SchedulerPMI = pmi1 != nil && needsScheduler(pmi1) && id.name != job.FlavorOpenMPI
	in.LoadsPMI2 = in.named("libpmi2.so") != nil
	switch {
	case id.name == job.FlavorOpenMPI:
		if !strings.HasPrefix(id.version, "1.") {
			in.Protocols = []job.Protocol{job.ProtocolPMIx}
		}
	case in.LoadsPMI2:
		// Builds for PMI-2 often link libpmi.so as well, and leave it unused.
		in.SchedulerPMI = in.SchedulerPMI && len(cmp.Or(in.mpi, in.root).imports("PMI2_Init")) == 0
		if !in.SchedulerPMI {
			in.Protocols = []job.Protocol{job.ProtocolPMI2}
		}
	case in.SchedulerPMI || id.name == job.FlavorUnknown:
	case id.name == job.FlavorIntel:
		in.Protocols = []job.Protocol{job.ProtocolPMI1, job.ProtocolPMI2}
	case pmi1 == nil && len(in.mpi.imports("PMIx_Init")) > 0:
		in.Protocols = []job.Protocol{job.ProtocolPMIx}
	default:
		in.Protocols = []job.Protocol{job.ProtocolPMI1}
	}
}

// needsScheduler tells a libpmi.so that talks only to a scheduler's launcher from those of MPICH, PMIx and
// Cray, each of which knows another way.
func needsScheduler(pmi *object) bool {
	signs := schedulers.SignsInLibraries()
	return slices.ContainsFunc(signs.Links, pmi.needs) || !pmi.needs("libpmix") && !pmi.mentions(append(signs.CrayReads, "PMI_FD", "PMIX_")...)
}

func (o *object) needs(stem string) bool {
	return slices.ContainsFunc(o.needed, func(name string) bool { return strings.HasPrefix(name, stem) })
}
