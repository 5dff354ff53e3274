package tree

import (
	"strings"
	"sync"
	"time"

	"mpishim/launcher/link"
)

// redirectWait is how long a redirected caller may take to hang up.
const redirectWait = 10 * time.Second

// A Switchboard takes the calls of agents that a scheduler started together. The first Fanout of
// them become the launcher's children, the next Fanout those of the first caller, and so on.
type Switchboard struct {
	node *Node

	mu       sync.Mutex
	expected map[string]int
	called   map[int]bool
	// parents holds the addresses of the callers that can take children, in order of arrival.
	parents [][]string
	callers int
}

// NewSwitchboard expects one call from each of targets.
func (n *Node) NewSwitchboard(targets []link.Target) *Switchboard {
	board := &Switchboard{node: n, expected: map[string]int{}, called: map[int]bool{}}
	for _, target := range targets {
		board.expected[strings.ToLower(target.Name)] = target.Host
	}
	return board
}

// Accept serves one call.
func (s *Switchboard) Accept(l *link.Link, first link.Message) {
	call, _ := first.Body.(link.Call)
	host, parent, known := s.assign(call)
	switch {
	case !known:
		s.node.Log.Note("an agent called from a host that was not expected", "host", call.Name)
		l.Close()
	case parent == nil:
		s.node.Adopt(host, l, link.Branch{})
	default:
		l.Send(link.Message{Host: host, Body: link.Redirect{Addresses: parent}})
		_, _ = l.ReceiveWithin(redirectWait)
		l.Close()
	}
}

func (s *Switchboard) assign(call link.Call) (host int, parent []string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	host, known = s.expected[strings.ToLower(call.Name)]
	if !known || s.called[host] != call.Direct {
		return 0, nil, false
	}
	if call.Direct {
		return host, nil, true
	}
	if place := s.callers/s.node.Setup.Fanout - 1; place >= 0 && place < len(s.parents) {
		parent = s.parents[place]
	}
	s.called[host] = true
	s.callers++
	if len(call.Addresses) > 0 {
		s.parents = append(s.parents, call.Addresses)
	}
	return host, parent, true
}
