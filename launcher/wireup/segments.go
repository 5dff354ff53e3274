package wireup

import (
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"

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
