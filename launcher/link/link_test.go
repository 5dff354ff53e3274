package link

import (
	"bytes"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"mpishim/job"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/wire"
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
	for _, body := range append(bodies(), Open{Inheritance: job.Inheritance{Env: job.Env{"RAW=\xff\n\x01"}}}) {
		if body == ping(false) {
			continue
		}
		near.Send(Message{Host: AllHosts, Job: 7, Body: body})
		if got := receive(t, far); got.Host != AllHosts || got.Job != 7 || !reflect.DeepEqual(got.Body, body) {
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

func TestNothingOvertakesControl(t *testing.T) {
	l := &Link{control: mailbox.New[Message](), bulk: mailbox.New[Message]()}
	const rounds = 100
	go func() {
		for round := range rounds {
			time.Sleep(10 * time.Microsecond) // so that both come while the queues are being found empty
			l.Send(Message{Host: round, Body: Start{}})
			l.Send(Message{Host: round, Body: Input{}})
		}
	}()
	for started, fed := -1, -1; fed < rounds-1; {
		switch m, ok := l.next(); {
		case !ok:
		case !m.bulk():
			started = m.Host
		default:
			if fed = m.Host; fed > started {
				t.Errorf("in round %d Input came before Start", fed)
			}
		}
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

func TestASilentLinkIsNamedAndCutOnlyAtItsLimit(t *testing.T) {
	noLimit, limit, ignore := Silence{Notice: time.Minute}, Silence{Notice: time.Minute, Limit: 5 * time.Minute}, func(time.Duration) {}
	for name, c := range map[string]struct {
		silence Silence
		act     func(far *Link)
		want    string
	}{
		"silent":              {noLimit, func(*Link) {}, "1m0s"},
		"silent with a limit": {limit, func(*Link) {}, "1m0s cut"},
		"back after a pause":  {noLimit, func(far *Link) { time.Sleep(20 * time.Minute); far.Watch(noLimit, ignore) }, "1m0s 0s"},
		"pinging":             {limit, func(far *Link) { far.Watch(noLimit, ignore) }, ""},
		"suspended":           {limit, func(far *Link) { far.Send(Message{Body: Suspend(true)}) }, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := pair(t)
			events := make(chan string, 8)
			for l, last := range map[*Link]string{near: "cut", far: ""} {
				go func() {
					for _, err := l.Receive(); err == nil; {
						_, err = l.Receive()
					}
					events <- last
				}()
			}
			near.Watch(c.silence, func(silent time.Duration) { events <- silent.String() })
			c.act(far)
			time.Sleep(time.Hour)
			var got string
			for len(events) > 0 {
				got += " " + <-events
			}
			if got = strings.Join(strings.Fields(got), " "); got != c.want {
				t.Errorf("a link that is %s: %q, want %q", name, got, c.want)
			}
		})
	}
}

func TestAMessageOverTheLimitEndsTheLink(t *testing.T) {
	near, far := pair(t)
	far.incoming.limit = 1 << 20
	for range 3 {
		near.Send(Message{Body: Input{Data: make([]byte, 1<<20-1000)}})
		receive(t, far)
	}
	near.Send(Message{Body: Input{Data: make([]byte, 1<<20)}})
	if _, err := far.Receive(); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

type recording struct{ bytes.Buffer }

func (*recording) Close() error { return nil }

// Whatever arrives, Receive ends, and yields nothing but messages.
func FuzzReceive(f *testing.F) {
	outgoing := newFrames()
	for _, body := range append(bodies(), Output{Data: []byte("text")}, Input{Payload: Payload{Follows: 3}}, Greeting{Facts: &job.Facts{Arch: "x86_64"}}) {
		var w recording
		if err := outgoing.write(&w, Message{Host: 1, Body: body}); err != nil {
			f.Fatal(err)
		}
		f.Add(w.Bytes())
	}
	f.Add([]byte{0x7f, 0xff, 0xff, 0xff, 0x80, 0, 0, 0, 0}) // announces 2 GB
	f.Fuzz(func(t *testing.T, data []byte) {
		l := New(&recording{*bytes.NewBuffer(data)})
		for count := 0; ; count++ {
			if _, err := l.Receive(); err != nil {
				return
			}
			if count > len(data) {
				t.Fatal("messages come from nowhere")
			}
		}
	})
}

func TestTheBuildNamesTheMessagesAsTheyAre(t *testing.T) {
	if shape, err := wire.Shape(append(bodies(), header{})...); shape != messageShape {
		t.Errorf("the messages have changed: set messageShape to %q (%v)", shape, err)
	}
}

func TestBuildsAreToldApart(t *testing.T) {
	for other, want := range map[Build]bool{"aa-1": true, "aa": true, "aa-2": false, "bb-1": false, "bb": false, "": false} {
		if got := Build("aa-1").Fits(other); got != want {
			t.Errorf("aa-1 fits %q: %v", other, got)
		}
	}
}
