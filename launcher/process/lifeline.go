package process

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// A lifeline kills a process group when we die, however we die. It is a pipe of which we hold both
// ends, each set to send the group SIGKILL in place of SIGIO. Whichever end the kernel closes first,
// the other sees the hang-up and fires. The kernel holds the group by reference, so a reused number
// is never hit.
type lifeline [2]int

func newLifeline() (*lifeline, error) {
	var ends lifeline
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("cannot make a pipe: %w", err)
	}
	return &ends, nil
}

func (l *lifeline) tie(group int) error {
	for _, end := range l {
		for _, step := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			switch _, err := unix.FcntlInt(uintptr(end), step[0], step[1]); err {
			case nil:
			case unix.ESRCH:
				return nil // the group has already come and gone
			default:
				return fmt.Errorf("cannot tie the process to its agent: %w", err)
			}
		}
	}
	return nil
}

// untie closes the lifeline, and lets the group live.
func (l *lifeline) untie() {
	for _, end := range l {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, 0)
	}
	l.cut()
}

func (l *lifeline) cut() {
	for _, end := range l {
		_ = unix.Close(end)
	}
}
