package pmi2

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/pmi"
)

// headerSize is the width of the decimal length before each message, which so bounds it.
const headerSize = 6

// Begins reports whether a message that starts with this byte is PMI-2's.
func Begins(first byte) bool { return first == ' ' || first >= '0' && first <= '9' }

// Serve handles the first request in data and returns its length, or 0 when it is not all there yet.
// After an error the connection is of no more use.
func Serve(link *pmi.Link, data []byte) (int, error) {
	if len(data) < headerSize {
		return 0, nil
	}
	length, err := strconv.ParseUint(strings.TrimSpace(string(data[:headerSize])), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is no PMI-2 length", data[:headerSize])
	}
	size := headerSize + int(length)
	if len(data) < size {
		return 0, nil
	}
	pairs, err := parse(string(data[headerSize:size]))
	if err != nil {
		return 0, err
	}
	return size, request{link: link, pairs: pairs, fields: index(pairs)}.serve()
}

// parse splits a body into its pairs, of which the first is the command.
func parse(body string) ([]job.KeyValue, error) {
	if !strings.HasPrefix(body, "cmd=") || strings.Contains(body, "\x00") {
		return nil, fmt.Errorf("%.40q is no PMI-2 command", body)
	}
	var pairs []job.KeyValue
	for body != "" {
		key, rest, _ := strings.Cut(body, "=")
		end := valueEnd(rest)
		if end < 0 {
			return nil, errors.New("a PMI-2 field does not end with a semicolon")
		}
		pairs = append(pairs, job.KeyValue{Key: key, Value: strings.ReplaceAll(rest[:end], ";;", ";")})
		body = rest[end+1:]
	}
	return pairs, nil
}

// valueEnd finds the first semicolon that is not doubled.
func valueEnd(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] != ';' {
			continue
		}
		if !strings.HasPrefix(text[i:], ";;") {
			return i
		}
		i++
	}
	return -1
}

// index returns the first value of each key.
func index(pairs []job.KeyValue) pmi.Fields {
	fields := make(pmi.Fields, len(pairs))
	for _, pair := range pairs {
		if _, seen := fields[pair.Key]; !seen {
			fields[pair.Key] = pair.Value
		}
	}
	return fields
}

type request struct {
	link   *pmi.Link
	pairs  []job.KeyValue
	fields pmi.Fields
}

// succeed replies with the given keys and values, in turn.
func (r request) succeed(fields ...string) { r.reply(append([]string{"rc", "0"}, fields...)) }

func (r request) fail(reason string) { r.reply([]string{"rc", "1", "errmsg", reason}) }

func (r request) result(err error) {
	if err != nil {
		r.fail(err.Error())
		return
	}
	r.succeed()
}

func (r request) found(value string, found bool) {
	if !found {
		r.succeed("found", "FALSE")
		return
	}
	r.succeed("found", "TRUE", "value", value)
}

func (r request) reply(fields []string) {
	head := []string{"cmd", r.fields["cmd"] + "-response"}
	if thread, threaded := r.fields["thrid"]; threaded {
		head = append(head, "thrid", thread)
	}
	var body strings.Builder
	for fields = append(head, fields...); len(fields) > 0; fields = fields[2:] {
		body.WriteString(fields[0] + "=" + strings.ReplaceAll(fields[1], ";", ";;") + ";")
	}
	r.link.Write(fmt.Appendf(nil, "%-*d%s", headerSize, body.Len(), body.String()))
}
