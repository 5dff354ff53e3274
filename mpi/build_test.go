package mpi

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"mpishim/internal/machine"
)

// An image describes a small 64-bit ELF file, so that these tests need no C compiler.
type image struct {
	machine                elf.Machine
	program                bool
	needs                  []string
	soname, rpath, runpath string
	// constants is the content of .rodata. exports and hidden give variables and their text.
	constants       string
	exports, hidden map[string]string
	imports, wishes []string // wishes are weak imports
}

func encode(values ...any) []byte {
	var data []byte
	for _, value := range values {
		data, _ = binary.Append(data, binary.LittleEndian, value)
	}
	return data
}

func intern(table *bytes.Buffer, text string) uint32 {
	defer table.WriteString(text + "\x00")
	return uint32(table.Len())
}

// bytes lays the file out as headers, then sections, all in one segment at address 0.
func (im image) bytes() []byte {
	const headers = 64 + 3*56
	rodata, names := bytes.NewBufferString(im.constants+"\x00"), bytes.NewBufferString("\x00")
	interpreter := intern(rodata, "/lib64/ld-linux-x86-64.so.2")
	table := func(variables map[string]string) []byte {
		symbols := encode(elf.Sym64{})
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			address := headers + uint64(intern(rodata, variables[name]))
			symbols = append(symbols, encode(elf.Sym64{Name: intern(names, name), Shndx: 1, Value: address})...)
		}
		return symbols
	}
	dynsym, symtab := table(im.exports), table(im.hidden)
	for bind, list := range [][]string{elf.STB_GLOBAL: im.imports, elf.STB_WEAK: im.wishes} {
		for _, name := range list {
			dynsym = append(dynsym, encode(elf.Sym64{Name: intern(names, name), Info: elf.ST_INFO(elf.SymBind(bind), 0)})...)
		}
	}
	dynamic := encode(elf.Dyn64{Tag: int64(elf.DT_STRTAB), Val: uint64(headers + rodata.Len())})
	add := func(tag elf.DynTag, texts ...string) {
		for _, text := range texts {
			if text != "" {
				dynamic = append(dynamic, encode(elf.Dyn64{Tag: int64(tag), Val: uint64(intern(names, text))})...)
			}
		}
	}
	add(elf.DT_NEEDED, im.needs...)
	add(elf.DT_SONAME, im.soname)
	add(elf.DT_RPATH, im.rpath)
	add(elf.DT_RUNPATH, im.runpath)
	rodataName := intern(names, ".rodata")

	sections := []elf.Section64{{}, {Name: rodataName}, {}, {Type: uint32(elf.SHT_DYNSYM), Link: 2}, {Type: uint32(elf.SHT_SYMTAB), Link: 2}, {}}
	var body []byte
	for i, content := range [][]byte{nil, rodata.Bytes(), names.Bytes(), dynsym, symtab, dynamic} {
		sections[i].Off, sections[i].Size = uint64(headers+len(body)), uint64(len(content))
		body = append(body, content...)
	}
	end := uint64(headers + len(body))
	segments := []elf.Prog64{{Type: uint32(elf.PT_LOAD), Filesz: end}, {Type: uint32(elf.PT_DYNAMIC), Off: sections[5].Off, Filesz: sections[5].Size}, {}}
	if im.program {
		segments[2] = elf.Prog64{Type: uint32(elf.PT_INTERP), Off: headers + uint64(interpreter)}
	}
	return encode(elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(cmp.Or(im.machine, elf.EM_X86_64)),
		Phoff: 64, Phnum: 3, Shoff: end, Shnum: uint16(len(sections)), Shstrndx: 2,
	}, segments, body, sections)
}

// A link in a machine's files is a symbolic link to that name.
type link string

// machine writes files (images, links or text) below a new root, and returns a system that sees only them.
func fakeSystem(t testing.TB, files map[string]any, env ...string) machine.System {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		name = filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		switch content := content.(type) {
		case link:
			err = cmp.Or(err, os.Symlink(string(content), name))
		case image:
			err = cmp.Or(err, os.WriteFile(name, content.bytes(), 0o755))
		case string:
			err = cmp.Or(err, os.WriteFile(name, []byte(content), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return machine.System{Env: env, Dir: "/work", FS: machine.RootFS(root)}
}

func mpich(version string, needs ...string) image {
	return image{
		constants: "MPICH Version:\t%s\n", needs: needs,
		exports: map[string]string{"MPI_Init": "", "MPII_Version_string": version},
	}
}

func openMPI(version string, needs ...string) image {
	return image{needs: needs, exports: map[string]string{"MPI_Init": "", "ompi_mpi_comm_world": "", "ompi_version_string": version}}
}

func ucx(version string, symbols ...string) image {
	library := image{constants: "127.0.0.1\x00/src/ucx-9.9.9\x00A" + version, exports: map[string]string{}}
	for _, name := range symbols {
		library.exports[name] = ""
	}
	return library
}

func app(needs ...string) image { return image{program: true, needs: append(needs, "libc.so.6")} }

func (im image) with(change func(*image)) image {
	change(&im)
	return im
}
