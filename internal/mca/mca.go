// Package mca reads Open MPI's parameter and tune files.
package mca

import (
	"fmt"
	"strings"

	"mpishim/internal/comments"
	"mpishim/job"
)

// A File is an Open MPI parameter or tune file.
type File struct {
	// Params holds the parameters in the file's order. Of a repeated name the last counts.
	Params []job.KeyValue
	// Exports holds the values of its -x words: NAME or NAME=VALUE.
	Exports []string
}

// Parse reads lines of "name = value", and lines of "--mca name value" and "-x NAME=VALUE"
// words. It skips a line that it cannot read, as Open MPI does, and the error names the first one.
func Parse(text string) (file File, err error) {
	number := 0
	for line := range strings.Lines(comments.WithoutBlocks(text)) {
		number++
		if line = strings.TrimSpace(comments.Cut(line, "#", "//")); !file.addLine(line) && err == nil {
			err = fmt.Errorf(`line %d: %q is not "name = value", "--mca name value" or "-x NAME=VALUE"`, number, line)
		}
	}
	return file, err
}

// Lookup returns the value of a parameter.
func (f File) Lookup(name string) (value string, found bool) {
	for _, param := range f.Params {
		if param.Key == name {
			value, found = param.Value, true
		}
	}
	return value, found
}

func (f *File) addLine(line string) bool {
	if line == "" {
		return true
	}
	if line[0] == '-' {
		return f.addWords(line)
	}
	name, value, found := strings.Cut(line, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if !found || name == "" || strings.ContainsAny(name, " \t") {
		return false
	}
	if word, rest := cutWord(value); rest == "" && word != value {
		value = word
	}
	f.Params = append(f.Params, job.KeyValue{Key: name, Value: value})
	return true
}

func (f *File) addWords(line string) bool {
	for line != "" && line != `\` {
		var option, name, value string
		option, line = cutWord(line)
		name, line = cutWord(line)
		switch option = strings.TrimLeft(option, "-"); {
		case name == "":
			return false
		case option == "x":
			if rest, spaced := strings.CutPrefix(line, "="); spaced {
				value, line = cutWord(strings.TrimSpace(rest))
				name += "=" + value
			}
			f.Exports = append(f.Exports, name)
		case strings.HasSuffix(option, "mca") && line != "":
			value, line = cutWord(line)
			f.Params = append(f.Params, job.KeyValue{Key: name, Value: value})
		default:
			return false
		}
	}
	return true
}

// cutWord takes the first word off text, without the quotes that hold it together.
func cutWord(text string) (word, rest string) {
	var letters []byte
	var quote byte
	for i := range len(text) {
		switch char := text[i]; {
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == ' ' || char == '\t'):
			return string(letters), strings.TrimSpace(text[i:])
		default:
			letters = append(letters, char)
		}
	}
	return string(letters), ""
}
