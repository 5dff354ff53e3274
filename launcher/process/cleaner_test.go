package process

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASocketGivesAChildAwayWhereAStreamMayHaveBeenHandedOn(t *testing.T) {
	table := NewTable()
	defer table.Close()
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = unix.Close(sockets[0]), unix.Close(sockets[1]) }()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = reader.Close(), writer.Close() }()
	cleaner := table.NewCleaner()
	cleaner.Note(uintptr(sockets[0]), writer.Fd())

	const closed = ^uintptr(0)
	for _, c := range []struct {
		files []uintptr
		ours  bool
	}{
		{[]uintptr{closed, writer.Fd(), closed}, true},
		{[]uintptr{closed, closed, closed, writer.Fd()}, false},
		{[]uintptr{closed, closed, closed, uintptr(sockets[0])}, true},
	} {
		child, err := table.Start(Spec{Path: "/bin/sleep", Argv: []string{"sleep", "100"}, Dir: "/", Files: c.files})
		if err != nil {
			t.Fatal(err)
		}
		if got := cleaner.Recognises(child.PID); got != c.ours {
			t.Errorf("a child with the descriptors %v is ours: %t", c.files, got)
		}
		child.Release()
		child.Status()
	}
}
