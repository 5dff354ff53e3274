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
	err := s.startPolling()
	if err == nil {
		err = s.poller.control(unix.EPOLL_CTL_ADD, socket, unix.EPOLLIN)
	}
	if err != nil {
		return errors.Join(err, unix.Close(socket))
	}
	c := &conn{server: s, socket: socket}
	c.link = pmi.Link{Rank: rank, Claim: c.claim, Identify: c.identify, Write: c.Write}
	s.conns[socket] = c
	c.enrol()
	return nil
}

func (s *Server) startPolling() (err error) {
	switch {
	case s.closed:
		return net.ErrClosed
	case s.poller != nil:
		return nil
	}
	if s.poller, err = newPoller(); err == nil {
		s.running.Go(func() { s.poller.run(s.serveReady) })
	}
	return err
}

// serveReady reads once from each connection, so that a client that never stops holds up nobody.
func (s *Server) serveReady(events []unix.EpollEvent) (patience time.Duration, goOn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range events {
		if c := s.conns[int(event.Fd)]; c != nil {
			c.flush()
			if c.answered = false; c.read() && !c.ended {
				s.turns.noteRequest(c, c.answered)
			}
		}
	}
	return s.turns.advance(len(events) == 0), !s.closed
}
