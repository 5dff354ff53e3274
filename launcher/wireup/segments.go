package wireup

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/pmi"
)

// noteSegments looks for the name of a shared-memory file in a value that a rank has put.
func (s *Server) noteSegments(id job.RankID, value string) {
	for _, name := range mpi.FilesNamedIn(value) {
		s.files.addFile(ownedFile{id, filepath.Join(sharedMemory, name)})
	}
}

// abandonedSegments finds the files with random names whose makers were ended before they could tell
// anybody. Those of the user's other jobs are spared, as their ranks hold them from the start.
func abandonedSegments(folder string, since time.Time) (files []ownedFile) {
	const clockTick = 20 * time.Millisecond // files are stamped by a coarse clock
	for _, pattern := range mpi.RandomFilePatterns() {
		paths, _ := filepath.Glob(filepath.Join(folder, pattern))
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

// worldSegments finds the files that are named after a rank's world.
func worldSegments(rank *pmi.Rank) (files []ownedFile) {
	for _, pattern := range mpi.WorldFilePatterns(rank.World.Name, slices.Index(rank.World.UsedHosts, rank.Host().Index), os.Geteuid()) {
		paths, _ := filepath.Glob(filepath.Join(sharedMemory, pattern))
		for _, path := range paths {
			files = append(files, ownedFile{rank.ID, path})
		}
	}
	return files
}
