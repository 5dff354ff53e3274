package link

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"mpishim/job"
	"mpishim/launcher/awake"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/wire"
)

const (
	bufferSize = 64 << 10
	// Both ends forget all facts when they have so many, at the same message.
	maxKnownFacts = 256
)

// ErrClosed says that the other end closed the link.
var ErrClosed = errors.New("the connection closed")

// ErrTooLarge says that the other end sent too much in one message.
var ErrTooLarge = errors.New("a message is larger than the limit")

// A Link is one end of an edge. Send never waits; one goroutine calls Receive.
type Link struct {
	conn          io.ReadWriteCloser
	intake        *bufio.Reader
	incoming      frames
	payloads      sync.Pool
	control, bulk *mailbox.Box[Message]

	heard, suspended atomic.Bool
	closed           chan struct{}
	closing          sync.Once
	cause            error

	// Facts that have crossed the link, by digest; each map belongs to one direction.
	sentFacts map[[32]byte]bool
	seenFacts map[[32]byte]Greeting
}

// New speaks the link's protocol on conn. Closing conn must interrupt its reads.
func New(conn io.ReadWriteCloser) *Link {
	l := &Link{
		conn:      conn,
		incoming:  newFrames(),
		control:   mailbox.New[Message](),
		bulk:      mailbox.New[Message](),
		closed:    make(chan struct{}),
		sentFacts: map[[32]byte]bool{},
		seenFacts: map[[32]byte]Greeting{},
	}
	l.intake = bufio.NewReaderSize(hearing{l}, bufferSize)
	go l.write()
	return l
}

// hearing notes every byte that arrives, so that one long message is not taken for silence.
type hearing struct{ *Link }

func (h hearing) Read(buffer []byte) (int, error) {
	defer h.heard.Store(true)
	return h.conn.Read(buffer)
}

// Send queues a message.
func (l *Link) Send(m Message) {
	select {
	case <-l.closed:
		return
	default:
	}
	l.noteSuspension(m)
	if m.bulk() {
		l.bulk.Put(m)
	} else {
		l.control.Put(m)
	}
}

func (l *Link) noteSuspension(m Message) {
	switch body := m.Body.(type) {
	case Suspend:
		l.suspended.Store(bool(body))
	case Abandon:
		l.suspended.Store(false)
	}
}

func (l *Link) write() {
	buffered, outgoing := bufio.NewWriter(l.conn), newFrames()
	for {
		if m, ok := l.next(); ok {
			if err := writeMessage(&outgoing, buffered, l.withoutKnownFacts(m)); err != nil {
				l.failWriting(err)
				return
			}
			continue
		}
		if err := buffered.Flush(); err != nil {
			l.failWriting(err)
			return
		}
		select {
		case <-l.control.Ready():
		case <-l.bulk.Ready():
		case <-l.closed:
			return
		}
	}
}

// next prefers control messages. It looks at the bulk first, since what arrives there after the look
// at the control messages may follow one of those, as Input follows Start.
func (l *Link) next() (Message, bool) {
	noBulk := l.bulk.Empty()
	if m, ok := l.control.Take(); ok || noBulk {
		return m, ok
	}
	return l.bulk.Take()
}

// failWriting first gives Receive the time to take in what the other end said last.
func (l *Link) failWriting(cause error) {
	select {
	case <-l.closed:
	case <-time.After(time.Second):
		l.fail(cause)
	}
}

func (l *Link) withoutKnownFacts(m Message) Message {
	if greeting, ok := m.Body.(Greeting); ok && greeting.Facts != nil {
		if l.sentFacts[greeting.Digest] {
			greeting.Facts = nil
		} else if len(l.sentFacts) == maxKnownFacts {
			clear(l.sentFacts)
		}
		l.sentFacts[greeting.Digest] = true
		m.Body = greeting
	}
	return m
}

// Receive returns the next message, or why there will be none.
func (l *Link) Receive() (Message, error) {
	for {
		m, err := l.incoming.read(l.intake)
		if err == nil {
			err = readPayload(l.intake, &l.payloads, &m)
		}
		if err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				err = ErrClosed
			}
			l.fail(err)
			return Message{}, l.cause
		}
		l.noteSuspension(m)
		switch body := m.Body.(type) {
		case ping:
			continue
		case Greeting:
			if body.Facts != nil {
				if len(l.seenFacts) == maxKnownFacts {
					clear(l.seenFacts)
				}
				l.seenFacts[body.Digest] = body
			}
			body.Facts = l.seenFacts[body.Digest].Facts
			m.Body = body
		}
		return m, nil
	}
}

// ReceiveWithin is Receive with a time limit, after which the link is closed.
func (l *Link) ReceiveWithin(limit time.Duration) (Message, error) {
	defer awake.AfterFunc(limit, func() { l.fail(fmt.Errorf("no answer within %s", limit)) })()
	return l.Receive()
}

// Close ends the link at once. Queued messages are dropped.
func (l *Link) Close() { l.fail(ErrClosed) }

func (l *Link) fail(cause error) {
	l.closing.Do(func() {
		l.cause = cause
		close(l.closed)
		_ = l.conn.Close()
	})
}

// DigestOf names facts by their content.
func DigestOf(facts *job.Facts) [32]byte { return sha256.Sum256(wire.Append(nil, facts)) }
