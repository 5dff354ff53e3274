package wireup

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/pmi"
)

// MPICH 4.3 and later send init again for each new session, and finalize only once, as the process
// exits. Only the sender tells that from a second program, which must be refused.

// An initiator is who sent a rank's latest init: a process on the inherited socket, or a connection to the port.
type initiator struct {
	pid  int32
	conn *conn
}

// identify implements pmi.Link.Identify.
func (c *conn) identify() pmi.Sender {
	rank := c.link.Rank
	earlier := c.server.initiators[rank]
	c.server.initiators[rank] = initiator{c.sender, c}
	switch {
	case earlier.conn == nil || earlier.conn.ended || rank.Progress().Stage == job.StageFinalized:
		return pmi.Successor
	case earlier.conn == c && earlier.pid == c.sender, earlier.conn != c && c.reconnects(earlier.conn):
		return pmi.SameProcess
	case earlier.conn == c && unix.Kill(int(earlier.pid), 0) != nil:
		return pmi.Successor
	}
	return pmi.Intruder
}

// reconnects reports whether this connection to the port comes from the process that made an earlier one.
// The library leaves that one open, and its children inherit it.
func (c *conn) reconnects(earlier *conn) bool {
	holders := socketHolders()
	old := holders[clientSocket(earlier.socket)]
	return slices.ContainsFunc(holders[clientSocket(c.socket)], func(pid string) bool {
		return slices.Contains(old, pid) && !slices.Contains(old, parentOf(pid))
	})
}

// receiveFrom is recvmsg. It also returns the sender, on a socket with SO_PASSCRED. It cannot block, so the
// scheduler need not hear of it.
func receiveFrom(descriptor int, data []byte) (length int, pid int32, err error) {
	var control struct {
		unix.Cmsghdr
		unix.Ucred
	}
	vector := unix.Iovec{Base: unsafe.SliceData(data)}
	vector.SetLen(len(data))
	header := unix.Msghdr{Iov: &vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&control))} //nolint:gosec // as x/sys does
	header.SetControllen(unix.CmsgLen(unix.SizeofUcred))
	for {
		count, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(descriptor), uintptr(unsafe.Pointer(&header)), unix.MSG_DONTWAIT) //nolint:gosec // likewise
		switch {
		case errno == 0:
			return int(count), control.Pid, nil
		case !errors.Is(errno, unix.EINTR):
			return 0, 0, errno
		}
	}
}

// clientSocket names the other end of a connection to the port, as /proc/PID/fd does.
func clientSocket(socket int) string {
	address := func(get func(int) (unix.Sockaddr, error)) *net.TCPAddr {
		found, _ := get(socket)
		if inet, ok := found.(*unix.SockaddrInet4); ok {
			return &net.TCPAddr{IP: inet.Addr[:], Port: inet.Port}
		}
		return &net.TCPAddr{IP: net.IPv4zero}
	}
	inode, _ := inSocketTable(address(unix.Getpeername), address(unix.Getsockname), inodeColumn)
	return fmt.Sprintf("socket:[%d]", inode)
}

// socketHolders lists, for each socket, the processes that have it open and that we may look into.
func socketHolders() map[string][]string {
	holders := map[string][]string{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, "socket:") {
			holders[target] = append(holders[target], strings.Split(descriptor, "/")[2])
		}
	}
	return holders
}

func parentOf(pid string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ := strings.Cut(rest, "\n")
	return parent
}
