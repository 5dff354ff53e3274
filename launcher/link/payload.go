package link

import (
	"errors"
	"io"
	"sync"
)

// The Data of a large Output or Input follows its message as plain bytes, and is read into a buffer
// that is used again. Within the message it would be copied at each end, into memory that keeps the
// garbage collector busier than the cipher.
const (
	minPayload = 8 << 10
	maxPayload = 512 << 10
)

var errPayload = errors.New("a message announces an impossible amount of data")

// A Payload is the part of a message that stands for its Data on the wire.
type Payload struct {
	Follows int
	release func()
}

// Lent is the Payload of Data whose memory its owner wants back.
func Lent(release func()) Payload { return Payload{release: release} }

// Release is for the last reader of the Data, and gives it up. It may be called once, or not at all.
func (p Payload) Release() {
	if p.release != nil {
		p.release()
	}
}

// withPayload returns the message after change has seen its Data and Payload, if it has these.
func (m Message) withPayload(change func(*[]byte, *Payload)) Message {
	switch body := m.Body.(type) {
	case Output:
		change(&body.Data, &body.Payload)
		m.Body = body
	case Input:
		change(&body.Data, &body.Payload)
		m.Body = body
	}
	return m
}

func writeMessage(outgoing *frames, to io.Writer, m Message) error {
	var following []byte
	var received Payload
	err := outgoing.write(to, m.withPayload(func(data *[]byte, payload *Payload) {
		if received, *payload = *payload, (Payload{}); len(*data) >= minPayload && len(*data) <= maxPayload {
			following, *data, payload.Follows = *data, nil, len(*data)
		}
	}))
	if err == nil && following != nil {
		_, err = to.Write(following)
	}
	received.Release()
	return err
}

// readPayload completes a message that has just been decoded.
func readPayload(from io.Reader, pool *sync.Pool, m *Message) (err error) {
	*m = m.withPayload(func(data *[]byte, payload *Payload) {
		size := payload.Follows
		if size < 0 || size > maxPayload {
			err = errPayload
		}
		if size == 0 || err != nil {
			return
		}
		// A buffer that is far too large is dropped, since credit counts only what it holds.
		buffer, _ := pool.Get().(*[]byte)
		if buffer == nil || cap(*buffer) < size || cap(*buffer) > 4*size {
			buffer = new(make([]byte, (size+minPayload-1)/minPayload*minPayload))
		}
		*data, payload.release = (*buffer)[:size], func() { pool.Put(buffer) }
		_, err = io.ReadFull(from, *data)
	})
	return err
}
