package wireup

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// acceptPause is the wait after a failed accept, which as a rule means that descriptors ran out.
const acceptPause = 50 * time.Millisecond

// listen opens the host's one port, which serves PMIx and the ranks that were given PMI_PORT.
func (s *Server) listen() error {
	if s.listener != nil {
		return nil
	}
	listener, err := listenOnLoopback()
	if err != nil {
		return err
	}
	s.listener = listener
	s.running.Go(func() { s.accept(listener) })
	return nil
}

// listenOnLoopback makes the socket itself: net.Listen first probes the host's IP stacks and tries
// multipath TCP, which takes a noticeable share of a small launch.
func listenOnLoopback() (*net.TCPListener, error) {
	descriptor, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(descriptor), "pmix")
	defer func() { _ = socket.Close() }()
	if err := unix.Bind(descriptor, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return nil, err
	}
	if err := unix.Listen(descriptor, unix.SOMAXCONN); err != nil {
		return nil, err
	}
	listener, err := net.FileListener(socket)
	tcp, _ := listener.(*net.TCPListener)
	return tcp, err
}

func (s *Server) accept(listener *net.TCPListener) {
	for {
		client, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.config.Log.Note("cannot accept a PMIx connection", "error", err)
			time.Sleep(acceptPause)
		case s.admits(client):
			s.serve(client, nil)
		default:
			_ = client.Close() // nothing was written
		}
	}
}

// admits reports whether a connection comes from a process of the job's user.
func (s *Server) admits(client *net.TCPConn) bool {
	from, fromOK := client.RemoteAddr().(*net.TCPAddr)
	to, toOK := client.LocalAddr().(*net.TCPAddr)
	if !fromOK || !toOK {
		return false
	}
	owner, err := ownerOf(from, to, func() bool { return isEstablished(client) })
	if err != nil || owner != uint32(os.Geteuid()) {
		s.config.Log.Note("refused a PMIx connection", "uid", owner, "error", err)
		return false
	}
	return true
}
