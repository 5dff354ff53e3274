// Package owner connects two processes of one user on one host. Its sockets have abstract names, so
// they leave no file, and both ends have the kernel name the other's user.
package owner

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// acceptPause lets descriptors come free when there is none for a caller.
const acceptPause = 50 * time.Millisecond

// ErrStranger says that the other end is another user's.
var ErrStranger = errors.New("it belongs to another user")

func address(name string) *net.UnixAddr { return &net.UnixAddr{Net: "unix", Name: "@mpishim/" + name} }

// A Listener takes its own user's calls.
type Listener struct{ socket *net.UnixListener }

// Listen takes a name.
func Listen(name string) (*Listener, error) {
	socket, err := net.ListenUnix("unix", address(name))
	return &Listener{socket}, err
}

// Serve hands each caller to take, one at a time, until Close. Another user is hung up on.
func (l *Listener) Serve(take func(net.Conn)) {
	for {
		switch conn, err := l.socket.AcceptUnix(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		case check(conn) == nil:
			take(conn)
		}
	}
}

// Close gives the name up.
func (l *Listener) Close() { _ = l.socket.Close() }

// Dial calls the listener of a name. While too many others are calling, it waits in the kernel.
func Dial(name string) (net.Conn, error) {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(socket), name)
	defer func() { _ = file.Close() }()
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(socket, &unix.SockaddrUnix{Name: address(name).Name})
	}
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn, check(conn.(*net.UnixConn))
}

// Names lists those that begin so, and that some process of any user listens on.
func Names(prefix string) (names []string, err error) {
	const listening = "00010000"
	table, err := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) == 8 && fields[3] == listening && strings.HasPrefix(fields[7], address(prefix).Name) {
			names = append(names, strings.TrimPrefix(fields[7], address("").Name))
		}
	}
	return names, err
}

// check closes a connection to another user.
func check(conn *net.UnixConn) error {
	var peer *unix.Ucred
	raw, err := conn.SyscallConn()
	if err == nil {
		_ = raw.Control(func(socket uintptr) { peer, err = unix.GetsockoptUcred(int(socket), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	switch {
	case peer == nil:
		err = fmt.Errorf("cannot tell whose it is: %w", err)
	case int(peer.Uid) != os.Geteuid():
		err = ErrStranger
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}
