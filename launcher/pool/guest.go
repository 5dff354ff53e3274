package pool

import (
	"slices"
	"sync/atomic"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/slots"
)

// A guest is the server's side of one mpirun.
type guest struct {
	*Server
	link *link.Link
	// route is nil until its job has hosts. The links' goroutines read it.
	route atomic.Pointer[route]

	open   link.Open
	number int
	// busy holds the hosts that have its job and are not done with it.
	busy  map[int]bool
	grant slots.Grant
	// asked says that it wants slots, admitted that it has had them, and gone that it has hung up.
	asked, admitted, succeeded, gone bool
}

// A route is the number of a job, and the hosts that it has joined.
type route struct {
	number int
	hosts  intset.Set
}

func (g *guest) send(body any) { g.link.Send(link.Message{Body: body}) }

// listen lets a job's own messages pass the server's goroutine by.
func (g *guest) listen() {
	for m, err := g.link.Receive(); err == nil; m, err = g.link.Receive() {
		switch m.Body.(type) {
		case slots.Demand, link.Preview, link.Open, link.Join, link.Extend, link.Finished:
			handled := make(chan struct{})
			g.inbox.Put(func() {
				g.handle(m.Body)
				close(handled)
			})
			<-handled
		default:
			g.toHosts(m)
		}
	}
	g.inbox.Put(g.leave)
}

func (g *guest) handle(body any) {
	if g.gone {
		return
	}
	switch body := body.(type) {
	case slots.Demand:
		g.asked = true
		if grant := g.queue.Add(g, body); grant != nil {
			g.admit(grant)
		}
	case link.Preview:
		g.send(g.queue.Preview(slots.Demand(body)))
	case link.Open:
		if g.open = body; body.Limits.Equal(g.Whole) {
			g.open.Limits = g.Limits
		} else {
			g.open.Limits, g.open.OwnLimits = body.Limits.Beside(g.Whole), true
		}
		g.number = g.pool.register(g.fromHost)
	case link.Join:
		g.join(body)
	case link.Extend:
		g.extend(body)
	case link.Finished:
		g.succeeded, g.asked = body == 0, g.asked || body != 0
		g.leave()
	}
}

func (g *guest) admit(grant slots.Grant) {
	g.grant, g.admitted = grant, true
	g.counts.Running++
	g.send(grant)
}

func (g *guest) join(hosts []int) {
	var joined intset.Set
	if known := g.route.Load(); known != nil {
		joined = known.hosts
	}
	g.route.Store(&route{g.number, intset.New(slices.Concat(joined, hosts)...)})
	for _, host := range hosts {
		if !joined.Has(host) && g.Welcome.Capacities[host].Slots > 0 {
			g.busy[host] = true
			g.pool.Send(link.Message{Host: host, Job: g.number, Body: g.open})
		}
	}
	g.pool.Reach(g.number, hosts, func(err error) {
		if err != nil {
			g.send(link.Joined{Status: job.StatusOf(err), Text: err.Error()})
		} else {
			g.send(link.Joined{})
		}
	})
}

// extend never waits: the slots that a spawn would wait for may be its own parent's.
func (g *guest) extend(ranks []int) {
	own := make([]int, len(g.Welcome.Capacities))
	for _, share := range g.grant {
		own[share.Host] += len(share.Slots)
	}
	others := g.queue.Held()
	more := slots.Demand{Freedom: slots.TheseHosts, SlotsPerRank: 1}
	for host := range own {
		if others[host] -= own[host]; host < len(ranks) && ranks[host] > own[host] {
			more.Blocks = append(more.Blocks, slots.Block{Host: host, Ranks: ranks[host] - own[host]})
		}
	}
	g.grant = append(slices.Clip(g.grant), g.queue.Force(more)...)
	g.send(link.Held(others))
}

// toHosts troubles only the job's own hosts, unless they are so many that one copy for each would cost more.
func (g *guest) toHosts(m link.Message) {
	const few = 32
	to := g.route.Load()
	if to == nil {
		return
	}
	if m.Job = to.number; m.Host != link.AllHosts || len(to.hosts) > few {
		g.pool.Send(m)
		return
	}
	for _, m.Host = range to.hosts {
		g.pool.Send(m)
	}
}

// fromHost takes a message on any goroutine. Of those for all jobs, it passes on what concerns this one.
func (g *guest) fromHost(m link.Message) {
	from, concerned := g.route.Load(), []int{m.Host}
	switch body := m.Body.(type) {
	case link.Done:
		g.inbox.Put(func() { g.doneOn(m.Host) })
	case link.Lost:
		g.inbox.Put(func() { g.doneOn(body.Hosts...) })
		concerned = body.Hosts
	case link.Silent:
		concerned = body.Hosts
	case CommandKilled, NotUp:
		return // the link tells of the one, and the pool of the other
	}
	if from != nil && slices.ContainsFunc(concerned, from.hosts.Has) {
		g.link.Send(m)
	}
}

func (g *guest) doneOn(hosts ...int) {
	for _, host := range hosts {
		delete(g.busy, host)
	}
	g.release()
}

func (g *guest) leave() {
	if g.gone {
		return
	}
	g.gone = true
	g.link.Close()
	delete(g.guests, g)
	<-g.seats
	if g.admitted {
		g.counts.Running--
	} else {
		g.queue.Remove(g)
	}
	if g.succeeded && g.admitted {
		g.counts.Succeeded++
	} else if g.asked {
		g.counts.Failed++
	}
	if len(g.busy) > 0 {
		g.toHosts(link.Message{Host: link.AllHosts, Body: link.Abandon(true)})
	}
	g.release()
}

// release frees a host's slots once the mpirun has gone, and its ranks there have too.
func (g *guest) release() {
	if !g.gone {
		return
	}
	var kept slots.Grant
	for _, share := range g.grant {
		if g.busy[share.Host] {
			kept = append(kept, share)
		} else {
			g.queue.Release(share)
		}
	}
	if g.grant = kept; len(g.busy) == 0 {
		g.pool.Forget(g.number)
	}
}
