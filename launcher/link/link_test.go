package link

import (
	"bytes"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"mpishim/job"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func pair(t *testing.T) (near, far *Link) {
	t.Helper()
	a, b := net.Pipe()
	near, far = New(a), New(b)
	t.Cleanup(near.Close)
	t.Cleanup(far.Close)
	return near, far
}

func receive(t *testing.T, l *Link) Message {
	t.Helper()
	m, err := l.Receive()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryBodyCrosses(t *testing.T) {
	near, far := pair(t)
	for _, body := range append(bodies(), Setup{Env: job.Env{"RAW=\xff\n\x01"}}) {
		if body == ping(false) {
			continue
		}
		near.Send(Message{Host: AllHosts, Body: body})
		if got := receive(t, far); got.Host != AllHosts || !reflect.DeepEqual(got.Body, body) {
			t.Errorf("sent %#v, got %#v", body, got)
		}
	}
}

func TestControlOvertakesOutputButDoneDoesNot(t *testing.T) {
	near, far := pair(t)
	const pieces = 20
	for range pieces {
		near.Send(Message{Body: Output{Data: make([]byte, bufferSize)}})
	}
	near.Send(Message{Body: Done{}})
	near.Send(Message{Body: Abort{Code: 7}})
	places := map[reflect.Type]int{}
	for place := range pieces + 2 {
		places[reflect.TypeOf(receive(t, far).Body)] = place
	}
	if abort, done := places[reflect.TypeFor[Abort]()], places[reflect.TypeFor[Done]()]; abort > 1 || done != pieces+1 {
		t.Errorf("Abort came at %d and Done at %d", abort, done)
	}
}

func TestEqualFactsCrossOnce(t *testing.T) {
	near, far := pair(t)
	var got []*job.Facts
	for _, arch := range []string{"x86_64", "aarch64", "x86_64"} {
		facts := &job.Facts{Arch: arch}
		near.Send(Message{Body: Greeting{Facts: facts, Digest: DigestOf(facts)}})
		greeting, _ := receive(t, far).Body.(Greeting)
		got = append(got, greeting.Facts)
	}
	if got[0] != got[2] || got[0].Arch != "x86_64" || got[1].Arch != "aarch64" {
		t.Errorf("got %p %p %p", got[0], got[1], got[2])
	}
}

func TestOnlyASilentLinkIsCut(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(far *Link)
		cut     bool
	}{
		"silent":    {func(*Link) {}, true},
		"pinging":   {func(far *Link) { far.Watch(time.Minute) }, false},
		"suspended": {func(far *Link) { far.Send(Message{Body: Suspend(true)}) }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := pair(t)
			failures := make(chan error, 2)
			for _, l := range []*Link{near, far} {
				go func() {
					for {
						if _, err := l.Receive(); err != nil {
							failures <- err
							return
						}
					}
				}()
			}
			c.prepare(far)
			near.Watch(time.Minute)
			time.Sleep(time.Hour)
			if cut := len(failures) > 0; cut != c.cut {
				t.Errorf("a %s link: cut = %v", name, cut)
			}
		})
	}
}

func TestOnlyTheJobsSecretGetsThrough(t *testing.T) {
	secret := NewSecret()
	listener, err := Listen(secret, "", "127.0.0.1", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go listener.Serve(func(l *Link, first Message) {
		l.Send(first)
		_, _ = l.Receive()
	})
	if _, err := Dial(NewSecret(), listener.Addresses, time.Minute); err == nil || !strings.Contains(err.Error(), "does not belong") {
		t.Errorf("another job's secret: %v", err)
	}

	stranger, err := Listen(NewSecret(), "", "127.0.0.1", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	go stranger.Serve(func(*Link, Message) { t.Error("a stranger took the call") })
	l, err := Dial(secret, append(stranger.Addresses, listener.Addresses...), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	long := Call{Name: strings.Repeat("n", 3*maxFrame)}
	l.Send(Message{Body: long})
	if echo := receive(t, l); !reflect.DeepEqual(echo.Body, long) {
		t.Error("a message of several frames changed on the way")
	}
}

type wire struct{ bytes.Buffer }

func (*wire) Close() error { return nil }

func sealedText(t testing.TB, key []byte, text string) []byte {
	var w wire
	s, err := newSealed(&w, key, key)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = s.Write([]byte(text))
	return w.Bytes()
}

// Whatever arrives, nothing but the sealed text is ever read, and that at most once.
func FuzzSealed(f *testing.F) {
	const text = "TOKEN=private"
	key := make([]byte, 32)
	frame := sealedText(f, key, text)
	if bytes.Contains(frame, []byte("private")) {
		f.Fatal("the text crosses in the clear")
	}
	f.Add(frame)
	f.Add(bytes.Repeat(frame, 2))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		var w wire
		w.Write(data)
		s, _ := newSealed(&w, key, key)
		want := ""
		if bytes.HasPrefix(data, frame) {
			want = text
		}
		if got, _ := io.ReadAll(s); string(got) != want {
			t.Errorf("read %q, want %q", got, want)
		}
	})
}
