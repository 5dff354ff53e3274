package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/flynn/noise"
	"golang.org/x/sys/unix"

	"mpishim/internal/intset"
	"mpishim/launcher/awake"
	"mpishim/launcher/process"
)

const (
	// handshakeLimit is how long a caller may take to prove the secret.
	handshakeLimit = 20 * time.Second
	// lobbySize bounds the connections that have yet to say their opening. A new one turns the oldest
	// out, so strangers can use up neither our time nor our descriptors.
	lobbySize = 16
	// acceptPause is the wait after a failed accept, which as a rule means that descriptors ran out.
	acceptPause = 50 * time.Millisecond
)

// A Listener takes the calls of a job's agents.
type Listener struct {
	// Addresses lists where agents can call, as "address:port".
	Addresses []string

	socket *net.TCPListener
	secret Secret

	mu    sync.Mutex
	lobby []*net.TCPConn
	// answered holds the openings that must not be answered again.
	answered map[opening]bool
}

// Listen opens a port, the first free one of ports if any are given. Agents are told the address,
// when one is given, else those of the named interface, else all of this host's.
func Listen(secret Secret, interfaceName, address string, ports intset.Set) (*Listener, error) {
	hosts := []string{address}
	if address == "" {
		var err error
		if hosts, err = ownAddresses(interfaceName); err != nil {
			return nil, err
		}
	}
	socket, err := openFreePort(ports)
	if err != nil {
		return nil, fmt.Errorf("cannot open a port for the agents: %w", err)
	}
	listener := &Listener{socket: socket, secret: secret, answered: map[opening]bool{}}
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	for _, host := range hosts {
		listener.Addresses = append(listener.Addresses, net.JoinHostPort(host, port))
	}
	return listener, nil
}

func openFreePort(ports intset.Set) (socket *net.TCPListener, err error) {
	if len(ports) == 0 {
		return openPort(0)
	}
	for _, port := range ports {
		if socket, err = openPort(port); err == nil {
			return socket, nil
		}
	}
	return nil, fmt.Errorf("none of the ports %s is free (%w); widen the port range, or use --shim-bootstrap ssh", ports, err)
}

func openPort(port int) (*net.TCPListener, error) {
	config := net.ListenConfig{KeepAliveConfig: keepAlive(), Control: func(_, _ string, raw syscall.RawConn) error {
		// The kernel then keeps a connection until it speaks, so that agents pass the lobby by.
		return raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, int(handshakeLimit.Seconds()))
		})
	}}
	config.SetMultipathTCP(false)
	socket, err := config.Listen(context.Background(), "tcp", ":"+strconv.Itoa(port))
	tcp, _ := socket.(*net.TCPListener)
	return tcp, err
}

func ownAddresses(interfaceName string) ([]string, error) {
	list := net.InterfaceAddrs
	if interfaceName != "" {
		device, err := net.InterfaceByName(interfaceName)
		if err != nil {
			return nil, fmt.Errorf("this host has no network interface %q; \"ip address\" lists them", interfaceName)
		}
		list = device.Addrs
	}
	networks, err := list()
	if err != nil {
		return nil, fmt.Errorf("cannot list this host's addresses: %w", err)
	}
	var addresses []string
	for _, network := range networks {
		if network, ok := network.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			addresses = append(addresses, network.IP.String())
		}
	}
	if len(addresses) == 0 {
		return []string{"127.0.0.1"}, nil
	}
	return addresses, nil
}

// Serve hands each caller that knows the secret to accept, on a goroutine of its own, until Close.
// Any other caller is sent nothing.
func (l *Listener) Serve(accept func(*Link, Message)) {
	defer l.trimLobby(0)
	for {
		conn, err := l.socket.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		if unreadBytes(conn) >= openingSize {
			l.hear(conn, accept)
			continue
		}
		l.trimLobby(lobbySize - 1)
		l.mu.Lock()
		l.lobby = append(l.lobby, conn)
		l.mu.Unlock()
		go l.hear(conn, accept)
	}
}

func unreadBytes(conn *net.TCPConn) (count int) {
	process.WithDescriptor(conn, func(socket int) { count, _ = unix.IoctlGetInt(socket, unix.SIOCINQ) })
	return count
}

func (l *Listener) trimLobby(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.lobby) > size; l.lobby = l.lobby[1:] {
		_ = l.lobby[0].Close()
	}
}

// hear waits only for the opening.
func (l *Listener) hear(conn *net.TCPConn, accept func(*Link, Message)) {
	var o opening
	stop := awake.AfterFunc(handshakeLimit, func() { _ = conn.Close() })
	_, err := io.ReadFull(conn, o[:])
	stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lobby = slices.DeleteFunc(l.lobby, func(waiting *net.TCPConn) bool { return waiting == conn })
	handshake, refusal := l.secret.check(o)
	if err != nil || refusal != nil || l.answered[o] {
		_ = conn.Close()
		return
	}
	l.answered[o] = true
	go admit(conn, handshake, accept)
}

func admit(conn net.Conn, handshake *noise.HandshakeState, accept func(*Link, Message)) {
	sealed, err := answer(conn, handshake)
	if err != nil {
		_ = conn.Close()
		return
	}
	link := New(sealed)
	if first, err := link.ReceiveWithin(handshakeLimit); err == nil {
		accept(link, first)
	}
}

// Close stops taking calls.
func (l *Listener) Close() { _ = l.socket.Close() }
