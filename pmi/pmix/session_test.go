package pmix

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

// A client is the far end of a Session, and the Site of its Server.
type client struct {
	job     *pmitest.Job
	session *Session
	replies [][]byte
	timers  []func()
}

func (c *client) Write(data []byte)               { c.replies = append(c.replies, data) }
func (c *client) Acknowledge()                    {}
func (c *client) Describe(*pmi.World) Description { return Description{HostName: "here"} }
func (c *client) RemoveFile(job.RankID, string)   {}
func (c *client) RemoveFolder(string, bool)       {}
func (c *client) Finalized(job.RankID)            {}
func (c *client) After(_ time.Duration, expire func()) func() {
	c.timers = append(c.timers, expire)
	return func() {}
}

func handshake(kind byte, world string, rank uint32, version string, bufferType byte) []byte {
	body := append(append(message("native\x00").uint32(0), kind), world+"\x00"...)
	body = append(append(body.uint32(rank), version+"\x00v3\x00"...), bufferType)
	header := binary.NativeEndian.AppendUint32(bytes.Repeat([]byte{0xff}, 8), uint32(len(body)))
	return slices.Concat(header, make([]byte, 4), body)
}

// dial opens a session on the first of two hosts, which have one rank each.
func dial(greeting []byte) (*client, error) {
	c := &client{job: pmitest.New(0, 1)}
	c.session = NewServer(c.job.Hosts[0], c).Open(c)
	_, err := c.session.Serve(greeting)
	return c, err
}

func connect(t *testing.T, version string) *client {
	t.Helper()
	c, err := dial(handshake(0, "w0", 0, version, 1))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// ask returns the body of the reply, or nil when there is none yet.
func (c *client) ask(body message) (message, error) {
	c.replies = nil
	_, err := c.session.Serve(append(message(nil).uint32(0).uint32(101).uint32(uint32(len(body))).uint32(0), body...))
	if c.job.Settle(); len(c.replies) == 0 {
		return nil, err
	}
	return c.replies[0][headerSize:], err
}

func start(c command) message { return append(message(nil).item(), byte(c)) }

func get(world string, rank uint32) message {
	return start(commandGet).item().string(world).item().uint32(rank)
}

func (m message) info(key string, kind dataType) message { return m.string(key).uint32(0).kind(kind) }

func TestTheHandshakeAdmitsOnlyThisHostsRanks(t *testing.T) {
	for name, c := range map[string]struct {
		greeting []byte
		want     string
	}{
		"a rank":              {handshake(0, "w0", 0, "5.0.8", 1), "0000000000000000"},
		"another host's rank": {handshake(0, "w0", 1, "5.0.8", 1), "fffffff4"},
		"no such rank":        {handshake(0, "w0", rankWildcard, "5.0.8", 1), "fffffff4"},
		"another job's rank":  {handshake(0, "other", 0, "5.0.8", 1), "fffffff4"},
		"a debugging build":   {handshake(0, "w0", 0, "5.0.8", 2), "fffffff4"},
		"a tool":              {handshake(3, "w0", 0, "5.0.8", 1), "ffffffd1"},
	} {
		client, err := dial(c.greeting)
		if got := hex.EncodeToString(slices.Concat(client.replies...)); got != c.want || (err == nil) != (name == "a rank") {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, c.want)
		}
	}
}

func TestRequestsThatCannotBeServedAreAnsweredAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		request message
		want    status
	}{
		"an unknown command":     {start(99), statusNotSupported},
		"an unknown type":        {start(commandFence).list(0).list(1).info("key", 499), statusNotSupported},
		"job control":            {start(commandJobControl).list(0).list(1).info("pmix.jctrl.kill", typeUndefined), statusNotSupported},
		"a stranger in a fence":  {start(commandFence).list(1).proc(proc{"other", 0}).list(0), statusBadParameter},
		"a fence without caller": {start(commandFence).list(1).proc(proc{"w0", 1}).list(0), statusBadParameter},
		"an unknown world":       {get("other", 0).list(0), statusNotFound},
		"an unknown rank":        {get("w0", 2).list(0), statusNotFound},
		"no commit and no wait":  {get("w0", 1).list(1).info("pmix.immediate", typeUndefined), statusNotFound},
	} {
		if got, err := connect(t, "5.0.8").ask(c.request); err != nil || !bytes.Equal(got, message(nil).status(c.want)) {
			t.Errorf("%s: got %x and %v, want status %d", name, got, err, c.want)
		}
	}
}

func TestMalformedMessagesAreErrors(t *testing.T) {
	nested := start(commandFence).list(0).list(1).info("key", typeValue)
	for range 100 {
		nested = nested.kind(typeValue)
	}
	for name, request := range map[string]message{
		"cut short":     get("w0", 0)[:12],
		"a false count": start(commandFence).list(1 << 30),
		"a false array": start(commandFence).list(0).list(1).info("key", typeArray).kind(typeByte).size(1 << 60),
		"deep nesting":  nested.kind(typeUndefined),
	} {
		if got, err := connect(t, "5.0.8").ask(request); err == nil || got != nil {
			t.Errorf("%s: got %x and %v", name, got, err)
		}
	}
	if _, err := connect(t, "5.0.8").session.Serve(message(nil).uint32(0).uint32(101).uint32(maxMessage + 1).uint32(0)); err == nil {
		t.Error("an oversized message was waited for")
	}
}

func TestAGetThatTimedOutIsNotAnsweredAgain(t *testing.T) {
	c := connect(t, "5.0.8")
	if got, err := c.ask(get("w0", 1).list(1).info("pmix.timeout", typeUint32).uint32(2)); got != nil || err != nil {
		t.Fatalf("before the commit: %x, %v", got, err)
	}
	c.timers[0]()
	c.job.Rank(0, 1).Commit(nil, nil)
	c.job.Settle()
	if len(c.replies) != 1 || !bytes.HasSuffix(c.replies[0], message(nil).status(statusTimedOut)) {
		t.Errorf("replies: %x", c.replies)
	}
}

func TestARequestWaitsForAWorldThatIsOnItsWay(t *testing.T) {
	c := connect(t, "5.0.8")
	c.job.Add(pmitest.World(1, 1))
	if got, err := c.ask(get("w1", rankWildcard).list(0)); err != nil || !bytes.Contains(got, []byte("pmix.job.size")) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheGroupReplyFollowsTheClientsVersion(t *testing.T) {
	self := proc{"w0", 0}
	request := start(commandGroupConstruct).item().string("g").list(1).proc(self).list(1).info("pmix.grp.actxid", typeUndefined)
	for version, head := range map[string]message{
		"4.2.2rc2": success(),
		"4.2.9":    success().list(1).proc(self),
		"6.1.0":    append(success().list(1).proc(self).item(), 1),
	} {
		if got, err := connect(t, version).ask(request); err != nil || !bytes.Equal(got, head.item().size(0xffffffff)) {
			t.Errorf("%s: got %x, %v", version, got, err)
		}
	}
}

func spawnRequest() message {
	m := start(commandSpawn).list(1).info("pmix.host", typeString).string("n1").list(1).string("./child")
	m = m.kind(typeInt32).uint32(2).string("child").string("a b").uint32(1).string("OMPI_PARENT_PORT=p").string("/parent")
	return m.kind(typeInt32).uint32(3).size(1).info("pmix.wdir", typeString).string("below")
}

func TestASpawnTakesTheJobsDirectivesAndItsOwn(t *testing.T) {
	c := connect(t, "5.0.8")
	if got, err := c.ask(spawnRequest()); err != nil || !bytes.Equal(got, success().item().string("w1")) {
		t.Fatalf("got %q, %v", got, err)
	}
	want := []job.SpawnProgram{{
		Argv: []string{"./child", "a b"}, Count: 3, Env: job.Env{"OMPI_PARENT_PORT=p"}, Dir: "/parent/below", Hosts: "n1",
	}}
	if diff := cmp.Diff(want, c.job.Spawns[0].Programs); diff != "" {
		t.Error(diff)
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add(handshake(0, "w0", 0, "5.0.8", 1))
	f.Fuzz(func(t *testing.T, greeting []byte) {
		if c, err := dial(greeting); c.session.Rank() != nil && (err != nil || !bytes.Contains(greeting, []byte("w0\x00\x00\x00\x00\x00"))) {
			t.Fatalf("%x was admitted; error %v", greeting, err)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(spawnRequest()))
	f.Add([]byte(get("w0", 1).list(0).item().string("pmix.hname")))
	for c := range commandGroupDestruct + 1 {
		f.Add([]byte(start(c).list(1).proc(proc{"w0", 0}).list(1).info("key", typeString).string("text")))
		f.Add([]byte(start(c).item().uint32(0).list(1).info("key", typeArray).kind(typeProc).size(1).proc(proc{"w0", 0})))
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		c := connect(t, "5.0.8")
		if _, err := c.ask(request); len(c.replies) > 1 || err != nil && len(c.job.Ups)+len(c.replies) > 0 {
			t.Fatalf("%d replies and %d messages; error %v", len(c.replies), len(c.job.Ups), err)
		}
	})
}

func TestOpenMPIsJobDataDoesNotGrowWithALargeJob(t *testing.T) {
	size := func(flavor job.FlavorName, hosts int) int {
		var layout []int
		for host := range hosts {
			layout = append(layout, slices.Repeat([]int{host}, 128)...)
		}
		plan := pmitest.World(0, layout...)
		plan.Flavor = job.Flavor{Name: flavor, Linked: true}
		host := pmi.NewHost(0, pmi.HostOutput{})
		return len(NewServer(host, &client{}).describe(host.AddWorld(plan)).all)
	}
	if small, large := size(job.FlavorOpenMPI, 200), size(job.FlavorOpenMPI, 2000); small != large {
		t.Errorf("the job data has %d bytes for 200 hosts, and %d for 2,000", small, large)
	}
	if listed := size(job.FlavorMPICH, 200); listed < 200*128 {
		t.Errorf("MPICH, which needs the list of all ranks, gets only %d bytes", listed)
	}
}
