package streams

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/process"
)

const (
	eraseToEnd = "\x1b[K"
	// With wrapping off, a long line stays on the one row that can be erased.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

type status struct {
	text string
	done chan struct{}
}

// Status replaces the one status line on stderr, which the caller has found to be a terminal. ""
// erases it, and so does any other output, and Close. It is not drawn while a line is unfinished.
// The channel closes when it has been carried out.
func (w *Writer) Status(text string) <-chan struct{} {
	done := make(chan struct{})
	w.inbox.Put(status{text, done})
	if w.closing.Load() {
		return w.done
	}
	return done
}

func (w *Writer) drawStatus(text string) {
	if text == "" || w.unfinished != [2]bool{} || inBackground(w.Stderr) {
		w.eraseStatus()
		return
	}
	w.writeAll(w.Stderr, []byte("\r"+wrapOff+text+wrapOn+eraseToEnd))
	w.statusShown = true
}

func (w *Writer) eraseStatus() {
	if w.statusShown {
		w.statusShown = false
		w.writeAll(w.Stderr, []byte("\r"+eraseToEnd))
	}
}

// makeRoom erases the status line before data goes to one of our streams. Stdout counts even as a
// pipe, whose reader may show it on the same terminal.
func (w *Writer) makeRoom(to io.Writer, data []byte) {
	for stream := range job.Stream(len(w.unfinished)) {
		if to == w.stream(stream) && len(data) > 0 {
			w.eraseStatus()
			if w.terminal[job.Stdout] == w.terminal[job.Stderr] {
				stream = job.Stdout
			}
			w.unfinished[stream] = data[len(data)-1] != '\n'
		}
	}
}

// inBackground reports whether the stream is a terminal that some other job is using.
func inBackground(stream io.Writer) (background bool) {
	if file, ok := stream.(*os.File); ok {
		process.WithDescriptor(file, func(descriptor int) { background = !inForeground(descriptor) })
	}
	return background
}

// inForeground is also true of what is not our controlling terminal.
func inForeground(terminal int) bool {
	foreground, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err != nil || int(foreground) == unix.Getpgrp()
}
