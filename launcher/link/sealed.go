package link

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// After the handshake each frame is a 4-byte length and AES-256-GCM text. Its nonce is its number, so
// a frame that is changed, repeated, dropped, moved or sent back fails, and ends the link. A cut
// needs no seal: the end of a link never counts as success, only Done does.
const (
	headerSize = 4
	maxFrame   = 256 << 10
	// framesPerKey keeps a key to 16 GiB, far below the bound of RFC 8446, section 5.5.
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
	key    []byte
	cipher cipher.AEAD
	frames uint64
	nonce  [12]byte
	buffer []byte
}

// advance readies the cipher and the nonce for the next frame.
func (d *direction) advance() (err error) {
	if d.frames%framesPerKey == 0 {
		if d.key, err = hkdf.Expand(sha256.New, d.key, protocol+"next key", keySize); err != nil {
			return err
		}
		block, err := aes.NewCipher(d.key)
		if err != nil {
			return err
		}
		if d.cipher, err = cipher.NewGCM(block); err != nil {
			return err
		}
	}
	binary.BigEndian.PutUint64(d.nonce[4:], d.frames)
	d.frames++
	return nil
}

func newSealed(conn io.ReadWriteCloser, readKey, writeKey []byte) *sealed {
	return &sealed{Closer: conn, from: bufio.NewReader(conn), to: conn, in: direction{key: readKey}, out: direction{key: writeKey}}
}

func (s *sealed) Write(data []byte) (int, error) {
	const tagSize = 16
	for piece := range slices.Chunk(data, maxFrame-tagSize) {
		if err := s.out.advance(); err != nil {
			return 0, err
		}
		var header [headerSize]byte
		binary.BigEndian.PutUint32(header[:], uint32(len(piece)+tagSize))
		s.out.buffer = s.out.cipher.Seal(append(s.out.buffer[:0], header[:]...), s.out.nonce[:], piece, header[:])
		if _, err := s.to.Write(s.out.buffer); err != nil {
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
	size := binary.BigEndian.Uint32(header[:])
	if size > maxFrame {
		return nil, errTampered
	}
	s.in.buffer = slices.Grow(s.in.buffer[:0], int(size))[:size]
	if _, err := io.ReadFull(s.from, s.in.buffer); err != nil {
		return nil, err
	}
	if err := s.in.advance(); err != nil {
		return nil, err
	}
	text, err := s.in.cipher.Open(s.in.buffer[:0], s.in.nonce[:], s.in.buffer, header[:])
	if err != nil {
		return nil, errTampered
	}
	return text, nil
}
