package client

import (
	"bufio"
	"net"
	"strings"
	"testing"
)

// deafConn takes every request.
type deafConn struct{ net.Conn }

func (deafConn) Write(request []byte) (int, error) { return len(request), nil }

func FuzzReply(f *testing.F) {
	f.Add("cmd=get_result rc=0 msg=success value=a b=c\n")
	f.Add("cmd=get_result rc=-1 msg=key_not_found value=unknown\n")
	f.Add("cmd=get_result rc=0 value=cut short")
	f.Fuzz(func(t *testing.T, replies string) {
		c := &Client{conn: deafConn{}, replies: bufio.NewReader(strings.NewReader(replies))}
		value, err := c.Get("key")
		line, _, whole := strings.Cut(replies, "\n")
		failed := strings.HasPrefix(line, "cmd=get_result rc=-")
		if err == nil && (!whole || failed || !strings.HasSuffix(line, value)) {
			t.Errorf("took %q from %q", value, replies)
		}
	})
}
