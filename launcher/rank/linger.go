package rank

import (
	"bytes"
	"time"
)

// A line that is sent in pieces holds up the launcher's stream, so its end is awaited here first:
// for an instant after a prompt or a progress bar, and longer after a full block of stdio, which
// ends in mid-line by chance.
const (
	promptLinger = 10 * time.Millisecond
	blockLinger  = 500 * time.Millisecond
	maxLinger    = 256 << 10
	// A block is a multiple of blockUnit, or as large as the buffers of Python and C++, or of a terminal.
	blockUnit  = 1 << 10
	largeBlock = 4000
)

// A linger decides how long the unfinished line of one stream waits for its end.
type linger struct {
	// alone says that no other rank's lines could mix with this stream's, and eager that even an
	// instant is too long, as for the echo of a key.
	alone, eager bool
	// tagged lines must be whole even at a prompt's cost, since their rest would have no tag.
	tagged bool
	// midLine says that the start of the present line has been sent already.
	midLine bool
	until   time.Time
}

// sendable tells how much of data to send now. Its last fresh bytes have just been read.
func (l *linger) sendable(data []byte, fresh int, now time.Time) int {
	old, whole := len(data)-fresh, 0
	if end := bytes.LastIndexByte(data[old:], '\n'); end >= 0 {
		whole = old + end + 1
	}
	added := data[max(old, whole):]
	isBlock := !l.alone && fresh > 0 && (fresh%blockUnit == 0 || fresh >= largeBlock)
	// The last byte of a block may be the first half of a CRLF.
	isBar := bytes.IndexByte(added, '\r') >= 0 && (!isBlock || bytes.IndexByte(added, '\r') < len(added)-1)
	switch {
	case l.eager, len(data)-whole >= maxLinger, whole == 0 && l.midLine:
		whole = len(data)
	case (isBlock || l.tagged && len(added) > 0 && (whole > 0 || old == 0)) && !isBar:
		l.until = now.Add(blockLinger)
	case whole > 0, old == 0, isBar && l.until.Sub(now) > promptLinger:
		l.until = now.Add(promptLinger)
	case !now.Before(l.until):
		whole = len(data)
	}
	if whole > 0 {
		l.midLine = data[whole-1] != '\n'
	}
	return whole
}
