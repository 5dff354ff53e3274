package wireup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"mpishim/job"
	"mpishim/launcher/poll"
	"mpishim/pmi"
	"mpishim/pmi/client"
	"mpishim/pmi/pmitest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start returns a Server for a world on one host, and what it reports.
func start(t *testing.T, world *job.World) (*Server, <-chan string) {
	t.Helper()
	reports := make(chan string, 16)
	var poller poll.Loop
	t.Cleanup(poller.Close)
	s := New(Config{
		Poller: &poller,
		Facts:  &job.Facts{Topology: job.Topology{CPUs: make([]job.CPU, 2)}}, Env: job.Env{"TMPDIR=" + t.TempDir()},
		Send: func(*pmi.Up) {}, Waiting: func(int) {},
		Abort: func(id job.RankID, code int, _ string) { reports <- fmt.Sprint("abort ", id.Rank, code) },
		Warn:  func(_ job.RankID, text string) { reports <- text },
	})
	t.Cleanup(s.Close)
	must(t, s.AddWorld(world))
	return s, reports
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func attach(t *testing.T, s *Server, rank int, given ...string) (job.Env, *os.File) {
	t.Helper()
	env, socket, err := s.Attach(job.RankID{Rank: rank}, given)
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return env, socket
}

func TestRanksExchangeKeysThroughTheClient(t *testing.T) {
	const size = 8
	s, _ := start(t, pmitest.World(0, make([]int, size)...))
	var ranks errgroup.Group
	for rank := range size {
		env, socket := attach(t, s, rank)
		ranks.Go(func() error {
			c, err := client.Open(socket, env)
			if err != nil {
				return err
			}
			err = errors.Join(c.Put(fmt.Sprint(c.Rank()), fmt.Sprint("from ", c.Rank())), c.Barrier())
			next := fmt.Sprint((c.Rank() + 1) % c.Size())
			if got, getErr := c.Get(next); got != "from "+next {
				return fmt.Errorf("rank %d got %q: %w", rank, got, errors.Join(err, getErr))
			}
			if _, missErr := c.Get("missing"); missErr == nil {
				return errors.New("a missing key was found")
			}
			return errors.Join(err, c.Finalize())
		})
	}
	must(t, ranks.Wait())
	if stage := s.Exited(job.RankID{Rank: 3}); stage != job.StageFinalized {
		t.Errorf("stage %d", stage)
	}
	reached := s.Milestones()
	for stage := job.StageInit; stage <= job.StageFinalized; stage++ {
		if reached[stage].Ranks != size || !reached[stage].Last.After(reached[stage-1].Last) {
			t.Errorf("the milestones are %v", reached)
		}
	}
}

func TestAnAbortIsReportedBeforeExitedReturns(t *testing.T) {
	const size = 100
	s, reports := start(t, pmitest.World(0, make([]int, size)...))
	for rank := range size {
		_, socket := attach(t, s, rank)
		_, err := socket.WriteString("cmd=init pmi_version=1 pmi_subversion=1\ncmd=abort exitcode=7\n")
		must(t, errors.Join(err, socket.Close()))
		if stage := s.Exited(job.RankID{Rank: rank}); stage != job.StageInit || len(reports) != 1 || <-reports != fmt.Sprint("abort ", rank, 7) {
			t.Fatalf("rank %d exited at stage %d without its abort", rank, stage)
		}
	}
}

func TestASlowReaderGetsEveryReplyAndHoldsUpNobody(t *testing.T) {
	const count = 5000
	s, _ := start(t, pmitest.World(0, 0, 0))
	_, slow := attach(t, s, 0)
	value := strings.Repeat("v", 1000)
	_, err := slow.WriteString("cmd=put key=k value=" + value + "\n" + strings.Repeat("cmd=get key=k\n", count))
	must(t, err)
	env, socket := attach(t, s, 1)
	_, err = client.Open(socket, env)
	must(t, err)
	want := "cmd=put_result rc=0\n" + strings.Repeat("cmd=get_result rc=0 value="+value+"\n", count)
	got := make([]byte, len(want))
	if _, err := io.ReadFull(slow, got); err != nil || string(got) != want {
		t.Errorf("the replies are damaged; error %v", err)
	}
}

func TestBadMessagesCloseOnlyTheirConnection(t *testing.T) {
	s, reports := start(t, pmitest.World(0, 0, 0))
	for _, message := range []string{
		strings.Repeat("\xff", 16), "\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x00\x00\x00\x00\x00\x00x",
		"cmd=get_maxes\n", "cmd=initack pmiid=2\n", "13    cmd=finalize;",
	} {
		conn, err := net.Dial("tcp", s.listener.Addr().String())
		must(t, err)
		_, err = io.WriteString(conn, message)
		must(t, err)
		if reply, _ := io.ReadAll(conn); len(reply) > 0 || len(reports) > 0 {
			t.Errorf("%q got %q and %d reports", message, reply, len(reports))
		}
		must(t, conn.Close())
	}

	_, careless := attach(t, s, 0)
	_, err := careless.WriteString("a script's log line\n")
	must(t, err)
	if report := <-reports; !strings.Contains(report, "a script's log line") {
		t.Errorf("the warning is %q", report)
	}

	_, healthy := attach(t, s, 1)
	for _, b := range []byte("cmd=get_appnum\n") {
		_, err := healthy.Write([]byte{b})
		must(t, err)
	}
	if reply, err := bufio.NewReader(healthy).ReadString('\n'); reply != "cmd=appnum rc=0 appnum=0\n" {
		t.Errorf("the healthy rank got %q, %v", reply, err)
	}
}

func TestOnlyAnOpenConnectionHasAnOwner(t *testing.T) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer func() { _ = listener.Close() }()
	to := listener.Addr().(*net.TCPAddr)
	firstChoice := func(from, to *net.TCPAddr) (uint32, error) { return ownerOf(from, to, func() bool { return true }) }
	for name, find := range map[string]func(from, to *net.TCPAddr) (uint32, error){"first choice": firstChoice, "table": ownerByTable} {
		conn, err := net.DialTCP("tcp4", nil, to)
		must(t, err)
		from := conn.LocalAddr().(*net.TCPAddr)
		if owner, err := find(from, to); err != nil || owner != uint32(os.Geteuid()) {
			t.Errorf("%s: owner %d, %v", name, owner, err)
		}
		must(t, conn.Close())
		if owner, err := find(from, to); err == nil {
			t.Errorf("%s: a closed connection belongs to %d", name, owner)
		}
	}
}

func TestClientsThatAskWithoutEndOrFallSilentHoldUpNobody(t *testing.T) {
	const size = 6
	s, _ := start(t, pmitest.World(0, make([]int, size)...))
	s.throttle.width = 1
	var ranks errgroup.Group
	for rank := range size {
		env, socket := attach(t, s, rank)
		ranks.Go(func() error {
			c, err := client.Open(socket, env)
			if err != nil {
				return err
			}
			for range 3 * eagerAfter {
				_, _ = c.Get("missing")
			}
			if err = c.Put(fmt.Sprint(rank), "done"); rank%2 == 0 {
				return err // it keeps its connection
			}
			for other := 0; other < size; {
				if value, _ := c.Get(fmt.Sprint(other)); value == "done" {
					other++
				}
			}
			return err
		})
	}
	must(t, ranks.Wait())
}

func TestOversizedMessagesAreRefusedWithTheirLimit(t *testing.T) {
	s, reports := start(t, pmitest.World(0, 0, 0, 0))
	for rank, c := range []struct{ message, want string }{
		{"cmd=put key=k value=" + strings.Repeat("v", 8<<20), "a line is longer than 8388608 bytes"},
		{"mcmd=spawn\n" + strings.Repeat("arg1="+strings.Repeat("v", 1<<19)+"\n", 5), "2097152 bytes"},
		{"cmd=put key=k value=" + strings.Repeat("v", 1000) + "\n" + strings.Repeat("cmd=get kvsname=w0 key=k\n", 270_000), "limit of 256 MiB of replies"},
	} {
		_, socket := attach(t, s, rank)
		_, _ = socket.WriteString(c.message) // the connection may close first
		if report := <-reports; !strings.Contains(report, c.want) {
			t.Errorf("the warning is %q, want %q", report, c.want)
		}
	}
}
