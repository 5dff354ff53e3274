package foreign

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// The start of a line waits lineLinger for its end. A progress bar waits promptLinger, and so does a
// prompt, which is a write shorter than any block of stdio.
const (
	lineLinger   = 500 * time.Millisecond
	promptLinger = 10 * time.Millisecond
	maxPrompt    = 1000
)

// A lineWriter writes a line in one piece where it can, since the other launcher mixes the pieces
// of different ranks as they come.
type lineWriter struct {
	to io.Writer
	// tagged lines must be whole even at a prompt's cost, since their rest would have no tag.
	tagged bool

	mu    sync.Mutex
	held  []byte
	timer *time.Timer
	err   error
}

func (w *lineWriter) write(text []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, text...)
	if whole := bytes.LastIndexByte(w.held, '\n') + 1; len(w.held)-whole < outputPiece {
		w.send(whole)
	} else {
		w.send(len(w.held))
	}
	if len(w.held) > 0 && w.timer == nil {
		linger := lineLinger
		if len(text) < maxPrompt && (!w.tagged || bytes.IndexByte(w.held, '\r') >= 0) {
			linger = promptLinger
		}
		w.timer = time.AfterFunc(linger, func() { _ = w.flush() }) // the next call returns its error
	}
	return w.err
}

func (w *lineWriter) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send(len(w.held))
	return w.err
}

func (w *lineWriter) send(count int) {
	if count == 0 {
		return
	}
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if w.err == nil {
		_, w.err = w.to.Write(w.held[:count])
	}
	w.held = w.held[:copy(w.held, w.held[count:])]
}
