package rank

import (
	"strings"
	"testing"
	"time"
)

func TestHowLongAnUnfinishedLineLingers(t *testing.T) {
	text := func(size int) string { return strings.Repeat("x", size) }
	for name, c := range map[string]struct {
		linger linger
		reads  []string
		want   time.Duration
	}{
		"a whole line":             {reads: []string{"line\n"}},
		"a prompt":                 {reads: []string{"name? "}, want: promptLinger},
		"a prompt below a banner":  {reads: []string{text(3000) + "\nname? "}, want: promptLinger},
		"a block of stdio":         {reads: []string{"line\n" + text(1019)}, want: blockLinger},
		"a block of C++":           {reads: []string{text(8191)}, want: blockLinger},
		"a block that goes on":     {reads: []string{text(4096), "x"}, want: blockLinger},
		"a block cut within CRLF":  {reads: []string{text(4095) + "\r"}, want: blockLinger},
		"a bar below a block":      {reads: []string{text(5000) + "\n\r10%"}, want: promptLinger},
		"a bar after a block":      {reads: []string{text(4096), "10%\r"}, want: promptLinger},
		"a block of the only rank": {linger: linger{alone: true}, reads: []string{text(4096)}, want: promptLinger},
		"more of an open line":     {linger: linger{midLine: true}, reads: []string{"."}},
		"the line after that":      {linger: linger{midLine: true}, reads: []string{".\nname? "}, want: promptLinger},
		"a console's echo":         {linger: linger{eager: true}, reads: []string{"r"}},
		"a tagged prompt":          {linger: linger{tagged: true}, reads: []string{"na", "me? "}, want: blockLinger},
		"a tagged bar":             {linger: linger{tagged: true}, reads: []string{"\r10%"}, want: promptLinger},
		"a very long line":         {reads: []string{text(maxLinger)}},
	} {
		start, waited := time.Now(), time.Duration(0)
		var tail []byte
		read := func(fresh string) {
			tail = append(tail, fresh...)
			tail = tail[c.linger.sendable(tail, len(fresh), start.Add(waited)):]
		}
		for _, fresh := range c.reads {
			read(fresh)
		}
		for ; len(tail) > 0 && waited < time.Minute; read("") {
			waited += time.Millisecond
		}
		if waited != c.want {
			t.Errorf("%s waited %s, want %s", name, waited, c.want)
		}
	}
}
