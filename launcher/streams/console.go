package streams

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// stopWait is longer than the launcher takes to stop for Ctrl-Z. If it still runs then, it has not.
const stopWait = 3 * time.Second

// ScreenOf describes a terminal, and reports whether the file is one.
func ScreenOf(file *os.File) (screen link.Screen, isTerminal bool) {
	process.WithDescriptor(file, func(descriptor int) {
		modes, err := unix.IoctlGetTermios(descriptor, unix.TCGETS)
		if isTerminal = err == nil; !isTerminal {
			return
		}
		screen.Erase, screen.Interrupt = modes.Cc[unix.VERASE], modes.Cc[unix.VINTR]
		if size, err := unix.IoctlGetWinsize(descriptor, unix.TIOCGWINSZ); err == nil {
			screen.Size = link.Size{Rows: size.Row, Columns: size.Col}
		}
	})
	return screen, isTerminal
}

// A console is the user's terminal while a rank's own terminal does the editing and echoing.
type console struct {
	terminal *os.File
	// usual holds the modes that it had, once we have changed them.
	usual *unix.Termios
}

// PassKeys makes a terminal give us each key as it is typed, Ctrl-C too, whenever we are in the
// foreground. Ctrl-Z and Ctrl-\ still stop and end the job. The caller must release it.
func PassKeys(terminal *os.File, resized func(link.Size)) (release func()) {
	received, released, finished := make(chan os.Signal, 8), make(chan struct{}), make(chan struct{})
	signal.Notify(received, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH)
	c := &console{terminal: terminal}
	retry := c.take()
	go func() {
		defer close(finished)
		defer signal.Stop(received)
		defer c.giveBack()
		for {
			select {
			case <-released:
				return
			case <-retry:
			case got := <-received:
				if got == syscall.SIGTSTP {
					c.giveBack()
					retry = time.After(stopWait)
					continue
				}
			}
			retry = c.take()
			screen, _ := ScreenOf(terminal)
			resized(screen.Size)
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		<-finished
	})
}

// take sets the modes, or else says when to try again: "fg" tells a running job nothing.
func (c *console) take() (retry <-chan time.Time) {
	process.WithDescriptor(c.terminal, func(descriptor int) {
		if !inForeground(descriptor) {
			retry = time.After(foregroundPoll)
			return
		}
		modes, err := unix.IoctlGetTermios(descriptor, unix.TCGETS)
		if err != nil {
			return
		}
		if c.usual == nil {
			c.usual = new(*modes)
		}
		modes.Iflag &^= unix.ICRNL | unix.INLCR | unix.IGNCR
		modes.Lflag &^= unix.ICANON | unix.ECHO | unix.IEXTEN
		modes.Cc[unix.VINTR], modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 0, 1, 0
		_ = unix.IoctlSetTermios(descriptor, unix.TCSETS, modes)
	})
	return retry
}

func (c *console) giveBack() {
	process.WithDescriptor(c.terminal, func(descriptor int) {
		if c.usual != nil && inForeground(descriptor) {
			_ = unix.IoctlSetTermios(descriptor, unix.TCSETS, c.usual)
		}
	})
}
