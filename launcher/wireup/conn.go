package wireup

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/pmi"
	"mpishim/pmi/pmi1"
	"mpishim/pmi/pmi2"
	"mpishim/pmi/pmix"
)

const (
	readSize = 64 << 10
	// maxDrain bounds the reads for a rank that has exited, whose children may never stop writing.
	maxDrain = 64
	// maxBacklog bounds the replies that a client has not read.
	maxBacklog = 256 << 20
	// lingerTime lets a script ask a few questions and finalize while the other ranks ask none.
	lingerTime = 2 * time.Second
)

// A conn is one client's connection. The Server's lock guards it.
type conn struct {
	server *Server
	socket int
	link   pmi.Link
	pmix   *pmix.Session // set once the client has shown that it speaks PMIx
	// stopTimer is set once the client has spoken.
	stopTimer func()
	// sender is the process that wrote the latest bytes, or 0 on the port.
	sender int32
	// partial is the start of a request.
	partial []byte
	// backlog holds the replies that the socket would not take, and unread their size.
	backlog [][]byte
	unread  int
	// streak counts the requests in a row that were answered at once.
	streak                    int
	answered, enrolled, ended bool
}

// read serves what has arrived, without waiting, and reports whether there may be more.
func (c *conn) read() bool {
	if c.ended {
		return false
	}
	if c.server.buffer == nil {
		c.server.buffer = make([]byte, readSize)
	}
	length, sender, err := receiveFrom(c.socket, c.server.buffer)
	switch {
	case length > 0:
		c.sender = sender
		c.receive(c.server.buffer[:length])
	case !errors.Is(err, unix.EAGAIN):
		c.hangUp()
	}
	return length > 0
}

// finish serves what a rank sent before it exited, and ends the connection.
func (c *conn) finish() {
	for reads := 0; reads < maxDrain && c.read(); {
		reads++
	}
	c.hangUp()
}

// enrol lists the connection under its rank, as soon as that is known.
func (c *conn) enrol() {
	if rank := c.rank(); rank != nil && !c.enrolled && !c.ended {
		c.enrolled, c.server.connsOf[rank] = true, append(c.server.connsOf[rank], c)
	}
}

func (c *conn) receive(data []byte) {
	continued := len(c.partial) > 0
	if continued {
		c.partial = append(c.partial, data...)
		data = c.partial
	}
	for len(data) > 0 && !c.ended {
		length, err := c.serveOne(data)
		if c.enrol(); err != nil {
			c.reject(err)
			return
		}
		if length == 0 {
			break
		}
		data, continued = data[length:], false
	}
	if !continued && !c.ended {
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
	if !c.ended {
		_ = unix.SetsockoptInt(c.socket, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	}
}

// Write sends a reply, or keeps what the socket will not take.
func (c *conn) Write(reply []byte) {
	if c.ended {
		return
	}
	if c.answered = true; len(c.backlog) == 0 {
		if reply = c.send(reply); len(reply) == 0 {
			return
		}
		c.await(unix.EPOLLIN | unix.EPOLLOUT)
	}
	if c.backlog, c.unread = append(c.backlog, reply), c.unread+len(reply); c.unread > maxBacklog {
		c.reject(fmt.Errorf("it has left more than the limit of %d MiB of replies unread", maxBacklog>>20))
	}
}

// send returns what must be sent later.
func (c *conn) send(reply []byte) []byte {
	sent, err := transfer(unix.SYS_SENDTO, c.socket, reply)
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		return nil // the client has gone, but the requests that it left behind are still to be read
	}
	return reply[sent:]
}

// flush writes as much of the backlog as the socket takes.
func (c *conn) flush() {
	for len(c.backlog) > 0 {
		rest := c.send(c.backlog[0])
		c.unread -= len(c.backlog[0]) - len(rest)
		if c.backlog[0] = rest; len(rest) > 0 {
			return
		}
		if c.backlog = c.backlog[1:]; len(c.backlog) == 0 {
			c.backlog = nil
			c.await(unix.EPOLLIN)
		}
	}
}

func (c *conn) await(events uint32) { c.server.config.Poller.Await(c.socket, events) }

func (c *conn) hangUp() {
	if c.ended {
		return
	}
	c.ended, c.partial, c.backlog = true, nil, nil
	delete(c.server.conns, c.socket)
	c.server.throttle.leave(c)
	if rank := c.rank(); c.enrolled {
		c.server.connsOf[rank] = slices.DeleteFunc(slices.Clone(c.server.connsOf[rank]), func(other *conn) bool { return other == c })
	}
	if c.stopTimer != nil {
		c.stopTimer()
	}
	if c.pmix != nil {
		c.pmix.Close()
	}
	c.server.config.Poller.Forget(c.socket)
	_ = unix.Close(c.socket)
}
