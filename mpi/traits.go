package mpi

import (
	"fmt"
	"slices"

	"mpishim/job"
)

// Traits are the ways in which a library departs from the others at run time.
type Traits struct {
	// OnlyPMIx says that it has no use for PMI-1 and PMI-2.
	OnlyPMIx bool
	// LongMapping is how it can be told of a layout that does not fit one PMI value.
	LongMapping MappingForm
	// GroupBarriers says that it asks for PMI 1.1 but takes 1.2, whose barriers over groups let some ranks
	// start a session without the rest. Other clients may insist on what they asked for.
	GroupBarriers bool
	// NoCH3Hostname says that its own launcher does not set MPIR_CVAR_CH3_INTERFACE_HOSTNAME.
	NoCH3Hostname bool
	// NoPort says that it cannot connect to PMI_PORT under any launcher.
	NoPort bool
	// OwnHostSuffices says that it wants the ranks of other hosts only for its error messages. Other clients of
	// PMIx work out from them who shares a host.
	OwnHostSuffices bool
	// LostPeerCode, unless 0, is the code with which it aborts when a peer's socket closes.
	LostPeerCode int
}

// A MappingForm is a way to spell a long PMI_process_mapping.
type MappingForm int

// The forms.
const (
	NoMapping        MappingForm = iota // the library compares host names, which is right but slow
	SegmentedMapping                    // pieces under numbered keys
	RepeatedMapping                     // one period, which the library repeats until the ranks run out
)

// portlessLibrary is the file of MPICH 3.3.2, the one release with NoPort.
const portlessLibrary = "libmpi.so.12.1.8"

// errUnknown is Open MPI's MPI_ERR_UNKNOWN.
const errUnknown = 14

// releases has a row for each release from which a library behaves differently, the oldest first.
var releases = []struct {
	name   job.FlavorName
	since  [3]int
	traits Traits
}{
	{job.FlavorOpenMPI, [3]int{}, Traits{OnlyPMIx: true, OwnHostSuffices: true, LostPeerCode: errUnknown}},
	{job.FlavorMPICH, [3]int{}, Traits{LongMapping: RepeatedMapping}},
	{job.FlavorMPICH, [3]int{3, 3, 2}, Traits{LongMapping: RepeatedMapping, NoPort: true}},
	{job.FlavorMPICH, [3]int{3, 4}, Traits{LongMapping: RepeatedMapping}},
	{job.FlavorMPICH, [3]int{4, 3}, Traits{LongMapping: RepeatedMapping, NoCH3Hostname: true}},
	{job.FlavorMPICH, [3]int{5, 0}, Traits{LongMapping: RepeatedMapping, NoCH3Hostname: true, GroupBarriers: true}},
	{job.FlavorMVAPICH, [3]int{}, Traits{LongMapping: RepeatedMapping}},
	{job.FlavorMVAPICH, [3]int{4, 1}, Traits{LongMapping: RepeatedMapping, NoCH3Hostname: true}},
	{job.FlavorIntel, [3]int{}, Traits{NoCH3Hostname: true}},
	{job.FlavorIntel, [3]int{2021, 0}, Traits{NoCH3Hostname: true, LongMapping: SegmentedMapping}},
}

// TraitsOf returns a library's traits. An unknown version counts as the oldest.
func TraitsOf(f job.Flavor) Traits {
	var version [3]int
	_, _ = fmt.Sscanf(f.Version, "%d.%d.%d", &version[0], &version[1], &version[2]) // What does not parse stays 0.
	for _, release := range slices.Backward(releases) {
		if release.name == f.Name && slices.Compare(version[:], release.since[:]) >= 0 {
			return release.traits
		}
	}
	return Traits{}
}

// MayEchoPeersDeath reports whether an abort with this code may be no more than a rank's notice that
// another has died. Behind a script any library may be at work.
func MayEchoPeersDeath(f job.Flavor, code int) bool {
	for _, release := range releases {
		if code != 0 && code == release.traits.LostPeerCode && (!f.Linked || f.Name == release.name) {
			return true
		}
	}
	return false
}

// IsLibrary reports whether a file of this name, without its folder, holds an MPI.
func IsLibrary(name string) bool {
	return hasAnyPrefix(name, "libmpi.so", "libmpi_", "libmpich", "libmvapich")
}
