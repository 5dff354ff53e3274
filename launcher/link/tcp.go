package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"mpishim/job"
)

const (
	// handshakeLimit is how long a caller may take to prove the secret.
	handshakeLimit = 20 * time.Second
	// maxHandshakes bounds the callers that have not proved it yet; more wait in the kernel's queue.
	maxHandshakes = 512
)

// A Listener takes the calls of a job's agents.
type Listener struct {
	// Addresses lists where agents can call, as "address:port".
	Addresses []string

	socket net.Listener
	secret Secret
}

// Listen opens a port, the first free one of ports if any are given. Agents are told the address,
// when one is given, else those of the named interface, else all of this host's.
func Listen(secret Secret, interfaceName, address string, ports job.IntSet) (*Listener, error) {
	hosts := []string{address}
	if address == "" {
		var err error
		if hosts, err = ownAddresses(interfaceName); err != nil {
			return nil, err
		}
	}
	socket, err := openPort(ports)
	if err != nil {
		return nil, fmt.Errorf("cannot open a port for the agents: %w", err)
	}
	listener := &Listener{socket: socket, secret: secret}
	port := netip.MustParseAddrPort(socket.Addr().String()).Port()
	for _, host := range hosts {
		listener.Addresses = append(listener.Addresses, net.JoinHostPort(host, strconv.Itoa(int(port))))
	}
	return listener, nil
}

func openPort(ports job.IntSet) (socket net.Listener, err error) {
	if len(ports) == 0 {
		return new(net.ListenConfig).Listen(context.Background(), "tcp", ":0")
	}
	for _, port := range ports {
		if socket, err = new(net.ListenConfig).Listen(context.Background(), "tcp", ":"+strconv.Itoa(port)); err == nil {
			return socket, nil
		}
	}
	return nil, fmt.Errorf("none of the ports %s is free (%w); widen the port range, or use --shim-bootstrap ssh", ports, err)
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
func (l *Listener) Serve(accept func(*Link, Message)) {
	places := make(chan struct{}, maxHandshakes)
	for {
		conn, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, until a handshake ends
			continue
		}
		places <- struct{}{}
		go func() {
			_ = conn.SetDeadline(time.Now().Add(handshakeLimit))
			sealed, err := l.secret.answer(conn)
			<-places
			if err != nil {
				_ = conn.Close()
				return
			}
			_ = conn.SetDeadline(time.Time{})
			link := New(sealed)
			if first, err := link.ReceiveWithin(handshakeLimit); err == nil {
				accept(link, first)
			}
		}()
	}
}

// Close stops taking calls.
func (l *Listener) Close() { _ = l.socket.Close() }

// Dial tries all addresses at once, and keeps the first at which the secret is known.
func Dial(secret Secret, addresses []string, limit time.Duration) (*Link, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var (
		mu       sync.Mutex
		winner   io.ReadWriteCloser
		failures []error
		attempts sync.WaitGroup
	)
	for _, address := range addresses {
		attempts.Go(func() {
			conn, confirm, err := attempt(ctx, secret, address)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && winner == nil {
				var sealed io.ReadWriteCloser
				if sealed, err = confirm(); err == nil {
					winner = sealed
					cancel()
					return
				}
			}
			if conn != nil {
				_ = conn.Close()
			}
			failures = append(failures, err)
		})
	}
	attempts.Wait()
	if winner == nil {
		return nil, fmt.Errorf("cannot call back: %w", errors.Join(failures...))
	}
	return New(winner), nil
}

func attempt(ctx context.Context, secret Secret, address string) (net.Conn, func() (io.ReadWriteCloser, error), error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	confirm, err := secret.challenge(conn)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", address, err)
	}
	return conn, confirm, err
}
