package pmi1

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"mpishim/pmi"
)

const (
	// maxLine holds a barrier that lists a million ranks.
	maxLine = 8 << 20
	// maxSpawn bounds all the lines of one spawn together.
	maxSpawn = 2 << 20
)

// Serve handles the first request in data and returns its length, or 0 when it is not all there yet.
// After an error the connection is of no more use.
func Serve(link *pmi.Link, data []byte) (int, error) {
	if bytes.HasPrefix(data, []byte(spawnStart)) {
		return serveSpawn(link, data)
	}
	line, _, whole := bytes.Cut(data, []byte("\n"))
	if len(line) > maxLine {
		return 0, fmt.Errorf("a line is longer than %d bytes", maxLine)
	}
	if !whole {
		return 0, nil
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return len(line) + 1, nil
	}
	if serveGet(link, line) {
		return len(line) + 1, nil
	}
	fields := parseLine(string(line))
	if fields["cmd"] == "" || bytes.IndexByte(line, 0) >= 0 {
		return 0, fmt.Errorf("%.40q is no PMI command", line)
	}
	return len(line) + 1, request{link, fields}.serve()
}

// parseLine splits a line at spaces. No client quotes, so a field of free text runs on until another
// field of its command begins.
func parseLine(line string) pmi.Fields {
	fields := pmi.Fields{}
	textKey, textStart, offset := "", 0, 0
	for word := range strings.SplitSeq(line, " ") {
		key, value, isField := strings.Cut(word, "=")
		_, seen := fields[key]
		switch {
		case textKey != "" && (!isField || seen || !endsText(textKey, key)):
			fields[textKey] = line[textStart : offset+len(word)]
		case isField:
			fields[key], textKey = value, ""
			if key == "value" || key == "service" || key == "port" || key == "message" {
				textKey, textStart = key, offset+len(key)+1
			}
		}
		offset += len(word) + 1
	}
	return fields
}

func endsText(textKey, key string) bool {
	switch textKey {
	case "value":
		return key == "key" || key == "kvsname"
	case "message":
		return key == "exitcode"
	}
	return key == "service" || key == "port"
}

var errUnknownClient = errors.New("the client has not said which rank it is")

type request struct {
	link   *pmi.Link
	fields pmi.Fields
}

// reply writes one line; format holds its fields, from the command's name on.
func (r request) reply(format string, args ...any) {
	r.link.Write(append(fmt.Appendf([]byte("cmd="), format, args...), '\n'))
}

// result writes a reply that is only success or failure. A reason must have no spaces.
func (r request) result(name string, ok bool, reason string) {
	if ok {
		r.reply("%s rc=0", name)
		return
	}
	r.reply("%s rc=1 msg=%s", name, reason)
}

// found writes a reply that has a value or is a miss. The value comes last, as it may hold spaces.
func (r request) found(name, field string) func(string, bool) {
	return func(value string, found bool) {
		// Other protocols can store a line break, which this one cannot carry.
		if !found || strings.Contains(value, "\n") {
			r.result(name, false, "not_found")
			return
		}
		r.reply("%s rc=0 %s=%s", name, field, value)
	}
}
