package link

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/flynn/noise"
)

// After the handshake each frame is a 2-byte length and a Noise transport message. One that is
// changed, repeated, dropped, moved or sent back fails, and ends the link. A cut needs no seal: the
// end of a link never counts as success, only Done does.
const (
	headerSize = 2
	tagSize    = 16
	maxText    = noise.MaxMsgLen - tagSize
	// framesPerWrite spares a flood of output most of its system calls.
	framesPerWrite = 4
	// framesPerKey keeps a key to 4 GiB, far below the bound of RFC 8446, section 5.5.
	framesPerKey = 1 << 16
)

var errTampered = errors.New("the connection was damaged or tampered with")

// sealed encrypts a connection. One goroutine may read while another writes.
type sealed struct {
	io.Closer
	from    *bufio.Reader
	to      io.Writer
	in, out direction
	unread  []byte
	failure error
}

type direction struct {
	*noise.CipherState
	buffer []byte
}

func (d *direction) rekeyIfDue() {
	if d.Nonce()%framesPerKey == 0 {
		d.Rekey()
	}
}

func newSealed(conn io.ReadWriteCloser, in, out *noise.CipherState) *sealed {
	return &sealed{Closer: conn, from: bufio.NewReader(conn), to: conn, in: direction{CipherState: in}, out: direction{CipherState: out}}
}

func (s *sealed) Write(data []byte) (count int, err error) {
	for batch := range slices.Chunk(data, framesPerWrite*maxText) {
		frames := s.out.buffer[:0]
		for text := range slices.Chunk(batch, maxText) {
			frames = binary.BigEndian.AppendUint16(frames, uint16(len(text)+tagSize))
			if frames, err = s.out.Encrypt(frames, nil, text); err != nil {
				return 0, err
			}
			s.out.rekeyIfDue()
		}
		s.out.buffer = frames
		if _, err := s.to.Write(frames); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *sealed) Read(buffer []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.failure != nil {
			return 0, s.failure
		}
		s.unread, s.failure = s.openFrame()
	}
	count := copy(buffer, s.unread)
	s.unread = s.unread[count:]
	return count, nil
}

func (s *sealed) openFrame() ([]byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(s.from, header[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint16(header[:]))
	s.in.buffer = slices.Grow(s.in.buffer[:0], size)[:size]
	if _, err := io.ReadFull(s.from, s.in.buffer); err != nil {
		return nil, err
	}
	text, err := s.in.Decrypt(s.in.buffer[:0], nil, s.in.buffer)
	if err != nil {
		return nil, errTampered
	}
	s.in.rekeyIfDue()
	return text, nil
}
