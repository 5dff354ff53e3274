package rank

import (
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// input writes the launcher's stdin to the ranks that read it. The launcher bounds what is on its way.
type input struct {
	send    func(any)
	writing sync.WaitGroup

	mu    sync.Mutex
	pipes []*os.File
	// pieces holds what is still to be written, first the one under way.
	pieces []link.Input
}

func newInput(send func(any)) *input { return &input{send: send} }

func (in *input) add(pipe *os.File) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.pipes = append(in.pipes, pipe)
}

func (in *input) feed(piece link.Input) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if piece.Resize != (link.Size{}) {
		for _, terminal := range in.pipes {
			process.WithDescriptor(terminal, func(descriptor int) { resize(descriptor, piece.Resize) })
		}
	} else if in.pieces = append(in.pieces, piece); len(in.pieces) == 1 {
		pipes := slices.Clone(in.pipes)
		in.writing.Go(func() {
			for more := true; more; piece, more = in.next() {
				in.send(writeAll(pipes, piece))
			}
		})
	}
}

func (in *input) next() (piece link.Input, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.pieces = slices.Delete(in.pieces, 0, 1); len(in.pieces) == 0 {
		return piece, false
	}
	return in.pieces[0], true
}

func writeAll(pipes []*os.File, piece link.Input) link.InputTaken {
	taken := link.InputTaken{Closed: true}
	for _, pipe := range pipes {
		var err error
		if piece.Offer {
			taken.Read, err = offer(pipe, piece.Data)
		} else {
			_, err = pipe.Write(piece.Data)
		}
		if err != nil || piece.Last {
			_ = pipe.Close()
		} else {
			taken.Closed = false
		}
	}
	piece.Payload.Release()
	return taken
}

// offer writes at most a page, and waits until the rank has read all of it or never will. A pipe of
// one page tells us: it has room again only when it is empty.
func offer(pipe *os.File, data []byte) (read int, err error) {
	setSize := func(size int) {
		process.WithDescriptor(pipe, func(descriptor int) { _, _ = unix.FcntlInt(uintptr(descriptor), unix.F_SETPIPE_SZ, size) })
	}
	setSize(os.Getpagesize())
	defer setSize(widePipe)
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	if _, err := pipe.Write(data); err != nil {
		return 0, err
	}
	err = raw.Write(func(descriptor uintptr) bool {
		state := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLOUT}}
		_, _ = unix.Poll(state, 0)
		return state[0].Revents != 0
	})
	var unread uint32
	process.WithDescriptor(pipe, func(descriptor int) { unread, _ = unix.IoctlGetUint32(descriptor, unix.TIOCINQ) })
	if unread > 0 {
		err = os.ErrClosed
	}
	return len(data) - int(unread), err
}

// close returns when every piece has been answered. No more may be fed.
func (in *input) close() {
	for _, pipe := range in.pipes {
		_ = pipe.SetWriteDeadline(time.Now())
	}
	in.writing.Wait()
	for _, pipe := range in.pipes {
		_ = pipe.Close()
	}
}
