package link

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
)

// A TCP link proves the job's secret both ways, and is then encrypted:
//
//	caller ──▶ mark, nonce
//	       ◀── nonce, HMAC(secret, "answerer" and both nonces)
//	caller ──▶ HMAC(secret, "caller" and both nonces)      on the one connection that it keeps
//
// After that each frame is a 4-byte length and AES-256-GCM text, counted from 0, with a key for
// each direction derived in the same way.
const (
	nonceSize = 32
	maxFrame  = 256 << 10
)

var errStranger = errors.New("the other end does not belong to this job")

// A Secret is shared by the launcher and the agents of one job.
type Secret string

// NewSecret returns a random secret of 130 bits.
func NewSecret() Secret { return Secret(rand.Text()) }

func (s Secret) derive(purpose string, nonces []byte) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	mac.Write(nonces)
	return mac.Sum(nil)
}

func newNonce() []byte {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // it never fails
	return nonce
}

// challenge checks the answerer. confirm then proves the caller and yields the connection.
func (s Secret) challenge(conn net.Conn) (confirm func() (io.ReadWriteCloser, error), err error) {
	nonces := newNonce()
	if _, err := conn.Write(append([]byte(Mark), nonces...)); err != nil {
		return nil, err
	}
	answer := make([]byte, nonceSize+sha256.Size)
	if _, err := io.ReadFull(conn, answer); err != nil {
		return nil, err
	}
	nonces = append(nonces, answer[:nonceSize]...)
	if !hmac.Equal(answer[nonceSize:], s.derive("answerer", nonces)) {
		return nil, errStranger
	}
	return func() (io.ReadWriteCloser, error) {
		if _, err := conn.Write(s.derive("caller", nonces)); err != nil {
			return nil, err
		}
		return newSealed(conn, s.derive("down", nonces), s.derive("up", nonces))
	}, nil
}

func (s Secret) answer(conn net.Conn) (io.ReadWriteCloser, error) {
	opening := make([]byte, len(Mark)+nonceSize)
	if _, err := io.ReadFull(conn, opening); err != nil {
		return nil, err
	}
	theirs, marked := bytes.CutPrefix(opening, []byte(Mark))
	if !marked {
		return nil, errStranger
	}
	ours := newNonce()
	nonces := slices.Concat(theirs, ours)
	if _, err := conn.Write(slices.Concat(ours, s.derive("answerer", nonces))); err != nil {
		return nil, err
	}
	proof := make([]byte, sha256.Size)
	if _, err := io.ReadFull(conn, proof); err != nil {
		return nil, err
	}
	if !hmac.Equal(proof, s.derive("caller", nonces)) {
		return nil, errStranger
	}
	return newSealed(conn, s.derive("up", nonces), s.derive("down", nonces))
}

// sealed encrypts a connection. One goroutine may read while another writes.
type sealed struct {
	io.Closer
	conn    io.ReadWriter
	in, out direction
	unread  []byte
}

type direction struct {
	cipher cipher.AEAD
	frames uint64
	buffer []byte
}

func (d *direction) nextNonce() []byte {
	d.frames++
	return binary.BigEndian.AppendUint64(make([]byte, 4, 12), d.frames-1)
}

func newSealed(conn io.ReadWriteCloser, readKey, writeKey []byte) (*sealed, error) {
	s := &sealed{Closer: conn, conn: conn}
	for side, key := range map[*direction][]byte{&s.in: readKey, &s.out: writeKey} {
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		if side.cipher, err = cipher.NewGCM(block); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *sealed) Write(data []byte) (int, error) {
	overhead := s.out.cipher.Overhead()
	for piece := range slices.Chunk(data, maxFrame-overhead) {
		header := binary.BigEndian.AppendUint32(s.out.buffer[:0], uint32(len(piece)+overhead))
		s.out.buffer = s.out.cipher.Seal(header, s.out.nextNonce(), piece, nil)
		if _, err := s.conn.Write(s.out.buffer); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *sealed) Read(buffer []byte) (int, error) {
	for len(s.unread) == 0 {
		var header [4]byte
		if _, err := io.ReadFull(s.conn, header[:]); err != nil {
			return 0, err
		}
		size := binary.BigEndian.Uint32(header[:])
		if size > maxFrame {
			return 0, errors.New("a frame is too long")
		}
		s.in.buffer = slices.Grow(s.in.buffer[:0], int(size))[:size]
		_, err := io.ReadFull(s.conn, s.in.buffer)
		if err == nil {
			s.unread, err = s.in.cipher.Open(s.in.buffer[:0], s.in.nextNonce(), s.in.buffer, nil)
		}
		if err != nil {
			return 0, err
		}
	}
	count := copy(buffer, s.unread)
	s.unread = s.unread[count:]
	return count, nil
}
