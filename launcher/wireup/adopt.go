package wireup

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/launcher/process"
	"mpishim/pmi"
)

// pair makes a rank's socket, and returns the rank's end.
func (s *Server) pair(rank *pmi.Rank) (*os.File, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1) // Without it, all senders pass for one.
	if err := s.adopt(ends[0], rank); err != nil {
		return nil, errors.Join(err, unix.Close(ends[1]))
	}
	return os.NewFile(uintptr(ends[1]), "pmi"), nil
}

// serve takes over a connection to the port. The rank is nil when the client has yet to say who it is.
func (s *Server) serve(client *net.TCPConn, rank *pmi.Rank) {
	defer func() { _ = client.Close() }() // our copy stays open
	var err error
	process.WithDescriptor(client, func(descriptor int) {
		var socket int
		if socket, err = unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			err = s.adopt(socket, rank)
		}
	})
	if err != nil {
		s.config.Log.Note("cannot serve a PMIx connection", "error", err)
	}
}

// adopt serves a socket, or closes it.
func (s *Server) adopt(socket int, rank *pmi.Rank) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := &conn{server: s, socket: socket}, net.ErrClosed
	if !s.closed {
		err = s.config.Poller.Watch(socket, c.serveReady)
	}
	if err != nil {
		return errors.Join(err, unix.Close(socket))
	}
	c.link = pmi.Link{Rank: rank, Claim: c.claim, Identify: c.identify, Write: c.Write}
	s.conns[socket] = c
	c.enrol()
	return nil
}

// serveReady reads once, so that a client that never stops holds up nobody.
func (c *conn) serveReady() (imminent bool) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.flush()
	if c.answered = false; c.read() && !c.ended {
		c.server.throttle.noteRequest(c, c.answered)
	}
	return true
}

func (s *Server) advanceThrottle(lull bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.throttle.advance(lull)
}
