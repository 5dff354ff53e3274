package main

import (
	"log"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/tree"
	"mpishim/pmi"
)

// playAgent stands in for an agent, without processes or sockets. Its routes and its PMI store are the real ones.
func (s *subtree) playAgent(parent *link.Link, dial func() *link.Link) {
	defer parent.Close()
	first, err := parent.Receive()
	check(err)
	setup, _ := first.Body.(link.Setup)
	parent.Watch(setup.Silence, func(time.Duration) {})
	below := tree.New(tree.Config{Setup: setup, Up: parent.Send})
	defer below.Close()
	var store *pmi.Host
	for m, err := parent.Receive(); err == nil; m, err = parent.Receive() {
		if m.Host != first.Host {
			below.Send(m)
		}
		if m.Host != first.Host && m.Host != link.AllHosts {
			continue
		}
		send := func(body any) { parent.Send(link.Message{Host: first.Host, Job: m.Job, Body: body}) }
		switch body := m.Body.(type) {
		case link.Branch:
			for _, part := range tree.Deal(body, setup.Fanout) {
				child := part.Targets[0].Host
				part.Targets = part.Targets[1:]
				go below.Adopt(child, dial(), part)
			}
		case link.Open:
			send(s.greeting(len(body.Programs)))
		case link.Start:
			store = newStore(first.Host, send)
			s.playRanks(body.World, store, func(exits link.Exits) { send(exits) })
		case *pmi.Down:
			store.Deliver(body)
		case link.End:
			send(link.Done{Progress: progressOf(store)})
		}
	}
}

func (s *subtree) greeting(programs int) link.Greeting {
	facts := &job.Facts{Arch: "x86_64", Topology: s.topology, Programs: make([]job.Linkage, programs)}
	for i := range facts.Programs {
		facts.Programs[i].Flavor.Name = job.FlavorUnknown
	}
	return link.Greeting{Facts: facts, Digest: link.DigestOf(facts), Problems: make([]job.Problem, programs)}
}

func newStore(host int, send func(body any)) *pmi.Host {
	complain := func(id job.RankID, text string) { log.Fatalf("rank %d: %s", id.Rank, text) }
	return pmi.NewHost(host, pmi.HostOutput{
		Send: func(m *pmi.Up) { send(m) }, Waiting: func(world int) { send(link.Waiting(world)) }, Warn: complain, Print: complain,
		Stored: func(job.RankID, string) {},
	})
}

func progressOf(store *pmi.Host) (all []job.Progress) {
	for _, rank := range store.Ranks() {
		all = append(all, rank.Progress())
	}
	return all
}
