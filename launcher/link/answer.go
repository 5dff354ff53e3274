package link

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"mpishim/internal/intset"
)

// Behind a remote shell that passes on no stdin, the link is a TCP connection. The agent makes up the secret and
// prints it with its addresses, since its stdout is the only private way between the two hosts.

// ErrNoStdin is an agent's error when its stdin has ended before its parent's first message.
var ErrNoStdin = errors.New("the remote shell passes on no standard input")

const answerMark = "\x00mpishim answers at\n"

// AwaitParent is the agent's end. It returns the link and the parent's first message.
func AwaitParent(stdout io.Writer, interfaceName string, ports intset.Set, limit time.Duration) (*Link, Message, error) {
	secret := NewSecret()
	listener, err := Listen(secret, interfaceName, "", ports)
	if err != nil {
		return nil, Message{}, err
	}
	defer listener.Close()
	type call struct {
		link  *Link
		first Message
	}
	calls := make(chan call, 1)
	go listener.Serve(func(l *Link, first Message) {
		select {
		case calls <- call{l, first}:
		default:
			l.Close()
		}
	})
	if _, err := fmt.Fprintf(stdout, "%s%s %s\n", answerMark, secret, strings.Join(listener.Addresses, " ")); err != nil {
		return nil, Message{}, err
	}
	select {
	case parent := <-calls:
		return parent.link, parent.first, nil
	case <-time.After(limit):
		return nil, Message{}, fmt.Errorf("the launcher did not call within %s", limit)
	}
}

// CallChild is the parent's end. On failure it returns the end of what was printed instead.
func CallChild(stdout io.Reader, limit time.Duration) (*Link, string, error) {
	lines, chatter := bufio.NewScanner(io.LimitReader(stdout, maxChatter)), ""
	for lines.Scan() && !strings.HasSuffix(lines.Text()+"\n", answerMark) {
		chatter = lines.Text()
	}
	var words []string
	if lines.Scan() {
		words = strings.Fields(lines.Text())
	}
	if len(words) < 2 {
		return nil, chatter, cmp.Or(lines.Err(), io.EOF)
	}
	l, err := Dial(Secret(words[0]), words[1:], limit)
	if err != nil {
		return nil, "", fmt.Errorf("%w, and %w", ErrNoStdin, err)
	}
	return l, "", nil
}
