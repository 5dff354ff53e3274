package mpi

import (
	"cmp"
	"path"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// What MPI_Get_library_version prints, in the order to test: Intel MPI, MVAPICH and Cray MPICH
// carry MPICH's marks too.
const (
	intelBanner    = "Intel(R) MPI Library"
	crayBanner     = "CRAY MPICH version"
	mvapichBanner  = "MVAPICH Version"
	mvapich2Banner = "MVAPICH2 Version"
	mpichBanner    = "MPICH Version:"
)

// goBuildInfo is the section that marks a Go program.
const goBuildInfo = ".go.buildinfo"

// An identity is what a library says of itself.
type identity struct {
	name    job.FlavorName
	version string
	// device is MPICH's, such as "ch4:ucx ofi".
	device string
}

func identify(sys machine.System, o *object) identity {
	if o.exports("ompi_mpi_comm_world", "ompi_version_string") {
		return identifyOpenMPI(o)
	}
	places := o.find(o.constants(), intelBanner, crayBanner, mvapichBanner, mvapich2Banner, mpichBanner)
	has := func(mark string) bool { _, found := places[mark]; return found }
	after := func(mark string) string {
		if !has(mark) {
			return ""
		}
		return leadingVersion(o.text(places[mark] + uint64(len(mark))))
	}
	if has(intelBanner) {
		return identity{name: job.FlavorIntel, version: intelVersion(o)}
	}
	if has(crayBanner) || isCrayName(cmp.Or(o.soname, path.Base(o.path))) {
		return identity{name: job.FlavorCray, version: after(crayBanner)}
	}
	// MPICH 3.3 renamed these from MPIR_ to MPII_.
	texts := o.variables("MPII_Version_", "MPIR_Version_")
	id := identity{
		name: job.FlavorMPICH,
		version: cmp.Or(leadingVersion(cmp.Or(texts["MPII_Version_string"], texts["MPIR_Version_string"])),
			after(mvapichBanner), after(mvapich2Banner), after(mpichBanner)),
		device: cmp.Or(texts["MPII_Version_device"], texts["MPIR_Version_device"]),
	}
	switch {
	case has(mvapichBanner) || has(mvapich2Banner):
		id.name = job.FlavorMVAPICH
	case !has(mpichBanner) && id.version == "":
		return identity{name: job.FlavorUnknown}
	}
	if id.device == "" {
		id.device = o.textFrom("ch4:")
	}
	if id.version == "" {
		id.version = packageVersion(sys, folderOf(o.path)+"/pkgconfig/"+string(id.name)+".pc")
	}
	return id
}

func identifyOpenMPI(o *object) identity {
	const name = "ompi_version_string"
	version := o.valueOf(o.lookup(name))
	if version == "" {
		version = o.variables(name)[name]
	}
	return identity{name: job.FlavorOpenMPI, version: leadingVersion(version)}
}

// identifyBuiltIn recognises an MPI that was linked statically. A banner alone will not do, since
// tools that report on MPI libraries hold them too.
func identifyBuiltIn(sys machine.System, o *object) identity {
	const openMPIHelp, mpichError = "help-mpi-runtime.txt\x00", "**commnull\x00"
	if o.section(goBuildInfo).size > 0 {
		return identity{name: job.FlavorUnknown} // We hold these very marks ourselves.
	}
	places := o.find(o.constants(), openMPIHelp, mpichError)
	if _, found := places[openMPIHelp]; found {
		return identifyOpenMPI(o)
	}
	if len(places) == 0 {
		return identity{name: job.FlavorUnknown}
	}
	if id := identify(sys, o); id.name != job.FlavorUnknown {
		return id
	}
	// The linker leaves the banner out of a program that never asks for it.
	if o.mentions("MV2_", "MVP_") {
		return identity{name: job.FlavorMVAPICH}
	}
	return identity{name: job.FlavorMPICH}
}

// isCrayName knows Cray's habit of naming a library for the compiler that it suits.
func isCrayName(name string) bool {
	suffix := strings.TrimPrefix(strings.TrimPrefix(name, "libmpi"), "ch")
	return hasAnyPrefix(suffix, "_cray", "_gnu", "_intel", "_nvidia", "_amd", "_aocc")
}

func intelVersion(o *object) string {
	const variable, tail = "I_MPI_Library_version", " for Linux* OS"
	if version := intelRelease(o.variables(variable)[variable]); version != "" {
		return version
	}
	// The banner holds either the release itself, or "%s" with the release in the next string.
	for _, banner := range []string{intelBanner + " 20", intelBanner + " %s" + tail} {
		offset, found := o.find(o.constants(), banner)[banner]
		if !found {
			continue
		}
		for _, text := range splitAt(string(o.read(span{offset, overlap / 2})), "\x00") {
			if version := intelRelease(strings.TrimPrefix(text, intelBanner)); version != "" {
				return version
			}
		}
	}
	return ""
}

// intelRelease reads "2021.17", and "2019 Update 7" as 2019.7.
func intelRelease(text string) string {
	return leadingVersion(strings.Replace(text, " Update ", ".", 1))
}

// leadingVersion returns the first word of text if it is a version.
func leadingVersion(text string) string {
	if words := splitAt(text, " \t\n:,"); len(words) > 0 && isVersion(words[0]) {
		return words[0]
	}
	return ""
}

// packageVersion reads a pkg-config file. Stripping takes the version out of MPICH 4.1 and later.
func packageVersion(sys machine.System, file string) string {
	text, _ := sys.ReadText(file)
	_, version, _ := strings.Cut("\n"+text, "\nVersion:")
	return leadingVersion(version)
}
