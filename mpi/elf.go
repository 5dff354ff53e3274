package mpi

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"math"
	"strconv"

	"mpishim/internal/machine"

	"golang.org/x/sys/unix"
)

// Bounds on what a file can make us read at once. Real files stay far below them.
const (
	maxTable  = 1 << 20
	maxString = 1 << 16
)

// The constants of ELF that package unix lacks. debug/elf has them, but to import it makes every launch
// initialise a DWARF reader and two decompressors.
const (
	tagRunpath               = 29
	flagNoDefaultFolders     = 0x800
	sectionGNUHash           = 0x6ffffff6
	narrowSymbol, wideSymbol = 16, 24
)

type sectionType uint32

// An object is an open ELF file. It is read piece by piece, and a read that fails yields nothing.
//
// debug/elf is too slow for what every host does before every launch. For a program of MPICH 5 it takes
// 1.5 ms to list the libraries, against 0.2 ms here, and 2.3 ms more for the symbols of libmpi alone.
// Our whole inspection takes 1.9 ms.
type object struct {
	path   string
	file   fs.File
	reader io.ReaderAt
	order  binary.ByteOrder
	target
	header   []byte
	segments []segment
	sections []section
	// buffer is shared by all objects of one inspection.
	buffer *[]byte

	interpreter            string
	needed                 []string
	soname, rpath, runpath string
	noDefaultFolders       bool
	// origin is what $ORIGIN stands for, and parent the object that asked for this one.
	origin string
	parent *object
}

// A target is what a library must share with the program that loads it.
type target struct {
	machine   uint16
	wide, big bool
}

// A span is a run of bytes in the file.
type span struct{ offset, size uint64 }

type segment struct {
	span
	kind    uint32
	address uint64
}

type section struct {
	span
	kind       sectionType
	name, link uint32
}

// openObject returns nil for anything but a readable ELF file.
func openObject(sys machine.System, path string, buffer *[]byte) *object {
	// Opening a named pipe would wait for ever.
	if info, err := sys.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := sys.FS.Open(sys.FSName(path))
	if err != nil {
		return nil
	}
	o := &object{path: path, file: file, buffer: buffer}
	o.reader, _ = file.(io.ReaderAt)
	if o.reader == nil || !o.readHeader() {
		o.close()
		return nil
	}
	o.readSegments()
	return o
}

func (o *object) close() { _ = o.file.Close() }

func (o *object) readHeader() bool {
	const size = 64
	o.header = o.read(span{0, size})
	if len(o.header) < size || string(o.header[:len(unix.ELFMAG)]) != unix.ELFMAG {
		return false
	}
	o.wide = o.header[unix.EI_CLASS] == unix.ELFCLASS64
	o.big = o.header[unix.EI_DATA] == unix.ELFDATA2MSB
	o.order = binary.LittleEndian
	if o.big {
		o.order = binary.BigEndian
	}
	o.machine = o.order.Uint16(o.header[18:])
	return true
}

// pick chooses between the 32-bit and the 64-bit layout.
func (o *object) pick(narrow, wide int) int {
	if o.wide {
		return wide
	}
	return narrow
}

// word reads an address-sized field that stands at one offset in each layout.
func (o *object) word(record []byte, narrow, wide int) uint64 {
	if o.wide {
		return o.order.Uint64(record[wide:])
	}
	return uint64(o.order.Uint32(record[narrow:]))
}

func (o *object) half(record []byte, narrow, wide int) int {
	return int(o.order.Uint16(record[o.pick(narrow, wide):]))
}

func (o *object) read(s span) []byte {
	return o.readInto(make([]byte, min(s.size, maxTable)), s.offset)
}

func (o *object) readInto(buffer []byte, offset uint64) []byte {
	if offset > math.MaxInt64/2 {
		return nil
	}
	n, _ := o.reader.ReadAt(buffer, int64(offset))
	return buffer[:n]
}

// text reads the NUL-ended string at offset.
func (o *object) text(offset uint64) string {
	for size := uint64(128); size <= maxString; size *= 8 {
		if text, _, ended := bytes.Cut(o.read(span{offset, size}), []byte{0}); ended {
			return string(text)
		}
	}
	return ""
}

func (o *object) readSegments() {
	size := o.pick(32, 56)
	table := o.read(span{o.word(o.header, 28, 32), uint64(size * o.half(o.header, 44, 56))})
	for ; len(table) >= size; table = table[size:] {
		o.segments = append(o.segments, segment{
			span:    span{o.word(table, 4, 8), o.word(table, 16, 32)},
			kind:    o.order.Uint32(table),
			address: o.word(table, 8, 16),
		})
	}
	for _, s := range o.segments {
		if s.kind == unix.PT_INTERP {
			o.interpreter = o.text(s.offset)
		}
	}
	for _, s := range o.segments {
		if s.kind == unix.PT_DYNAMIC {
			o.readDynamic(o.read(s.span))
			break
		}
	}
}

func (o *object) readDynamic(table []byte) {
	const maxNames = 4096
	type entry struct {
		tag   uint64
		value uint64
	}
	var names []entry
	var base uint64
	for size := o.pick(8, 16); len(table) >= size && len(names) < maxNames; table = table[size:] {
		switch e := (entry{o.word(table, 0, 0), o.word(table, 4, 8)}); e.tag {
		case unix.DT_NULL:
			table = table[:size]
		case unix.DT_STRTAB:
			base, _ = o.offsetOf(e.value)
		case unix.DT_FLAGS_1:
			o.noDefaultFolders = e.value&flagNoDefaultFolders != 0
		case unix.DT_NEEDED, unix.DT_SONAME, unix.DT_RPATH, tagRunpath:
			names = append(names, e)
		default:
		}
	}
	for _, e := range names {
		switch text := o.text(base + e.value); e.tag {
		case unix.DT_SONAME:
			o.soname = text
		case unix.DT_RPATH:
			o.rpath = text
		case tagRunpath:
			o.runpath = text
		default:
			o.needed = append(o.needed, text)
		}
	}
}

func (o *object) offsetOf(address uint64) (uint64, bool) {
	for _, s := range o.segments {
		if s.kind == unix.PT_LOAD && address >= s.address && address-s.address < s.size {
			return s.offset + address - s.address, true
		}
	}
	return 0, false
}

func (o *object) allSections() []section {
	if o.sections != nil {
		return o.sections
	}
	size := o.pick(40, 64)
	table := o.read(span{o.word(o.header, 32, 40), uint64(size * o.half(o.header, 48, 60))})
	for ; len(table) >= size; table = table[size:] {
		o.sections = append(o.sections, section{
			span: span{o.word(table, 16, 24), o.word(table, 20, 32)},
			name: o.order.Uint32(table),
			kind: sectionType(o.order.Uint32(table[4:])),
			link: o.order.Uint32(table[o.pick(24, 40):]),
		})
	}
	return o.sections
}

// section returns the place of the section called name; it is empty when there is none.
func (o *object) section(name string) span {
	sections, index := o.allSections(), o.half(o.header, 50, 62)
	if index >= len(sections) {
		return span{}
	}
	names := o.read(sections[index].span)
	for _, s := range sections {
		if int64(s.name) < int64(len(names)) && bytes.HasPrefix(names[s.name:], []byte(name+"\x00")) {
			return s.span
		}
	}
	return span{}
}

// arch spells the target as uname -m does, and as Debian's library folders do.
func (t target) arch() (uname, triplet string) {
	switch {
	case t.machine == unix.EM_X86_64:
		return "x86_64", "x86_64-linux-gnu"
	case t.machine == unix.EM_AARCH64:
		return "aarch64", "aarch64-linux-gnu"
	case t.machine == unix.EM_PPC64 && !t.big:
		return "ppc64le", "powerpc64le-linux-gnu"
	case t.machine == unix.EM_PPC64:
		return "ppc64", "powerpc64-linux-gnu"
	case t.machine == unix.EM_RISCV:
		return "riscv64", "riscv64-linux-gnu"
	case t.machine == unix.EM_S390:
		return "s390x", "s390x-linux-gnu"
	case t.machine == unix.EM_386:
		return "i686", "i386-linux-gnu"
	case t.machine == unix.EM_ARM:
		return "armv7l", "arm-linux-gnueabihf"
	}
	return "ELF machine " + strconv.Itoa(int(t.machine)), ""
}
