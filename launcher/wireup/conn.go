package wireup

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/pmi"
	"mpishim/pmi/pmi1"
	"mpishim/pmi/pmi2"
	"mpishim/pmi/pmix"
)

const (
	readSize = 64 << 10
	// maxDrain bounds the reads of one turn, so that a client that never stops holds up nobody.
	maxDrain = 64
	// maxBacklog bounds the replies that a client has not read.
	maxBacklog = 256 << 20
	// lingerTime lets a script ask a few questions and finalize while the other ranks ask none.
	lingerTime = 2 * time.Second
)

// A socket is a stream that the runtime polls.
type socket interface {
	syscall.Conn
	io.WriteCloser
}

// A conn is one client's connection. The Server's lock guards it.
type conn struct {
	server *Server
	socket socket
	raw    syscall.RawConn
	link   pmi.Link
	pmix   *pmix.Session // set once the client has shown that it speaks PMIx
	// stopTimer is set once the client has spoken.
	stopTimer func()
	// partial is the start of a request, and backlog the replies that the socket would not take.
	partial, backlog []byte
	flushing, ended  bool
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	err = unix.SetNonblock(fds[0], true)
	ours, theirs = os.NewFile(uintptr(fds[0]), "pmi"), os.NewFile(uintptr(fds[1]), "pmi")
	if err != nil {
		return nil, nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	return ours, theirs, nil
}

// serve takes over a socket. The rank is nil when the client has yet to say who it is.
func (s *Server) serve(socket socket, rank *pmi.Rank) {
	s.mu.Lock()
	defer s.mu.Unlock()
	raw, err := socket.SyscallConn()
	if err != nil || s.closed {
		_ = socket.Close() // nothing was written
		return
	}
	c := &conn{server: s, socket: socket, raw: raw}
	c.link = pmi.Link{Rank: rank, Claim: c.claim, Write: c.Write}
	s.conns[c] = true
	s.running.Go(c.run)
}

func (c *conn) run() {
	// The function is called again, whenever there is more to read, until it returns true.
	_ = c.raw.Read(func(uintptr) bool {
		for {
			c.server.mu.Lock()
			more := c.drain()
			ended := c.ended
			c.server.mu.Unlock()
			if !more {
				return ended
			}
		}
	})
	_ = c.socket.Close() // the client is gone, or was told to go
}

// drain serves what has arrived, without waiting, and reports whether there may be more.
func (c *conn) drain() bool {
	if c.server.buffer == nil {
		c.server.buffer = make([]byte, readSize)
	}
	for range maxDrain {
		if c.ended {
			return false
		}
		length, err := c.call(func(fd int) (int, error) { return unix.Read(fd, c.server.buffer) })
		switch {
		case errors.Is(err, unix.EAGAIN):
			return false
		case length > 0:
			c.receive(c.server.buffer[:length])
		default:
			c.hangUp()
		}
	}
	return true
}

// call makes a system call on the socket, again if a signal interrupts it.
func (c *conn) call(do func(fd int) (int, error)) (length int, err error) {
	closed := c.raw.Control(func(fd uintptr) {
		for length, err = do(int(fd)); errors.Is(err, unix.EINTR); {
			length, err = do(int(fd))
		}
	})
	return max(length, 0), errors.Join(closed, err)
}

func (c *conn) receive(data []byte) {
	continued := len(c.partial) > 0
	if continued {
		c.partial = append(c.partial, data...)
		data = c.partial
	}
	for len(data) > 0 && !c.ended {
		length, err := c.serveOne(data)
		if err != nil {
			c.reject(err)
			return
		}
		if length == 0 {
			break
		}
		data, continued = data[length:], false
	}
	if !continued {
		c.partial = append([]byte(nil), data...)
	}
}

func (c *conn) serveOne(data []byte) (int, error) {
	if c.stopTimer == nil {
		c.begin(data[0])
	}
	switch {
	case c.pmix != nil:
		return c.pmix.Serve(data)
	case pmi2.Begins(data[0]):
		return pmi2.Serve(&c.link, data)
	}
	return pmi1.Serve(&c.link, data)
}

// begin takes the client's first byte.
func (c *conn) begin(first byte) {
	if c.link.Rank == nil && pmix.Begins(first) {
		c.pmix = c.server.pmix.Open(c)
	}
	c.stopTimer = site{c.server}.After(lingerTime, func() {
		if c.link.Rank != nil {
			c.link.Rank.Linger()
		}
	})
}

func (c *conn) reject(reason error) {
	c.server.config.Log.Note("closed a PMI connection", "reason", reason)
	if rank := c.rank(); rank != nil {
		rank.Warn("its PMI connection was closed: " + reason.Error())
	}
	c.hangUp()
}

func (c *conn) rank() *pmi.Rank {
	if c.pmix != nil {
		return c.pmix.Rank()
	}
	return c.link.Rank
}

// claim gives a connection to the port its rank. PMI_ID is the rank's place on this host.
func (c *conn) claim(id int) bool {
	ranks := c.server.host.Ranks()
	if id < 0 || id >= len(ranks) || ranks[id].Exited() || c.link.Rank != nil && c.link.Rank != ranks[id] {
		return false
	}
	c.link.Rank = ranks[id]
	return true
}

// Acknowledge implements pmix.Wire. If it fails, the client only waits a little.
func (c *conn) Acknowledge() {
	_, _ = c.call(func(fd int) (int, error) { return 0, unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
}

// Write sends a reply, or queues what the socket will not take.
func (c *conn) Write(reply []byte) {
	if c.ended {
		return
	}
	if !c.flushing {
		sent, err := c.call(func(fd int) (int, error) { return unix.SendmsgN(fd, reply, nil, nil, unix.MSG_NOSIGNAL) })
		// When the client has gone, the requests that it left behind are still to be read.
		if reply = reply[sent:]; len(reply) == 0 || err != nil && !errors.Is(err, unix.EAGAIN) {
			return
		}
		c.flushing = true
		c.server.running.Go(c.flush)
	}
	if c.backlog = append(c.backlog, reply...); len(c.backlog) > maxBacklog {
		c.reject(errors.New("it does not read its replies"))
	}
}

// flush writes the backlog at the client's pace.
func (c *conn) flush() {
	for {
		c.server.mu.Lock()
		backlog := c.backlog
		c.backlog, c.flushing = nil, len(backlog) > 0
		c.server.mu.Unlock()
		if len(backlog) == 0 {
			return
		}
		_, _ = c.socket.Write(backlog) // the reader sees the end of the connection
	}
}

// hangUp ends the connection. It only shuts the socket down, which wakes run to close it: closing
// here would wait for run, which may be waiting for the lock.
func (c *conn) hangUp() {
	if c.ended {
		return
	}
	c.ended, c.partial, c.backlog = true, nil, nil
	delete(c.server.conns, c)
	if c.stopTimer != nil {
		c.stopTimer()
	}
	if c.pmix != nil {
		c.pmix.Close()
	}
	_, _ = c.call(func(fd int) (int, error) { return 0, unix.Shutdown(fd, unix.SHUT_RDWR) })
}
