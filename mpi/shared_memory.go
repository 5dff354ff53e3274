package mpi

import (
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
)

// Libraries remove their files in /dev/shm themselves, unless they are killed first. Only Open MPI registers
// its files with the launcher, and not at once, but the names of all can be told.

// randomFiles lists how the files begin that mkstemp(3) names, and whether a rank puts the name for its
// neighbours to open.
var randomFiles = []struct {
	stem string
	put  bool
}{
	{"mpich_shar_tmp", true},
	{"Intel_MPI_", true},
	{"ucx_shm_posix_", false},
}

// RandomFilePatterns returns shell patterns for the files whose names tell nothing of their job.
func RandomFilePatterns() (patterns []string) {
	for _, file := range randomFiles {
		patterns = append(patterns, file.stem+"*")
	}
	return patterns
}

// FilesNamedIn finds the names of such files in a value that a rank has put, which may be in hexadecimal.
func FilesNamedIn(value string) (names []string) {
	const randomLength = 6
	if decoded, err := hex.DecodeString(value); err == nil {
		value = string(decoded)
	}
	for _, file := range randomFiles {
		if !file.put {
			continue
		}
		if _, rest, found := strings.Cut(value, "/"+file.stem); found && len(rest) >= randomLength && !strings.Contains(rest[:randomLength], "/") {
			names = append(names, file.stem+rest[:randomLength])
		}
	}
	return names
}

// WorldFilePatterns returns shell patterns for the files that libraries name after a world. host is the
// host's place among those of the world.
func WorldFilePatterns(world string, host, user int) []string {
	mpich := fnv.New32a()
	_, _ = mpich.Write([]byte(world))
	openMPI4, openMPI5 := openMPIJobIDs(world)
	return []string{
		fmt.Sprintf("mpich_shm_%x_%d", mpich.Sum32(), host),
		fmt.Sprintf("mpich_vci_%x_%d", mpich.Sum32(), host),
		fmt.Sprintf("vader_segment.*.%d.%x.*", user, openMPI4),
		fmt.Sprintf("sm_segment.*.%d.%x.*", user, openMPI5),
	}
}

// openMPIJobIDs gives the numbers that the two versions make of a world's name, FAMILY@N.
func openMPIJobIDs(name string) (four, five uint32) {
	family, digits, _ := strings.Cut(name, "@")
	number, _ := strconv.ParseUint(digits, 10, 16)
	hash := oneAtATime(family)
	return oneAtATime(name) &^ 0x8000, (hash>>16^hash)<<16 | uint32(number)
}

// oneAtATime is Bob Jenkins's hash of that name.
func oneAtATime(text string) (hash uint32) {
	for _, b := range []byte(text) {
		hash += uint32(b)
		hash += hash << 10
		hash ^= hash >> 6
	}
	hash += hash << 3
	hash ^= hash >> 11
	return hash + hash<<15
}
