package link

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
)

// A TCP link begins as TLS 1.3 does with a pre-shared key and a key exchange (psk_dhe_ke), less the
// negotiation. crypto/tls has no such mode, and importing it would slow every launch.
//
//	caller ──▶ X, HMAC(secret, X)       X and Y are X25519 keys, made for this connection alone
//	       ◀── Y, answerer's proof      only to an opening that is sound and new
//	caller ──▶ caller's proof           on the one connection that it keeps
//
// Both proofs and a key for each direction come from HKDF(secret, X25519(X, Y), X, Y). So each end
// shows that it knows the secret now, and a secret that leaks later opens no recorded link.
const (
	keySize     = 32
	openingSize = keySize + sha256.Size
	protocol    = "mpishim link 2 "
)

var errStranger = errors.New("the other end does not belong to this job")

// A Secret is shared by the launcher and the agents of one job.
type Secret string

// NewSecret returns a random secret of 130 bits.
func NewSecret() Secret { return Secret(rand.Text()) }

// An opening is a caller's first words.
type opening [openingSize]byte

func (s Secret) opening(public []byte) opening {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(protocol + "opening"))
	mac.Write(public)
	return opening(mac.Sum(slices.Clone(public)))
}

// made reports whether the opening's author knew the secret. Nobody knows an empty one.
func (s Secret) made(o opening) bool {
	want := s.opening(o[:keySize])
	return s != "" && hmac.Equal(o[:], want[:])
}

// A session is what both ends derive.
type session struct{ callerProof, answererProof, up, down []byte }

func (s Secret) agree(own *ecdh.PrivateKey, theirs, transcript []byte) (session, error) {
	public, err := ecdh.X25519().NewPublicKey(theirs)
	if err != nil {
		return session{}, errStranger
	}
	shared, err := own.ECDH(public)
	if err != nil {
		return session{}, errStranger
	}
	keys, err := hkdf.Key(sha256.New, shared, []byte(s), protocol+string(transcript), 4*keySize)
	if err != nil {
		return session{}, err
	}
	parts := slices.Collect(slices.Chunk(keys, keySize))
	return session{parts[0], parts[1], parts[2], parts[3]}, nil
}

// challenge checks the answerer. confirm then proves the caller and yields the connection.
func (s Secret) challenge(conn io.ReadWriteCloser) (confirm func() (io.ReadWriteCloser, error), err error) {
	own, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	ours := s.opening(own.PublicKey().Bytes())
	if _, err := conn.Write(ours[:]); err != nil {
		return nil, err
	}
	answer := make([]byte, 2*keySize)
	if _, err := io.ReadFull(conn, answer); err != nil {
		return nil, err
	}
	theirs, proof := answer[:keySize], answer[keySize:]
	keys, err := s.agree(own, theirs, slices.Concat(ours[:keySize], theirs))
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(proof, keys.answererProof) {
		return nil, errStranger
	}
	return func() (io.ReadWriteCloser, error) {
		if _, err := conn.Write(keys.callerProof); err != nil {
			return nil, err
		}
		return newSealed(conn, keys.down, keys.up), nil
	}, nil
}

// answer takes the handshake on from a sound opening.
func (s Secret) answer(conn io.ReadWriteCloser, o opening) (io.ReadWriteCloser, error) {
	own, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	theirs, ours := o[:keySize], own.PublicKey().Bytes()
	keys, err := s.agree(own, theirs, slices.Concat(theirs, ours))
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(slices.Concat(ours, keys.answererProof)); err != nil {
		return nil, err
	}
	proof := make([]byte, keySize)
	if _, err := io.ReadFull(conn, proof); err != nil {
		return nil, err
	}
	if !hmac.Equal(proof, keys.callerProof) {
		return nil, errStranger
	}
	return newSealed(conn, keys.up, keys.down), nil
}
