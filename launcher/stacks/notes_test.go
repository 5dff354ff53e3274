package stacks

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"mpishim/internal/machine"
	"mpishim/job"
)

func coreOf(pid uint32, program string) []byte {
	pack := func(values ...any) (data []byte) {
		for _, value := range values {
			data, _ = binary.Append(data, binary.NativeEndian, value)
		}
		return data
	}
	note := func(kind uint32, body []byte) []byte {
		return pack(uint32(5), uint32(len(body)), kind, []byte("CORE\x00\x00\x00\x00"), body, make([]byte, -len(body)&3))
	}
	notes := slices.Concat(note(unix.NT_PRPSINFO, pack([24]byte{}, pid)), note(unix.NT_FILE, pack([8]uint64{2}, []byte(program+"\x00/lib/c.so\x00"))))
	return pack([32]byte{0x7f, 'E', 'L', 'F', unix.ELFCLASS64}, [4]uint64{64}, [7]uint64{1: 120, 4: uint64(len(notes))}, notes)
}

func TestACoreCutAnywhereNamesNothingFalse(t *testing.T) {
	core := coreOf(7, "/app")
	for size := range len(core) + 1 {
		if pid, program := whoseCore(bytes.NewReader(core[:size])); pid != 7 && pid != 0 || size == len(core) && (pid != 7 || program != "/app") {
			t.Errorf("%d bytes gave %d, %q", size, pid, program)
		}
	}
}

// With the pattern "core", the last process to crash in a folder replaces the others' files.
func TestACoreIsReadWithItsOwnProgramAndNotTakenForAnothers(t *testing.T) {
	dir := t.TempDir()
	core := coreOf(7, "/app")
	if err := os.WriteFile(filepath.Join(dir, "core"), core, 0o600); err != nil {
		t.Fatal(err)
	}
	var asked []string
	sys := machine.System{Env: job.Env{"PATH=/bin"}, FS: fstest.MapFS{
		"proc/sys/kernel/core_pattern": {Data: []byte("core\n")}, "bin/gdb": {Mode: 0o755}, "app": {}, dir[1:] + "/core": {Data: core},
	}, Run: func(command job.Command) ([]byte, error) {
		asked = command.Argv
		return []byte("#0  0x0 in ?? ()\n#1  0x7f in __libc_start_main ()\n"), nil
	}}
	for pid, wantOwn := range map[int]bool{7: true, 0: true, 8: false} {
		dump := Dump{PID: pid, Program: "/wrapper.sh", Dir: dir}
		dump.Since = dump.Since.AddDate(-1, 0, 0)
		if crash, own := dump.Examine(sys); own != wantOwn || len(crash.Frames) != 1 || !slices.Contains(asked, "/app") {
			t.Errorf("process %d: own %t, frames %v, from %q", pid, own, crash.Frames, asked)
		}
	}
}
