package pool

import (
	"errors"
	"net"
	"sync"
	"syscall"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/signals"
	"mpishim/slots"
)

// ErrEnded says that a shared pool has gone.
var ErrEnded = errors.New("the pool has ended; to keep it until its launches have, end its script with \"wait\"")

// A Client is one mpirun's use of a shared pool, for one job. The connection is that job's lifeline.
type Client struct {
	link.Welcome
	link *link.Link
	// replies brings what is no message of the job, and is closed when the pool has gone.
	replies chan any
	ended   chan error
	// raiser notes our signals from its first call on.
	raiser func() func(syscall.Signal)

	mu      sync.Mutex
	gone    bool
	deliver func(link.Message)
	joined  func(error)
}

// NewClient is welcomed by the Server at the other end. The caller must Close it.
func NewClient(conn net.Conn) (*Client, error) {
	c := &Client{link: link.New(conn), replies: make(chan any, 1), ended: make(chan error, 1), raiser: sync.OnceValue(signals.RaiseUnlessEnded)}
	m, err := c.link.Receive()
	welcome, welcomed := m.Body.(link.Welcome)
	if err != nil || !welcomed {
		return nil, ErrEnded
	}
	c.Welcome = welcome
	go c.listen(len(welcome.Capacities))
	return c, nil
}

func (c *Client) listen(hosts int) {
	for m, err := c.link.Receive(); err == nil; m, err = c.link.Receive() {
		switch body := m.Body.(type) {
		case link.Welcome, slots.Grant, link.Held:
			c.replies <- body
		case link.Cancelled:
			c.raiser()(syscall.Signal(body))
		case link.Joined:
			c.finishJoin(job.Problem(body))
		default:
			c.toJob(m)
		}
	}
	close(c.replies)
	c.ended <- ErrEnded
	c.mu.Lock()
	c.gone = true
	c.mu.Unlock()
	c.finishJoin(job.Problem{Status: job.StatusLaunch, Text: ErrEnded.Error()})
	for host := range hosts {
		c.toJob(link.Message{Host: host, Body: link.Lost{Hosts: []int{host}, Text: ErrEnded.Error(), WithPool: true}})
	}
}

func (c *Client) toJob(m link.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deliver != nil {
		c.deliver(m)
	}
}

func (c *Client) finishJoin(problem job.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done := c.joined; done != nil {
		c.joined = nil
		done(problem.Err())
	}
}

func (c *Client) ask(body any) any {
	c.link.Send(link.Message{Body: body})
	return <-c.replies
}

// Await returns when the launch has its slots. It returns no Grant when hosts that it needed were
// lost meanwhile: the Welcome is then new.
func (c *Client) Await(demand slots.Demand) (slots.Grant, error) {
	go c.raiser()
	switch reply := c.ask(demand).(type) {
	case slots.Grant:
		return reply, nil
	case link.Welcome:
		c.Welcome = reply
		return nil, nil
	}
	return nil, ErrEnded
}

// Preview returns what Await would now, or nothing if it would wait.
func (c *Client) Preview(demand slots.Demand) slots.Grant {
	grant, _ := c.ask(link.Preview(demand)).(slots.Grant)
	return grant
}

// Extend says how many ranks the job has on each host, and returns how many slots other launches have there.
func (c *Client) Extend(ranks []int) (others []int) {
	others, _ = c.ask(link.Extend(ranks)).(link.Held)
	return others
}

// Ended yields once, when the pool has gone.
func (c *Client) Ended() <-chan error { return c.ended }

// Close gives the slots back, and returns when the pool has counted the launch.
func (c *Client) Close(status int) { c.ask(link.Finished(status)) }

// Open is as a Pool's.
func (c *Client) Open(open link.Open, deliver func(link.Message)) (number int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deliver = deliver
	c.link.Send(link.Message{Body: open})
	return link.NoJob // the server knows
}

// Reach is as a Pool's.
func (c *Client) Reach(_ int, hosts []int, done func(error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gone {
		done(ErrEnded)
		return
	}
	c.joined = done
	c.link.Send(link.Message{Body: link.Join(hosts)})
}

// Send is as a Pool's.
func (c *Client) Send(m link.Message) { c.link.Send(m) }

// Forget is as a Pool's.
func (c *Client) Forget(int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deliver, c.joined = nil, nil
}

// InProcess is false, since all agents are the pool's.
func (*Client) InProcess(int) bool { return false }

// AddHosts is never called: a job on a shared pool plans with the pool's hosts alone.
func (*Client) AddHosts([]job.Host) {}

// FellBack names no host, since the pool has told of that.
func (*Client) FellBack() (from, to string, hosts []string) { return "", "", nil }
