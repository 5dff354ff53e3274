package streams

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/launcher/process"
)

// After floodSize of output, a pipe on stdout grows to widePipe. In the usual 64 KiB, we and its
// reader would spend as long in waking each other as in copying.
const (
	floodSize = 4 << 20
	widePipe  = 1 << 20
)

func (w *Writer) write(to io.Writer, data []byte) {
	w.makeRoom(to, data)
	w.writeAll(to, data)
	if w.written += len(data); w.written >= floodSize && w.written-len(data) < floodSize {
		widen(w.Stdout)
	}
}

func (w *Writer) writeAll(to io.Writer, data []byte) {
	if w.broken[to] {
		return
	}
	w.busySince.Store(time.Now().UnixNano())
	count, err := to.Write(data)
	for file, isFile := to.(*os.File); isFile && awaitedReady(file, unix.POLLOUT, err); {
		data = data[count:]
		count, err = file.Write(data)
	}
	w.busySince.Store(0)
	if err != nil {
		w.broken[to] = true
		w.Failed(cannotWrite(err))
	}
}

func widen(stream io.Writer) {
	if file, ok := stream.(*os.File); ok {
		process.WithDescriptor(file, func(descriptor int) {
			if size, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETPIPE_SZ, 0); err == nil && size < widePipe {
				_, _ = unix.FcntlInt(uintptr(descriptor), unix.F_SETPIPE_SZ, widePipe)
			}
		})
	}
}

// settle closes a copy of a stream, since a network file system may tell of a full disk or quota only then.
func settle(stream io.Writer) (err error) {
	if file, ok := stream.(*os.File); ok {
		process.WithDescriptor(file, func(descriptor int) {
			if spare, failed := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 0); failed == nil {
				err = unix.Close(spare)
			}
		})
	}
	return err
}

func cannotWrite(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot write the ranks' output to %s: %w", pathErr.Path, pathErr.Err)
	}
	return fmt.Errorf("cannot write the ranks' output: %w", err)
}
