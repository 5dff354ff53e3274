package streams

import (
	"bytes"

	"mpishim/job"
)

// sampleSize is kept of the start, and at least that of the end, of each stream. Libraries
// complain either while they start or as they die.
const sampleSize = 32 << 10

// A Sample is a bounded part of a job's output, for matching failure signatures.
type Sample [2]struct{ head, tail []byte }

// Add takes the next piece of a stream.
func (s *Sample) Add(stream job.Stream, data []byte) {
	kept := &s[stream]
	room := min(len(data), sampleSize-len(kept.head))
	kept.head = append(kept.head, data[:room]...)
	data = data[max(room, len(data)-sampleSize):]
	if len(kept.tail)+len(data) > 2*sampleSize {
		kept.tail = kept.tail[:copy(kept.tail, kept.tail[len(kept.tail)-sampleSize:])]
	}
	kept.tail = append(kept.tail, data...)
}

// Bytes joins what was kept, stderr first.
func (s *Sample) Bytes() []byte {
	return bytes.Join([][]byte{s[job.Stderr].head, s[job.Stderr].tail, {'\n'}, s[job.Stdout].head, s[job.Stdout].tail}, nil)
}
