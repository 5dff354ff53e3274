package wireup

import (
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/pmi"
)

// MPICH and Intel MPI remove their shared-memory files themselves, unless they are killed first. They
// register none, but their names can be told.

// segmentStems lists how the files begin whose random names a rank puts for its neighbours to open.
var segmentStems = [...]string{"mpich_shar_tmp", "Intel_MPI_"}

// randomLength is the length of what mkstemp(3) adds to a stem.
const randomLength = 6

// noteSegments looks for the name of such a file in a value, which may be in hexadecimal.
func (s *Server) noteSegments(id job.RankID, value string) {
	if decoded, err := hex.DecodeString(value); err == nil {
		value = string(decoded)
	}
	for _, stem := range segmentStems {
		if _, rest, found := strings.Cut(value, "/"+stem); found && len(rest) >= randomLength && !strings.Contains(rest[:randomLength], "/") {
			s.litter.addFile(ownedFile{id, filepath.Join(sharedMemory, stem+rest[:randomLength])})
		}
	}
}

// abandonedSegments finds the files with random names whose makers were ended before they could tell
// anybody. Those of the user's other jobs are spared, as their ranks hold them from the start.
func abandonedSegments(folder string, since time.Time) (files []ownedFile) {
	const clockTick = 20 * time.Millisecond // files are stamped by a coarse clock
	for _, stem := range append(segmentStems[:], "ucx_shm_posix_") {
		paths, _ := filepath.Glob(filepath.Join(folder, stem+"*"))
		for _, path := range paths {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.ModTime().After(since.Add(-clockTick)) && isOwn(path) && isUnused(path) {
				files = append(files, ownedFile{path: path})
			}
		}
	}
	return files
}

// isUnused asks for a write lease, which the kernel grants only if nobody else has the file open or mapped.
func isUnused(path string) bool {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(descriptor) }()
	_, err = unix.FcntlInt(uintptr(descriptor), unix.F_SETLEASE, unix.F_WRLCK)
	return err == nil
}

// namedSegments lists the files that MPICH 5 names after a rank's world and its host's number there.
func namedSegments(rank *pmi.Rank) []ownedFile {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(rank.World.Name))
	suffix := fmt.Sprintf("_%x_%d", hash.Sum32(), slices.Index(rank.World.UsedHosts, rank.Host().Index))
	return []ownedFile{
		{rank.ID, filepath.Join(sharedMemory, "mpich_shm"+suffix)},
		{rank.ID, filepath.Join(sharedMemory, "mpich_vci"+suffix)},
	}
}

// openMPISegments finds a world's files that Open MPI 4 and 5 have made, but were ended before they could register.
func openMPISegments(rank *pmi.Rank) (files []ownedFile) {
	four, five := openMPIJobIDs(rank.World.Name)
	for stem, id := range map[string]uint32{"vader_segment": four, "sm_segment": five} {
		paths, _ := filepath.Glob(fmt.Sprintf("%s/%s.*.%d.%x.*", sharedMemory, stem, os.Geteuid(), id))
		for _, path := range paths {
			files = append(files, ownedFile{rank.ID, path})
		}
	}
	return files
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
