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
func PipeFromChild() (Pipe, error) { return asPipe(EndsFromChild()) }

// PipeToChild makes a pipe that we write.
func PipeToChild() (Pipe, error) { return asPipe(EndsToChild()) }

func asPipe(ends Ends, err error) (Pipe, error) {
	if err != nil {
		return Pipe{}, err
	}
	return Pipe{Ours: os.NewFile(uintptr(ends.Ours), "pipe"), Theirs: uintptr(ends.Theirs)}, nil
}

// Ends are the bare descriptors of a Pipe, for an owner that polls many at once. Ours never blocks.
type Ends struct{ Ours, Theirs int }

// EndsFromChild makes a pipe that we read.
func EndsFromChild() (Ends, error) { return newPipe(0) }

// EndsToChild makes a pipe that we write.
func EndsToChild() (Ends, error) { return newPipe(1) }

func newPipe(ours int) (Ends, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return Ends{}, fmt.Errorf("cannot make a pipe: %w", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[ours]), unix.F_SETFL, unix.O_NONBLOCK)
	return Ends{Ours: ends[ours], Theirs: ends[1-ours]}, nil
}

// TerminalEndsFromChild makes a pseudo-terminal that passes the child's bytes on unchanged. Where
// the host has none left, it makes a pipe.
func TerminalEndsFromChild() (Ends, error) {
	ends, err := TerminalEnds(func(modes *unix.Termios) { modes.Oflag &^= unix.OPOST })
	if err != nil {
		return EndsFromChild()
	}
	return ends, nil
}

// TerminalEnds makes a pseudo-terminal, with the usual modes as adjust leaves them.
func TerminalEnds(adjust func(*unix.Termios)) (Ends, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return Ends{}, fmt.Errorf("cannot make a terminal: %w", err)
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)
	}
	var slave int
	if err == nil {
		slave, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if err != nil {
		_ = unix.Close(master)
		return Ends{}, fmt.Errorf("cannot make a terminal: %w", err)
	}
	if modes, err := unix.IoctlGetTermios(slave, unix.TCGETS); err == nil {
		adjust(modes)
		_ = unix.IoctlSetTermios(slave, unix.TCSETS, modes)
	}
	return Ends{Ours: master, Theirs: slave}, nil
}
