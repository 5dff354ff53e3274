package planjson

import (
	"bufio"
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
)

// encoding/json holds a whole document in memory, twice when it indents. For a million ranks that
// takes 2.5 s and allocates 1.6 GB, against 0.2 s and 1.5 MB (BenchmarkAMillionRanks). So it encodes the
// values, and only the brackets round them are written here.

// A member is one `"name": value` of an object.
type member []byte

const indent = "  "

// encode makes a member that stands so many levels deep.
func encode(depth int, name string, value any) member {
	text := bytes.NewBufferString(strconv.Quote(name) + ": ")
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(indent, depth), indent)
	_ = encoder.Encode(value) // our types hold only text and numbers
	return bytes.TrimSpace(text.Bytes())
}

// stream writes an object whose last member is a list of objects. The writer keeps any error.
func stream(out *bufio.Writer, members []member, listName string, list iter.Seq[[]member]) {
	join := func(members []member, before, between string) {
		for _, text := range members {
			_, _ = out.WriteString(before)
			_, _ = out.Write(text)
			before = between
		}
	}
	join(append(members, member(strconv.Quote(listName)+": [")), "{\n  ", ",\n  ")
	opening := "\n    {\n      "
	for object := range list {
		join(object, opening, ",\n      ")
		_, _ = out.WriteString("\n    }")
		opening = ",\n    {\n      "
	}
	_, _ = out.WriteString("\n  ]\n}\n")
}
