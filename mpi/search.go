package mpi

import (
	"bytes"
	"iter"
	"strings"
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
			if at := index(chunk, text); at >= 0 {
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

// textFrom returns the first of the file's strings that begins with prefix.
func (o *object) textFrom(prefix string) string {
	for _, offset := range o.find(o.constants(), "\x00"+prefix) {
		return o.text(offset + 1)
	}
	return ""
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

// index is bytes.Index for texts whose first letter is common, as "M" is among MPI's strings. It
// looks for the rarest byte of text, and so makes fewer false starts.
func index(data []byte, text string) int {
	const rarestFirst = "(VYH*xzvbkhw"
	for _, rare := range []byte(rarestFirst) {
		if lead := strings.IndexByte(text, rare); lead >= 0 {
			return indexBy(data, text, lead)
		}
	}
	return bytes.Index(data, []byte(text))
}

func indexBy(data []byte, text string, lead int) int {
	for start := 0; start+len(text) <= len(data); start++ {
		next := bytes.IndexByte(data[start+lead:], text[lead])
		if start += next; next < 0 || start+len(text) > len(data) {
			break
		}
		if string(data[start:start+len(text)]) == text {
			return start
		}
	}
	return -1
}
