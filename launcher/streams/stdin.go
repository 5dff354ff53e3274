package streams

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"mpishim/launcher/process"
)

const (
	inputPiece = 256 << 10
	// foregroundPoll is how soon a job that is brought to the foreground reads its terminal again.
	foregroundPoll = 200 * time.Millisecond
)

// IsTerminal reports whether a child, which has a process group of its own, could not read stdin itself.
func IsTerminal(stdin *os.File) bool {
	isTerminal := false
	process.WithDescriptor(stdin, func(descriptor int) { isTerminal = term.IsTerminal(descriptor) })
	return isTerminal
}

// Feed copies a terminal to a child until either ends, and then closes to. See Copy.
func Feed(to io.WriteCloser, stdin *os.File) {
	_, _ = Copy(to, stdin) // a terminal has no errors but its end
	_ = to.Close()
}

// Copy copies stdin until it ends or to fails, and returns an error only of reading. A read of stdin
// cannot be interrupted, so run it on a goroutine that nobody waits for.
func Copy(to io.Writer, stdin *os.File) (copied int, err error) {
	isTerminal := IsTerminal(stdin)
	buffer := make([]byte, peekSize)
	for {
		if isTerminal {
			process.WithDescriptor(stdin, awaitTyping)
		}
		count, err := stdin.Read(buffer)
		if copied += count; count > 0 {
			if _, refused := to.Write(buffer[:count]); refused != nil {
				err = io.EOF
			}
		}
		switch {
		case count == len(buffer) && count < inputPiece && err == nil:
			buffer = make([]byte, inputPiece)
		case err == nil, awaitedReady(stdin, unix.POLLIN, err):
		case errors.Is(err, io.EOF), isTerminal, errors.Is(err, syscall.EBADF): // nohup opens stdin for writing
			return copied, nil
		default:
			return copied, err
		}
	}
}

// awaitedReady waits, if err says no more than that the file was not ready. Any process that shares
// a stream with us can make it non-blocking, as ssh does.
func awaitedReady(file *os.File, event int16, err error) bool {
	if !errors.Is(err, syscall.EAGAIN) {
		return false
	}
	process.WithDescriptor(file, func(descriptor int) { _, _ = unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: event}}, -1) })
	return true
}

// awaitTyping returns when the terminal has input and we are in the foreground. A read from the
// background would stop the launcher, and the job with it.
func awaitTyping(terminal int) {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(terminal), Events: unix.POLLIN}}, -1); err == unix.EINTR {
			continue
		}
		if inForeground(terminal) {
			return
		}
		time.Sleep(foregroundPoll)
	}
}
