package wireup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestOnlyNewSegmentsThatNobodyHoldsAreAbandoned(t *testing.T) {
	folder, began := t.TempDir(), time.Now()
	path := func(name string) string { return filepath.Join(folder, name) }
	for _, name := range []string{"Intel_MPI_left", "ucx_shm_posix_left", "Intel_MPI_old", "Intel_MPI_open", "Intel_MPI_mapped", "results"} {
		if err := os.WriteFile(path(name), []byte("data"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	open, openErr := os.Open(path("Intel_MPI_open"))
	mapped, mappedErr := os.OpenFile(path("Intel_MPI_mapped"), os.O_RDWR, 0)
	memory, err := unix.Mmap(int(mapped.Fd()), 0, 4, unix.PROT_WRITE, unix.MAP_SHARED)
	if err := errors.Join(openErr, mappedErr, err, mapped.Close(), os.Chtimes(path("Intel_MPI_old"), began, began.Add(-time.Minute))); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = open.Close(), unix.Munmap(memory) }()

	want := []ownedFile{{path: path("Intel_MPI_left")}, {path: path("ucx_shm_posix_left")}}
	if got := abandonedSegments(folder, began); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
