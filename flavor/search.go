package flavor

import (
	"bytes"
	"debug/elf"
	"iter"
	"slices"
)

const (
	// chunkSize is a multiple of both sizes of a symbol. A small buffer that is used again is quicker
	// than a large one, whose every page faults.
	chunkSize = 48 << 10
	// overlap is the length of the longest text that a search is sure to find whole.
	overlap = 256
	// maxSearch bounds the search of one section. Those of MPI libraries hold 2 MB at most.
	maxSearch = 32 << 20
)

// chunks yields the bytes of s with their offsets. Each chunk repeats the last shared bytes of the
// one before, and is valid until the next.
func (o *object) chunks(s span, shared uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		if want := int(min(s.size, chunkSize)); len(*o.buffer) < want {
			*o.buffer = make([]byte, want)
		}
		size := min(s.size, maxSearch)
		for done := uint64(0); done < size; done += chunkSize - shared {
			chunk := o.readInto((*o.buffer)[:min(size-done, chunkSize)], s.offset+done)
			if !yield(s.offset+done, chunk) || len(chunk) < chunkSize {
				return
			}
		}
	}
}

// constants is where the compiler put the file's strings.
func (o *object) constants() span { return o.section(".rodata") }

// find returns the offset of the first place of each text in s. A text that is absent has no entry.
func (o *object) find(s span, texts ...string) map[string]uint64 {
	places := map[string]uint64{}
	for offset, chunk := range o.chunks(s, overlap) {
		for _, text := range texts {
			if _, found := places[text]; found {
				continue
			}
			if at := bytes.Index(chunk, []byte(text)); at >= 0 {
				places[text] = offset + uint64(at)
			}
		}
		if len(places) == len(texts) {
			break
		}
	}
	return places
}

// mentions reports whether the file's strings hold any of texts.
func (o *object) mentions(texts ...string) bool { return len(o.find(o.constants(), texts...)) > 0 }

type symbol struct {
	name          string
	address       uint64
	defined, weak bool
}

// symbols lists the entries of one table whose names begin with one of prefixes.
func (o *object) symbols(table elf.SectionType, prefixes ...string) []symbol {
	sections := o.allSections()
	index := slices.IndexFunc(sections, func(s section) bool { return s.kind == table })
	if index < 0 || int64(sections[index].link) >= int64(len(sections)) {
		return nil
	}
	names := o.namesIn(sections[sections[index].link].span, prefixes)
	if len(names) == 0 {
		return nil
	}
	var found []symbol
	size := o.pick(elf.Sym32Size, elf.Sym64Size)
	for _, chunk := range o.chunks(sections[index].span, 0) {
		for ; len(chunk) >= size; chunk = chunk[size:] {
			if name, wanted := names[o.order.Uint32(chunk)]; wanted {
				found = append(found, symbol{
					name:    name,
					address: o.word(chunk, 4, 8),
					defined: o.half(chunk, 14, 6) != int(elf.SHN_UNDEF),
					weak:    elf.ST_BIND(chunk[o.pick(12, 4)]) == elf.STB_WEAK,
				})
			}
		}
	}
	return found
}

// namesIn indexes the names of a string table that begin with one of prefixes. The linker lets a
// name be the tail of another, so one may begin anywhere.
func (o *object) namesIn(table span, prefixes []string) map[uint32]string {
	const maxNames = 1 << 16
	names := map[uint32]string{}
	for offset, chunk := range o.chunks(table, overlap) {
		for _, prefix := range prefixes {
			for at := 0; len(names) < maxNames; at++ {
				next := bytes.Index(chunk[at:], []byte(prefix))
				if next < 0 {
					break
				}
				at += next
				if name, _, ended := bytes.Cut(chunk[at:min(at+overlap, len(chunk))], []byte{0}); ended {
					names[uint32(offset-table.offset)+uint32(at)] = string(name)
				}
			}
		}
	}
	return names
}

// variables returns the text of the character arrays whose names begin with one of prefixes. Hidden
// ones are found unless the file is stripped.
func (o *object) variables(prefixes ...string) map[string]string {
	texts := map[string]string{}
	for _, table := range []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
		for _, s := range o.symbols(table, prefixes...) {
			if offset, inFile := o.offsetOf(s.address); s.defined && inFile {
				texts[s.name] = o.text(offset)
			}
		}
		if len(texts) > 0 {
			break
		}
	}
	return texts
}

func (o *object) exports(names ...string) bool {
	return slices.ContainsFunc(o.symbols(elf.SHT_DYNSYM, names...), func(s symbol) bool {
		return s.defined && slices.Contains(names, s.name)
	})
}

// imports lists the symbols with one of prefixes that the file cannot do without.
func (o *object) imports(prefixes ...string) []string {
	var names []string
	for _, s := range o.symbols(elf.SHT_DYNSYM, prefixes...) {
		if !s.defined && !s.weak {
			names = append(names, s.name)
		}
	}
	return names
}

// release returns the first string that ends in a version of three numbers, such as "1.13.1" or
// "1.9.0a1". UCX and libfabric have one such string, and no symbol for it.
func (o *object) release() string {
	for _, chunk := range o.chunks(o.constants(), overlap) {
		for at := 0; ; {
			dot := bytes.IndexByte(chunk[at:], '.')
			if dot < 0 {
				break
			}
			at += dot + 1
			// Both projects' major versions have one digit, and any byte may stand before it.
			if start := at - 2; start >= 0 && isDigit(chunk[start]) && !continuesNumber(chunk[:start]) {
				if text, _, ended := bytes.Cut(chunk[start:], []byte{0}); ended && isRelease(text) {
					return string(text)
				}
			}
		}
	}
	return ""
}

// continuesNumber reports whether a digit after these bytes is part of an address or of a path.
func continuesNumber(before []byte) bool {
	return bytes.HasSuffix(before, []byte(".")) || bytes.HasSuffix(before, []byte("-")) ||
		bytes.HasSuffix(before, []byte("/"))
}

func isRelease(text []byte) bool {
	const longest = 20
	if len(text) > longest || text[0] == '0' || !isVersion(string(text)) {
		return false
	}
	numbers := text[:len(text)-len(bytes.TrimLeft(text, "0123456789."))]
	return bytes.Count(numbers, []byte(".")) == 2 && isDigit(numbers[len(numbers)-1])
}
