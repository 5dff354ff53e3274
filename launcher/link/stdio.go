package link

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Mark opens a link on ssh's streams, where it ends whatever banners and start-up files have printed.
const Mark = "\x00mpishim link 1\n"

const (
	maxChatter  = 16 << 20
	keptChatter = 1 << 10
)

// streams joins two pipes into a connection.
type streams struct {
	in, out *os.File
}

func (s streams) Read(buffer []byte) (int, error) { return s.in.Read(buffer) }
func (s streams) Write(data []byte) (int, error)  { return s.out.Write(data) }
func (s streams) Close() error                    { return errors.Join(s.out.Close(), s.in.Close()) }

// OverChild links to an agent through the streams of the ssh that started it. On failure it
// returns the end of what was printed in place of the Mark.
func OverChild(stdout, stdin *os.File) (*Link, string, error) {
	chatter, err := SkipTo(stdout, Mark)
	if err != nil {
		return nil, chatter, err
	}
	return New(streams{stdout, stdin}), "", nil
}

// SkipTo reads up to a mark, after which the other end must wait to be spoken to. It returns the end
// of what came before the mark, or before the error.
func SkipTo(from io.Reader, mark string) (string, error) {
	var chatter []byte
	buffer := make([]byte, 4<<10)
	for total := 0; total < maxChatter; {
		count, err := from.Read(buffer)
		total += count
		before, _, found := bytes.Cut(append(chatter, buffer[:count]...), []byte(mark))
		if chatter = before[max(0, len(before)-keptChatter):]; found {
			return string(bytes.TrimSpace(chatter)), nil
		}
		if err != nil {
			return string(bytes.TrimSpace(chatter)), err
		}
	}
	return "", errors.New("the login shell does not stop printing")
}

// OverStdio is the agent's end of OverChild. The streams belong to us alone here, so they may be
// made non-blocking, which lets Close interrupt a read.
func OverStdio() (*Link, error) {
	var files [2]*os.File
	for descriptor := range files {
		if err := unix.SetNonblock(descriptor, true); err != nil {
			return nil, err
		}
		own, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return nil, err
		}
		files[descriptor] = os.NewFile(uintptr(own), "link")
	}
	if _, err := io.WriteString(files[1], Mark); err != nil {
		return nil, err
	}
	return New(streams{files[0], files[1]}), nil
}
