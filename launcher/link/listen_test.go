package link

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

// patience is shorter than handshakeLimit, so that a call which waits for strangers to time out fails.
const patience = handshakeLimit * 3 / 4

// echo listens on loopback, returns each caller's first message, and passes it on.
func echo(t *testing.T, secret Secret) (address string, admitted <-chan Message) {
	t.Helper()
	listener, err := Listen(secret, "", "127.0.0.1", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	calls := make(chan Message, 8)
	go listener.Serve(func(l *Link, first Message) {
		calls <- first
		l.Send(first)
		_, _ = l.Receive()
	})
	return listener.Addresses[0], calls
}

func connect(t *testing.T, address string, words []byte) net.Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	_, _ = conn.Write(words) // the listener may have hung up
	return conn
}

func wantSilence(t *testing.T, what string, conn net.Conn) {
	t.Helper()
	if answer, err := io.ReadAll(conn); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%s got %q, %v; want a hang-up", what, answer, err)
	}
}

func call(t *testing.T, secret Secret, addresses ...string) {
	t.Helper()
	l, err := Dial(secret, addresses, patience)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	long := Call{Name: strings.Repeat("n", (framesPerWrite+2)*maxText)}
	l.Send(Message{Body: long})
	if echo := receive(t, l); !reflect.DeepEqual(echo.Body, long) {
		t.Error("a message of several frames changed on the way")
	}
}

func openingWith(secret Secret) []byte {
	var said bytes.Buffer
	_, _ = secret.call(streamsOf{strings.NewReader(""), &said, nil}) // nobody answers
	return said.Bytes()
}

type streamsOf struct {
	io.Reader
	io.Writer
	io.Closer
}

func TestOnlyTheJobsSecretGetsThrough(t *testing.T) {
	secret := NewSecret()
	ours, _ := echo(t, secret)
	theirs, admitted := echo(t, NewSecret())
	if _, err := Dial(secret, []string{theirs}, patience); !errors.Is(err, errStranger) {
		t.Errorf("another job's secret: %v", err)
	}
	call(t, secret, theirs, ours)

	wantSilence(t, "a wrong secret", connect(t, theirs, openingWith(NewSecret())))
	wantSilence(t, "garbage", connect(t, theirs, bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 100)))
	if len(admitted) > 0 {
		t.Error("a stranger was admitted")
	}
}

func TestAnEmptySecretOpensNothing(t *testing.T) {
	address, _ := echo(t, "")
	if _, err := Secret("").check(opening{}); err == nil || !strings.Contains(err.Error(), "without the job's secret") {
		t.Errorf("the listener: %v", err)
	}
	if _, err := Dial("", []string{address}, patience); err == nil || errors.Is(err, errStranger) {
		t.Errorf("the caller called: %v", err)
	}
}

// A tap records both directions of a connection.
type tap struct {
	net.Conn
	sent, received bytes.Buffer
}

func (t *tap) Read(buffer []byte) (int, error) { return io.TeeReader(t.Conn, &t.received).Read(buffer) }
func (t *tap) Write(data []byte) (int, error)  { return io.MultiWriter(&t.sent, t.Conn).Write(data) }

func TestARecordedCallIsOfNoUse(t *testing.T) {
	secret := NewSecret()
	address, admitted := echo(t, secret)
	recorded := &tap{Conn: connect(t, address, nil)}
	conn, err := secret.call(recorded)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = conn.Write([]byte("private"))
	if bytes.Contains(recorded.sent.Bytes(), []byte("private")) {
		t.Error("the text crosses in the clear")
	}
	wantSilence(t, "a replay", connect(t, address, recorded.sent.Bytes()))

	// Another of the job's listeners has not seen the opening, and answers with a key of its own.
	other, admittedThere := echo(t, secret)
	answer, err := io.ReadAll(connect(t, other, recorded.sent.Bytes()))
	if len(answer) > openingSize || errors.Is(err, os.ErrDeadlineExceeded) || len(admitted)+len(admittedThere) > 0 {
		t.Errorf("a replay elsewhere got %d bytes, %v", len(answer), err)
	}
	if _, err := secret.call(streamsOf{&recorded.received, io.Discard, nil}); !errors.Is(err, errStranger) {
		t.Errorf("a replayed answer: %v", err)
	}
}

func TestIdleStrangersHoldUpNobody(t *testing.T) {
	secret := NewSecret()
	address, _ := echo(t, secret)
	oldest := connect(t, address, []byte("x"))
	for range 300 {
		connect(t, address, nil)
		connect(t, address, []byte("x"))
	}
	call(t, secret, address)
	wantSilence(t, "the oldest stranger", oldest)
}

func BenchmarkHandshake(b *testing.B) {
	secret := NewSecret()
	for b.Loop() {
		near, far := net.Pipe()
		go func() {
			var o opening
			_, _ = io.ReadFull(far, o[:])
			if handshake, err := secret.check(o); err == nil {
				_, _ = answer(far, handshake)
			}
		}()
		if _, err := secret.call(near); err != nil {
			b.Fatal(err)
		}
	}
}
