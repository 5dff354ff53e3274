package streams

import (
	"bytes"

	"mpishim/job"
)

// sampleSize is kept of the start, and at least that of the end, of each stream. Libraries
// complain either while they start or as they die.
const sampleSize = 32 << 10

type sample [2]struct{ head, tail []byte }

func (s *sample) add(stream job.Stream, data []byte) {
	kept := &s[stream]
	room := min(len(data), sampleSize-len(kept.head))
	kept.head = append(kept.head, data[:room]...)
	data = data[max(room, len(data)-sampleSize):]
	if len(kept.tail)+len(data) > 2*sampleSize {
		kept.tail = kept.tail[:copy(kept.tail, kept.tail[len(kept.tail)-sampleSize:])]
	}
	kept.tail = append(kept.tail, data...)
}

func (s *sample) bytes() []byte {
	return bytes.Join([][]byte{s[job.Stderr].head, s[job.Stderr].tail, {'\n'}, s[job.Stdout].head, s[job.Stdout].tail}, nil)
}
