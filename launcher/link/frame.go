package link

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"mpishim/launcher/wire"
)

// A message is its length in four bytes, their complement, its header, and its body. Without the
// complement, stray text in ssh's stream would pass for the start of a message that never ends.
const prefixSize = 8

var errStrayBytes = errors.New("something else has printed into the link; " +
	"under ssh, look for a background command in the shell's start-up files")

type header struct {
	Host, Job int
	// Kind is the place of the body's type in bodies.
	Kind uint
}

// maxMessage bounds what one message may take on the wire.
const maxMessage = 2<<30 - 1

// frames is one direction of a link.
type frames struct {
	kinds []reflect.Type
	limit int
	// spare is the memory of the last message, unless that was large.
	spare []byte
}

func newFrames() frames {
	f := frames{limit: maxMessage}
	for _, body := range bodies() {
		f.kinds = append(f.kinds, reflect.TypeOf(body))
	}
	return f
}

func (f *frames) keep(frame []byte) {
	if cap(frame) <= bufferSize {
		f.spare = frame[:0]
	}
}

func (f *frames) write(to io.Writer, m Message) error {
	kind := slices.Index(f.kinds, reflect.TypeOf(m.Body))
	if kind < 0 {
		return fmt.Errorf("a %T is no message", m.Body)
	}
	frame := slices.Grow(f.spare, prefixSize)[:prefixSize]
	frame = wire.Append(wire.Append(frame, header{m.Host, m.Job, uint(kind)}), m.Body)
	defer f.keep(frame)
	// The other end refuses one that is too large, and says so.
	length := uint32(min(uint(len(frame)-prefixSize), maxMessage+1))
	binary.BigEndian.PutUint32(frame, length)
	binary.BigEndian.PutUint32(frame[prefixSize/2:], ^length)
	_, err := to.Write(frame)
	return err
}

func (f *frames) read(from *bufio.Reader) (Message, error) {
	frame, err := f.readFrame(from)
	if err != nil {
		return Message{}, err
	}
	defer f.keep(frame)
	var head header
	if frame, err = wire.Read(frame, &head); err != nil || head.Kind >= uint(len(f.kinds)) {
		return Message{}, wire.ErrDamaged
	}
	body := reflect.New(f.kinds[head.Kind])
	if frame, err = wire.Read(frame, body.Interface()); err != nil || len(frame) > 0 {
		return Message{}, wire.ErrDamaged
	}
	return Message{Host: head.Host, Job: head.Job, Body: body.Elem().Interface()}, nil
}

// readFrame takes memory only as the bytes arrive.
func (f *frames) readFrame(from *bufio.Reader) ([]byte, error) {
	prefix, err := from.Peek(prefixSize)
	if err != nil {
		return nil, err
	}
	length := int(binary.BigEndian.Uint32(prefix))
	if uint32(length) != ^binary.BigEndian.Uint32(prefix[prefixSize/2:]) {
		return nil, errStrayBytes
	}
	if length < 0 || length > f.limit {
		return nil, fmt.Errorf("%w of %d MiB", ErrTooLarge, (f.limit-1)>>20+1)
	}
	_, _ = from.Discard(prefixSize) // they are in the buffer
	frame := f.spare
	for len(frame) < length && err == nil {
		have := len(frame)
		more := min(length-have, max(3*have, bufferSize))
		frame = slices.Grow(frame, more)[:have+more]
		_, err = io.ReadFull(from, frame[have:])
	}
	return frame, err
}
