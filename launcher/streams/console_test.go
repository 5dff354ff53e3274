package streams

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"mpishim/launcher/link"
)

// The launcher does not stop for a SIGTSTP that its SIGCONT has overtaken.
func TestKeysPassAgainWhenNoStopFollows(t *testing.T) {
	master, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = master.Close(), terminal.Close() })
	await := func(editing bool) {
		t.Helper()
		for start := time.Now(); time.Since(start) < 5*stopWait; time.Sleep(time.Millisecond) {
			modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
			if err == nil && (modes.Lflag&unix.ICANON != 0) == editing {
				return
			}
		}
		t.Fatalf("line editing did not become %v", editing)
	}
	defer PassKeys(terminal, func(link.Size) {})()
	await(false)
	if err := syscall.Kill(os.Getpid(), syscall.SIGTSTP); err != nil {
		t.Fatal(err)
	}
	await(true)
	await(false)
}
