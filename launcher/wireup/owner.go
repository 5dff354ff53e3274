package wireup

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"mpishim/launcher/process"
)

// A socket that its process has closed is listed as root's, so only an established one counts.
const tcpEstablished = 1

var errNoOwner = errors.New("the kernel lists no such connection")

// ownerOf returns the user whose socket made a loopback connection from one address to another.
func ownerOf(from, to *net.TCPAddr, stillOpen func() bool) (uint32, error) {
	owner, err := ownerByNetlink(from, to)
	// The kernel may lack the tcp_diag module, or a container may forbid netlink. But callers that
	// hang up at once must not keep us searching while ranks wait.
	if err != nil && stillOpen() {
		return ownerByTable(from, to)
	}
	return owner, err
}

func isEstablished(conn *net.TCPConn) (established bool) {
	process.WithDescriptor(conn, func(socket int) {
		info, err := unix.GetsockoptTCPInfo(socket, unix.IPPROTO_TCP, unix.TCP_INFO)
		established = err == nil && info.State == tcpEstablished
	})
	return established
}

// ownerByNetlink asks for one socket with sock_diag(7).
func ownerByNetlink(from, to *net.TCPAddr) (uint32, error) {
	const (
		requestSize = unix.SizeofNlMsghdr + 56 // struct inet_diag_req_v2
		stateAt     = unix.SizeofNlMsghdr + 1  // in struct inet_diag_msg
		ownerAt     = unix.SizeofNlMsghdr + 64
	)
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(fd) }()
	request := make([]byte, requestSize)
	binary.NativeEndian.PutUint32(request, requestSize)
	binary.NativeEndian.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST)
	body := request[unix.SizeofNlMsghdr:]
	body[0], body[1] = unix.AF_INET, unix.IPPROTO_TCP
	binary.NativeEndian.PutUint32(body[4:], 1<<tcpEstablished)
	binary.BigEndian.PutUint16(body[8:], uint16(from.Port))
	binary.BigEndian.PutUint16(body[10:], uint16(to.Port))
	copy(body[12:], from.IP.To4())
	copy(body[28:], to.IP.To4())
	binary.NativeEndian.PutUint64(body[48:], ^uint64(0)) // no cookie
	if _, err := unix.Write(fd, request); err != nil {
		return 0, err
	}
	answer := make([]byte, 1024)
	length, _, err := unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT)
	if err != nil {
		return 0, err
	}
	if length < ownerAt+4 || binary.NativeEndian.Uint16(answer[4:]) != unix.SOCK_DIAG_BY_FAMILY || answer[stateAt] != tcpEstablished {
		return 0, errNoOwner
	}
	return binary.NativeEndian.Uint32(answer[ownerAt:]), nil
}

// The columns of /proc/net/tcp, counted after the state.
const (
	ownerColumn = 3
	inodeColumn = 5
)

func ownerByTable(from, to *net.TCPAddr) (uint32, error) { return inSocketTable(from, to, ownerColumn) }

// inSocketTable searches /proc/net/tcp, which takes long on a busy host.
func inSocketTable(from, to *net.TCPAddr, column int) (uint32, error) {
	table, err := os.Open("/proc/net/tcp")
	if err != nil {
		return 0, err
	}
	defer func() { _ = table.Close() }()
	return numberIn(table, from, to, column)
}

func numberIn(table io.Reader, from, to *net.TCPAddr, column int) (uint32, error) {
	wanted := fmt.Sprintf(": %08X:%04X %08X:%04X %02X ", binary.NativeEndian.Uint32(from.IP.To4()), from.Port,
		binary.NativeEndian.Uint32(to.IP.To4()), to.Port, tcpEstablished)
	for lines := bufio.NewScanner(table); lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), wanted)
		if columns := strings.Fields(rest); len(columns) > column {
			number, err := strconv.ParseUint(columns[column], 10, 32)
			return uint32(number), err
		}
	}
	return 0, errNoOwner
}
