// Package claim lets the jobs of one user on one host tell each other which CPUs and slots they have.
// A claim needs no file and ends with its process: that of a CPU is a socket in the abstract name space.
package claim

import (
	"os"
	"strconv"
	"time"

	"mpishim/internal/intset"

	"golang.org/x/sys/unix"
)

// longestChoice bounds the wait for another job that is choosing.
const longestChoice = 500 * time.Millisecond

// A Set is the claims of one job. The zero value holds none.
type Set struct {
	sockets map[int]int // by CPU
}

// Settle claims the planned CPUs. Where another job has some, it asks shift for a layout that
// avoids the taken ones, and claims that as far as it can.
func (s *Set) Settle(usable intset.Set, planned []intset.Set, shift func(taken intset.Set) []intset.Set) []intset.Set {
	defer awaitOthers("cpus")()
	if len(s.claim(planned...)) == 0 {
		return planned
	}
	taken := s.claim(usable)
	s.Release()
	shifted := shift(taken)
	s.claim(shifted...)
	return shifted
}

// awaitOthers returns when no other job is choosing that kind of thing, and keeps them from it until done.
func awaitOthers(kind string) (done func()) {
	socket, ok := take("choosing/" + kind)
	for start := time.Now(); !ok && time.Since(start) < longestChoice; socket, ok = take("choosing/" + kind) {
		time.Sleep(time.Millisecond)
	}
	return func() { _ = unix.Close(socket) } // it may be -1
}

// claim takes what it can, and returns the CPUs that others hold.
func (s *Set) claim(sets ...intset.Set) intset.Set {
	if s.sockets == nil {
		s.sockets = map[int]int{}
	}
	var taken []int
	for _, cpus := range sets {
		for _, cpu := range cpus {
			if _, held := s.sockets[cpu]; held {
				continue
			}
			if socket, ok := take("cpu/" + strconv.Itoa(cpu)); ok {
				s.sockets[cpu] = socket
			} else {
				taken = append(taken, cpu)
			}
		}
	}
	return intset.New(taken...)
}

// take reports false only when another process holds the name. The socket is -1 when there is none.
func take(name string) (socket int, ok bool) {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, true
	}
	if err := unix.Bind(socket, &unix.SockaddrUnix{Name: "@mpishim/" + strconv.Itoa(os.Getuid()) + "/" + name}); err != nil {
		_ = unix.Close(socket)
		return -1, err != unix.EADDRINUSE
	}
	return socket, true
}

// Release gives up every claim.
func (s *Set) Release() {
	for _, socket := range s.sockets {
		_ = unix.Close(socket)
	}
	s.sockets = nil
}
