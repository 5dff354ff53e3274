package link

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/flynn/noise"
)

// A TCP link is Noise_NNpsk0_25519_AESGCM_SHA256, with the digest of the pool's secret as its key.
//
//	caller ──▶ psk, e      the opening
//	       ◀── e, ee       only to an opening that is sound and new
//	caller ──▶ Call        on the one connection that it keeps
//
// An opening can be played again, so a caller counts only once its first message has been read.
const (
	// openingSize is also that of the answer: a public key and a tag.
	openingSize = 32 + tagSize
	prologue    = "mpishim link 3"
)

var errStranger = errors.New("the other end does not belong to this job")

// A Secret is shared by the launcher and the agents of one pool.
type Secret string

// NewSecret returns a random secret of 130 bits.
func NewSecret() Secret { return Secret(rand.Text()) }

// An opening is a caller's first words.
type opening [openingSize]byte

func (s Secret) handshake(calling bool) (*noise.HandshakeState, error) {
	if s == "" {
		return nil, errors.New("cannot link without the job's secret")
	}
	key := sha256.Sum256([]byte(s))
	return noise.NewHandshakeState(noise.Config{
		CipherSuite: noise.NewCipherSuite(noise.DH25519, noise.CipherAESGCM, noise.HashSHA256),
		Pattern:     noise.HandshakeNN, Initiator: calling, Prologue: []byte(prologue), PresharedKey: key[:],
	})
}

// call returns the encrypted connection, if the other end knows the secret.
func (s Secret) call(conn io.ReadWriteCloser) (io.ReadWriteCloser, error) {
	handshake, err := s.handshake(true)
	if err != nil {
		return nil, err
	}
	words, _, _, err := handshake.WriteMessage(nil, nil)
	if err == nil {
		_, err = conn.Write(words)
	}
	if err == nil {
		_, err = io.ReadFull(conn, words)
	}
	if err != nil {
		return nil, err
	}
	_, up, down, err := handshake.ReadMessage(nil, words)
	if err != nil {
		return nil, errStranger
	}
	return newSealed(conn, down, up), nil
}

// check returns the handshake that answer takes on, if the opening's author knew the secret.
func (s Secret) check(o opening) (*noise.HandshakeState, error) {
	handshake, err := s.handshake(false)
	if err == nil {
		_, _, _, err = handshake.ReadMessage(nil, o[:])
	}
	return handshake, err
}

func answer(conn io.ReadWriteCloser, handshake *noise.HandshakeState) (io.ReadWriteCloser, error) {
	words, up, down, err := handshake.WriteMessage(nil, nil)
	if err == nil {
		_, err = conn.Write(words)
	}
	if err != nil {
		return nil, err
	}
	return newSealed(conn, up, down), nil
}
