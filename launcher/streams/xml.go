package streams

import (
	"bytes"
	"fmt"

	"mpishim/launcher/link"
)

// xmlLines gives output in Open MPI's XML form: an element for each line, with every byte that is
// not printable ASCII as a numbered entity.
func xmlLines(output link.Output) []byte {
	entities := map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}
	var xml []byte
	for line := range bytes.Lines(output.Data) {
		xml = fmt.Appendf(xml, `<%s rank="%d">`, output.Stream, output.ID.Rank)
		for _, char := range line {
			switch {
			case entities[char] != "":
				xml = append(xml, entities[char]...)
			case char < ' ' || char > '~':
				xml = fmt.Appendf(xml, "&#%03d;", char)
			default:
				xml = append(xml, char)
			}
		}
		xml = fmt.Appendf(xml, "</%s>\n", output.Stream)
	}
	return xml
}
