package stacks

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for printed, want := range map[string]string{
		"TID 7:\n#0  0x00007f3a poll@GLIBC_2.2.5\n#1  0x00007f3b\n#2  0x000055aa main\n": "poll ?? main",
		"[Switching to thread 1]\n#0  0x7f3a in poll () from /lib/libc.so.6\n" +
			"#0  0x7f3a in poll () from /lib/libc.so.6\n#1  wait_here (n=1) at a.c:3\n#2  0x55aa in main ()\n": "poll wait_here main",
		"ptrace: Operation not permitted.\nNo stack.\n": "",
	} {
		if got := strings.Join(parse(printed), " "); got != want {
			t.Errorf("parse(%q) = %q, want %q", printed, got, want)
		}
	}
}
