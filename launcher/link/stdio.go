package link

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Mark opens a link, and names the protocol's version. On ssh's streams it ends whatever banners
// and start-up files have printed.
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
	var chatter []byte
	buffer := make([]byte, 4<<10)
	for total := 0; total < maxChatter; {
		count, err := stdout.Read(buffer)
		total += count
		// The agent says nothing after the Mark until it is spoken to.
		if chatter = append(chatter, buffer[:count]...); bytes.Contains(chatter, []byte(Mark)) {
			return New(streams{stdout, stdin}), "", nil
		}
		if chatter = chatter[max(0, len(chatter)-keptChatter):]; err != nil {
			return nil, string(bytes.TrimSpace(chatter)), err
		}
	}
	return nil, "", errors.New("the login shell does not stop printing")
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
