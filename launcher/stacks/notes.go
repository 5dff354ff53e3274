package stacks

import (
	"bytes"
	"encoding/binary"
	"io"

	"golang.org/x/sys/unix"
)

// whoseCore reads the process id and the program from the notes of a 64-bit core file. It gives zeros for what it cannot read.
func whoseCore(core io.ReaderAt) (pid int, program string) {
	const (
		maxNotes = 16 << 20
		// These are offsets in the file's header, a segment's header, and the kernel's elf_prpsinfo.
		segmentsAt, offsetAt, sizeAt, pidAt = 32, 8, 32, 24
		noteHeader, word                    = 12, 8
	)
	order := binary.NativeEndian
	read := func(at, size uint64) []byte {
		data := make([]byte, min(size, maxNotes))
		_, _ = core.ReadAt(data, int64(at)) //nolint:gosec // a bad offset reads nothing
		return data
	}
	header := read(0, segmentsAt+word)
	if !bytes.HasPrefix(header, []byte(unix.ELFMAG)) || header[unix.EI_CLASS] != unix.ELFCLASS64 {
		return 0, ""
	}
	segment := read(order.Uint64(header[segmentsAt:]), sizeAt+word) // the kernel puts the notes first
	padded := func(size []byte) uint64 { return (uint64(order.Uint32(size)) + 3) &^ 3 }
	for notes := read(order.Uint64(segment[offsetAt:]), order.Uint64(segment[sizeAt:])); len(notes) >= noteHeader; {
		start := noteHeader + padded(notes)
		end := start + padded(notes[4:])
		if end > uint64(len(notes)) {
			break
		}
		switch kind, body := order.Uint32(notes[8:]), notes[start:end]; {
		case kind == unix.NT_PRPSINFO && len(body) >= pidAt+4:
			pid = int(order.Uint32(body[pidAt:]))
		case kind == unix.NT_FILE && len(body) >= word:
			// A count, a page size and three words for each mapping precede their names. The program is mapped lowest.
			if names := (2 + 3*order.Uint64(body)) * word; names < uint64(len(body)) {
				name, _, _ := bytes.Cut(body[names:], []byte{0})
				return pid, string(name)
			}
		}
		notes = notes[end:]
	}
	return pid, ""
}
