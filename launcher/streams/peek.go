package streams

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"mpishim/launcher/process"
)

// peekSize fits the smallest pipe.
const peekSize = 4 << 10

// Peek waits for the start of stdin, and returns it without taking it. It returns nothing at the end
// of stdin, on an error, and where stdin is no file, pipe or socket.
func Peek(stdin *os.File) []byte {
	info, err := stdin.Stat()
	if err != nil {
		return nil
	}
	peek := map[os.FileMode]func(int, []byte) (int, error){
		0: peekFile, os.ModeNamedPipe: peekPipe, os.ModeSocket: peekSocket,
	}[info.Mode().Type()]
	if peek == nil {
		return nil
	}
	buffer, count := make([]byte, peekSize), 0
	for again := true; again; again = errors.Is(err, unix.EINTR) || awaitedReady(stdin, unix.POLLIN, err) {
		process.WithDescriptor(stdin, func(descriptor int) { count, err = peek(descriptor, buffer) })
	}
	return buffer[:max(count, 0)]
}

func peekFile(file int, buffer []byte) (int, error) {
	offset, err := unix.Seek(file, 0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	return unix.Pread(file, buffer, offset)
}

func peekPipe(pipe int, buffer []byte) (int, error) {
	var spare [2]int
	if err := unix.Pipe2(spare[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer func() { _, _ = unix.Close(spare[0]), unix.Close(spare[1]) }()
	if count, err := unix.Tee(pipe, spare[1], len(buffer), 0); count <= 0 {
		return 0, err
	}
	return unix.Read(spare[0], buffer)
}

func peekSocket(socket int, buffer []byte) (int, error) {
	count, _, err := unix.Recvfrom(socket, buffer, unix.MSG_PEEK)
	return count, err
}

// Skip takes from stdin the first bytes of what Peek returned. It does not wait, should another
// reader have taken them since.
func Skip(stdin *os.File, count int) {
	process.WithDescriptor(stdin, func(descriptor int) {
		if _, err := unix.Seek(descriptor, int64(count), io.SeekCurrent); err == nil || count == 0 {
			return
		}
		if waiting, _ := unix.IoctlGetUint32(descriptor, unix.TIOCINQ); waiting > 0 {
			_, _ = unix.Read(descriptor, make([]byte, count))
		}
	})
}
