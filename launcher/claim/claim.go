// Package claim lets the jobs of one user on one host tell each other which CPUs they are bound to.
// A claim is a socket in the abstract name space, so it needs no file and ends with its process.
package claim

import (
	"os"
	"strconv"
	"time"

	"mpishim/internal/intset"

	"golang.org/x/sys/unix"
)

// turnWait bounds the wait for another job that is choosing its CPUs.
const turnWait = 500 * time.Millisecond

// A Set is the claims of one job. The zero value holds none.
type Set struct {
	sockets map[int]int // by CPU
}

// Settle claims the planned CPUs. Where another job has some, it asks shift for a layout that
// avoids the taken ones, and claims that as far as it can.
func (s *Set) Settle(usable intset.Set, planned []intset.Set, shift func(taken intset.Set) []intset.Set) []intset.Set {
	turn, ok := take("turn")
	for start := time.Now(); !ok && time.Since(start) < turnWait; turn, ok = take("turn") {
		time.Sleep(time.Millisecond)
	}
	if turn >= 0 {
		defer func() { _ = unix.Close(turn) }()
	}
	if len(s.claim(planned...)) == 0 {
		return planned
	}
	taken := s.claim(usable)
	s.Release()
	shifted := shift(taken)
	s.claim(shifted...)
	return shifted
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
			if socket, ok := take(strconv.Itoa(cpu)); ok {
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
	if err := unix.Bind(socket, &unix.SockaddrUnix{Name: "@mpishim/" + strconv.Itoa(os.Getuid()) + "/cpu/" + name}); err != nil {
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
