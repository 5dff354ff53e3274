package mpi

import (
	"bytes"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"mpishim/internal/machine"
)

type symbol struct {
	name          string
	address       uint64
	defined, weak bool
}

// symbols lists the entries of one table whose names begin with one of prefixes.
func (o *object) symbols(table sectionType, prefixes ...string) []symbol {
	return o.symbolsWhere(table, prefixes, func([]byte) bool { return true })
}

// symbolsWhere is symbols for prefixes that many names share, of which only those wanted are kept.
func (o *object) symbolsWhere(table sectionType, prefixes []string, wanted func(name []byte) bool) []symbol {
	records, texts := o.table(table)
	names := o.namesIn(texts, prefixes, wanted)
	if len(names) == 0 {
		return nil
	}
	var found []symbol
	offsets := slices.Collect(maps.Keys(names))
	lowest, highest := slices.Min(offsets), slices.Max(offsets)
	size := o.pick(narrowSymbol, wideSymbol)
	for _, chunk := range o.chunks(records, 0) {
		for ; len(chunk) >= size; chunk = chunk[size:] {
			offset := o.order.Uint32(chunk)
			if offset < lowest || offset > highest {
				continue
			}
			if name, listed := names[offset]; listed {
				found = append(found, o.symbolIn(chunk, name))
			}
		}
	}
	return found
}

// namesIn indexes the names of a string table that begin with one of prefixes. The linker lets a
// name be the tail of another, so one may begin anywhere.
func (o *object) namesIn(table span, prefixes []string, wanted func([]byte) bool) map[uint32]string {
	const maxNames = 1 << 16
	names := map[uint32]string{}
	for offset, chunk := range o.chunks(table, overlap) {
		for _, prefix := range prefixes {
			for at := 0; len(names) < maxNames; at++ {
				next := index(chunk[at:], prefix)
				if next < 0 {
					break
				}
				at += next
				if name, _, ended := bytes.Cut(chunk[at:min(at+overlap, len(chunk))], []byte{0}); ended && wanted(name) {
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
	for _, table := range []sectionType{unix.SHT_DYNSYM, unix.SHT_SYMTAB} {
		for _, s := range o.symbols(table, prefixes...) {
			if text := o.valueOf(s); text != "" {
				texts[s.name] = text
			}
		}
		if len(texts) > 0 {
			break
		}
	}
	return texts
}

func (o *object) exports(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o.lookup(name).defined })
}

// lookup finds one dynamic symbol, by the file's hash table if it has GNU's.
func (o *object) lookup(name string) symbol {
	hashes, _ := o.table(sectionGNUHash)
	symbols, names := o.table(unix.SHT_DYNSYM)
	if hashes.size == 0 {
		for _, s := range o.symbols(unix.SHT_DYNSYM, name) {
			if s.name == name {
				return s
			}
		}
		return symbol{}
	}
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	// The table is a header of four words, a Bloom filter, the buckets, and a word for each symbol.
	word := func(i uint64) uint64 {
		if data := o.read(span{hashes.offset + 4*i, 4}); len(data) == 4 && 4*i < hashes.size {
			return uint64(o.order.Uint32(data))
		}
		return 1 // It ends a chain.
	}
	const longestChain = 1024
	count, first, buckets := max(word(0), 1), word(1), 4+word(2)*uint64(o.pick(1, 2))
	start, size := word(buckets+uint64(hash)%count), uint64(o.pick(narrowSymbol, wideSymbol))
	for i := start; i >= first && i < start+longestChain; i++ {
		link := word(buckets + count + i - first)
		if link|1 == uint64(hash)|1 {
			record := o.read(span{symbols.offset + i*size, size})
			if uint64(len(record)) == size && o.text(names.offset+uint64(o.order.Uint32(record))) == name {
				return o.symbolIn(record, name)
			}
		}
		if link&1 != 0 {
			break
		}
	}
	return symbol{}
}

// table returns the first section of a kind and the one that it links to, or empty spans.
func (o *object) table(kind sectionType) (own, linked span) {
	sections := o.allSections()
	for _, s := range sections {
		if s.kind == kind && int64(s.link) < int64(len(sections)) {
			return s.span, sections[s.link].span
		}
	}
	return span{}, span{}
}

func (o *object) symbolIn(record []byte, name string) symbol {
	return symbol{
		name:    name,
		address: o.word(record, 4, 8),
		defined: o.half(record, 14, 6) != unix.SHN_UNDEF,
		weak:    record[o.pick(12, 4)]>>4 == unix.STB_WEAK,
	}
}

// valueOf returns the text of a character array, or "".
func (o *object) valueOf(s symbol) string {
	if offset, inFile := o.offsetOf(s.address); s.defined && inFile {
		return o.text(offset)
	}
	return ""
}

// imports lists the symbols with one of prefixes that the file cannot do without.
func (o *object) imports(prefixes ...string) []string {
	var names []string
	for _, s := range o.symbols(unix.SHT_DYNSYM, prefixes...) {
		if !s.defined && !s.weak {
			names = append(names, s.name)
		}
	}
	return names
}

// undefinedNames lists all the dynamic symbols that the file takes from others.
func (o *object) undefinedNames() []string {
	records, texts := o.table(unix.SHT_DYNSYM)
	var offsets []uint64
	size := o.pick(narrowSymbol, wideSymbol)
	for _, chunk := range o.chunks(records, 0) {
		for ; len(chunk) >= size; chunk = chunk[size:] {
			if !o.symbolIn(chunk, "").defined {
				offsets = append(offsets, texts.offset+uint64(o.order.Uint32(chunk)))
			}
		}
	}
	slices.Sort(offsets)
	var names []string
	var window []byte
	var start uint64
	for _, offset := range offsets {
		if offset+overlap > start+uint64(len(window)) {
			start, window = offset, o.read(span{offset, 16 * overlap})
		}
		if name, _, ended := bytes.Cut(window[offset-start:], []byte{0}); ended {
			names = append(names, string(name))
		}
	}
	return names
}

// SymbolNames returns the names of an executable's symbols, each ended by NUL, or nil for any other file.
func SymbolNames(sys machine.System, path string) (names []byte) {
	program := openObject(sys, path, new([]byte))
	if program == nil {
		return nil
	}
	defer program.close()
	for _, table := range []string{".dynstr", ".strtab"} {
		for _, chunk := range program.chunks(program.section(table), 0) {
			names = append(names, chunk...)
		}
	}
	return names
}
