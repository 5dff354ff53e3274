package streams

import (
	"bytes"
	"io"
	"slices"
	"time"

	"mpishim/job"
)

// A partial line holds its sink against other ranks for this long, or until this much of theirs waits.
const (
	holdTime  = 2 * time.Second
	holdBytes = 1 << 20
	// holdPieces bounds the memory that very short pieces take beyond their bytes.
	holdPieces = 32 << 10
)

// A source is one stream of one rank.
type source struct {
	id     job.RankID
	stream job.Stream
}

// A piece is output on its way into a sink.
type piece struct {
	source
	to   io.Writer
	data []byte
	// prefix goes before each line.
	prefix string
	last   bool
}

// A sink merges the output of many ranks into one file, and keeps their lines whole.
type sink struct {
	write func(to io.Writer, data []byte)

	// midLine is the piece that left a line open, if one did.
	midLine *piece
	// waiting holds other ranks' pieces, which have waited since the given time.
	waiting     []piece
	waitingSize int
	since       time.Time
	scratch     []byte
}

// accept writes a piece, or keeps a copy until its turn.
func (s *sink) accept(p piece, now time.Time) {
	if len(s.waiting) == 0 && (s.midLine == nil || s.midLine.id == p.id) {
		s.emit(p)
		return
	}
	p.data = bytes.Clone(p.data)
	if s.midLine != nil && s.midLine.id != p.id {
		if len(s.waiting) == 0 {
			s.since = now
		}
		s.waiting = append(s.waiting, p)
		for s.waitingSize += len(p.data); s.waitingSize > holdBytes || len(s.waiting) > holdPieces; {
			s.breakLine(now)
		}
		return
	}
	s.waiting = slices.Insert(s.waiting, 0, p)
	s.waitingSize += len(p.data)
	s.flow(now)
}

// flow writes the waiting pieces in order, for as long as no open line stands in their way.
func (s *sink) flow(now time.Time) {
	for len(s.waiting) > 0 {
		next := 0
		if s.midLine != nil {
			if next = slices.IndexFunc(s.waiting, func(p piece) bool { return p.id == s.midLine.id }); next < 0 {
				return
			}
		} else {
			s.since = now
		}
		p := s.waiting[next]
		if end := bytes.IndexByte(p.data, '\n') + 1; s.midLine != nil && len(s.waiting) > 1 && end > 0 && end < len(p.data) {
			// Finish the open line alone, so that the others get their turn.
			s.waiting[next].data = p.data[end:]
			p.data, p.last = p.data[:end], false
			s.moveBack(next)
		} else {
			// Closing the gap from the front costs nothing for the first, which is the usual one.
			copy(s.waiting[1:], s.waiting[:next])
			s.waiting[0], s.waiting = piece{}, s.waiting[1:]
		}
		s.waitingSize -= len(p.data)
		s.emit(p)
	}
}

// moveBack puts all that waits of one piece's rank behind the other ranks'.
func (s *sink) moveBack(place int) {
	id := s.waiting[place].id
	slices.SortStableFunc(s.waiting, func(a, b piece) int {
		switch {
		case (a.id == id) == (b.id == id):
			return 0
		case a.id == id:
			return 1
		}
		return -1
	})
}

// deadline is when the open line must give way, if anything waits for it.
func (s *sink) deadline() (time.Time, bool) { return s.since.Add(holdTime), len(s.waiting) > 0 }

// breakLine lets the waiting ranks go on.
func (s *sink) breakLine(now time.Time) {
	s.closeLine()
	s.flow(now)
}

// closeLine ends a tagged line, so that the next tag starts one. Untagged bytes are never added to.
func (s *sink) closeLine() {
	if s.midLine != nil && s.midLine.prefix != "" {
		s.write(s.midLine.to, []byte{'\n'})
	}
	s.midLine = nil
}

func (s *sink) emit(p piece) {
	if len(p.data) > 0 {
		if s.midLine != nil && s.midLine.source != p.source {
			s.closeLine()
		}
		s.write(p.to, s.tagged(p))
		if s.midLine = nil; p.data[len(p.data)-1] != '\n' {
			s.midLine = &piece{source: p.source, to: p.to, prefix: p.prefix}
		}
	}
	if p.last && s.midLine != nil && s.midLine.source == p.source {
		s.closeLine()
	}
}

func (s *sink) tagged(p piece) []byte {
	if p.prefix == "" {
		return p.data
	}
	s.scratch = s.scratch[:0]
	continues := s.midLine != nil
	for line := range bytes.Lines(p.data) {
		if !continues {
			s.scratch = append(s.scratch, p.prefix...)
		}
		s.scratch, continues = append(s.scratch, line...), false
	}
	return s.scratch
}
