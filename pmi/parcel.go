package pmi

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
)

// Held stands in an Arrival for the News that stay on its host.
type Held struct {
	// Digests holds those of the keys, end to end.
	Digests []byte
	// Values counts the keys and cards, and Cost is what they count towards a fence's limit.
	Values int
	Cost   int64
}

// A Claim says that a host holds new values for keys that had been put before.
type Claim struct {
	Host    int
	Digests []byte
}

// A Want asks for the Parcel that has Key or, without one, for that of Host. If there is one, it
// comes before the Answer.
type Want struct {
	World int
	Key   string
	Host  int
}

// A Recall asks a host for its Parcel.
type Recall struct{ World int }

// A Parcel is all that one host holds of a world. Its entries are packed, so that the hosts on
// their way only copy bytes.
type Parcel struct {
	World, Host int
	Keys, Cards string
}

// With digestSize bytes, two of a million keys share a digest in one job of 10^17.
const digestSize = 12

// A digest stands for a key in the Hub.
type digest [digestSize]byte

func digestOf(key string) digest {
	sum := sha256.Sum256([]byte(key))
	return digest(sum[:digestSize])
}

func pack(packed []byte, key, value string) []byte {
	packed = append(binary.AppendUvarint(packed, uint64(len(key))), key...)
	return append(binary.AppendUvarint(packed, uint64(len(value))), value...)
}

func unpack(packed string) iter.Seq2[string, string] {
	next := func() (text string) {
		length, width := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen64)]))
		end := width + int(length) //nolint:gosec // pack wrote it
		text, packed = packed[width:end], packed[end:]
		return text
	}
	return func(yield func(key, value string) bool) {
		for packed != "" {
			if key := next(); !yield(key, next()) {
				return
			}
		}
	}
}
