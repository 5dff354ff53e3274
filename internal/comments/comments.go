// Package comments takes the comments out of the vendors' files.
package comments

import "strings"

// WithoutBlocks blanks out the /* comments */ of Open MPI's files, and keeps the numbers of lines.
// One must begin a word, so that a pattern such as /opt/*/lib is none, and stand outside other comments.
func WithoutBlocks(text string) string {
	var kept strings.Builder
	copied, lastEnd := 0, strings.LastIndex(text, "*/")
	for at := 0; at+2 <= lastEnd; at++ {
		if at > copied && !strings.ContainsRune(" \t\n", rune(text[at-1])) {
			continue
		}
		switch rest := text[at:]; {
		case rest[0] == '#' || strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			at += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			kept.WriteString(text[copied:at] + " " + strings.Repeat("\n", strings.Count(comment, "\n")))
			copied = at + len("/*") + len(comment) + len("*/")
			at = copied - 1
		}
	}
	if copied == 0 {
		return text
	}
	return kept.String() + text[copied:]
}

// Cut drops a comment that begins a word, outside quotes, with one of the marks. A quote that
// is never closed, as in "it's", quotes nothing.
func Cut(line string, marks ...string) string {
	for at := 0; at < len(line); at++ {
		if char := line[at]; char == '"' || char == '\'' {
			at += strings.IndexByte(line[at+1:], char) + 1
			continue
		}
		for _, mark := range marks {
			if strings.HasPrefix(line[at:], mark) && (at == 0 || line[at-1] == ' ' || line[at-1] == '\t') {
				return line[:at]
			}
		}
	}
	return line
}
