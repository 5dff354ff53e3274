package process

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Pipe joins us to a child. Our end takes deadlines; the child's blocks, as programs expect.
type Pipe struct {
	Ours   *os.File
	Theirs uintptr
}

// CloseTheirs drops our copy of the child's end, once the child has it.
func (p Pipe) CloseTheirs() { _ = unix.Close(int(p.Theirs)) }

// PipeFromChild makes a pipe that we read.
func PipeFromChild() (Pipe, error) { return newPipe(0) }

// PipeToChild makes a pipe that we write.
func PipeToChild() (Pipe, error) { return newPipe(1) }

func newPipe(ours int) (Pipe, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return Pipe{}, fmt.Errorf("cannot make a pipe: %w", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[ours]), unix.F_SETFL, unix.O_NONBLOCK)
	return Pipe{Ours: os.NewFile(uintptr(ends[ours]), "pipe"), Theirs: uintptr(ends[1-ours])}, nil
}

// TerminalFromChild makes a pseudo-terminal that passes the child's bytes on unchanged. Where the
// host has none left, it makes a pipe.
func TerminalFromChild() (Pipe, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return PipeFromChild()
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	slave := -1
	if err == nil && unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0) == nil {
		slave, _ = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if slave < 0 {
		_ = unix.Close(master)
		return PipeFromChild()
	}
	if modes, err := unix.IoctlGetTermios(slave, unix.TCGETS); err == nil {
		modes.Oflag &^= unix.OPOST
		_ = unix.IoctlSetTermios(slave, unix.TCSETS, modes)
	}
	return Pipe{Ours: os.NewFile(uintptr(master), "terminal"), Theirs: uintptr(slave)}, nil
}
