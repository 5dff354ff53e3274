package foreign

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"
)

// On a busy host the time to linger can pass before the reader has run at all.
func TestALateReaderStillGetsWhatWasWritten(t *testing.T) {
	child, err := newRelay()
	if err != nil {
		t.Fatal(err)
	}
	pipe, buffer := child.pipes[0], make([]byte, outputPiece)
	t.Cleanup(func() {
		for _, pipe := range child.pipes {
			pipe.CloseTheirs()
			_ = pipe.Ours.Close()
		}
	})
	if _, err := syscall.Write(int(pipe.Theirs), []byte("last words")); err != nil {
		t.Fatal(err)
	}
	if err := pipe.Ours.SetReadDeadline(time.Now()); err != nil {
		t.Fatal(err)
	}
	if count, err := child.read(pipe.Ours, buffer); err != nil || string(buffer[:count]) != "last words" {
		t.Errorf("read %q, %v", buffer[:count], err)
	}
	if count, err := child.read(pipe.Ours, buffer); count != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a silent stream gave %d bytes, %v", count, err)
	}
}
