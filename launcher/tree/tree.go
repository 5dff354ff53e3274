// Package tree is one node's share of the agent tree: the links to its children, and which host
// lies behind which. The launcher and every agent have one.
package tree

import (
	"maps"
	"sync"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/trace"
)

// ExitWait is how long a helper may take to end after its agents are done.
const ExitWait = 5 * time.Second

// Config is what a node needs.
type Config struct {
	Setup link.Setup
	// Up takes every message from below. It must not wait.
	Up        func(link.Message)
	Processes *process.Table
	// Env is the environment of ssh.
	Env job.Env
	Log *trace.Log
}

// A Node routes messages between its owner and the hosts below it.
type Node struct {
	Config

	closing chan struct{}
	helpers sync.WaitGroup
	// dialing bounds the ssh handshakes under way.
	dialing chan struct{}

	mu       sync.Mutex
	children map[*child]bool
	routes   map[int]*child
	// jobs holds what the children that link later must be told of each job.
	jobs map[int]*openJob
}

type openJob struct {
	open      link.Open
	suspended link.Suspend
}

type child struct {
	host int
	send func(link.Message)
	link *link.Link // nil inside this process
}

// New returns a node with no children.
func New(config Config) *Node {
	return &Node{
		Config:   config,
		closing:  make(chan struct{}),
		dialing:  make(chan struct{}, maxDialing),
		children: map[*child]bool{},
		routes:   map[int]*child{},
		jobs:     map[int]*openJob{},
	}
}

// Attach adds a host whose agent runs in this process.
func (n *Node) Attach(host int, deliver func(link.Message)) {
	n.add(&child{host: host, send: deliver})
}

// add reports false when the node is closing.
func (n *Node) add(c *child) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isClosing() {
		return false
	}
	if c.link != nil {
		// Under the lock, so that no broadcast gets there first.
		c.send(link.Message{Host: c.host, Body: n.Setup})
	}
	for number, known := range n.jobs {
		if c.send(link.Message{Host: link.AllHosts, Job: number, Body: known.open}); known.suspended {
			c.send(link.Message{Host: link.AllHosts, Job: number, Body: known.suspended})
		}
	}
	n.children[c], n.routes[c.host] = true, c
	return true
}

func (n *Node) isClosing() bool {
	select {
	case <-n.closing:
		return true
	default:
		return false
	}
}

// Send passes a message down towards its host, or to all.
func (n *Node) Send(m link.Message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if m.Host != link.AllHosts {
		if c := n.routes[m.Host]; c != nil {
			c.send(m)
		}
		return
	}
	switch body := m.Body.(type) {
	case link.Open:
		n.jobs[m.Job] = &openJob{open: body}
	case link.Suspend:
		if known := n.jobs[m.Job]; known != nil {
			known.suspended = body
		}
	case link.End, link.Abandon:
		delete(n.jobs, m.Job)
	}
	for c := range n.children {
		c.send(m)
	}
}

// Adopt makes the agent at the other end of l a child, which is to start the hosts below, and serves
// it until the link ends.
func (n *Node) Adopt(host int, l *link.Link, below link.Branch) {
	if lost, _ := n.serve(host, l, below); lost != nil {
		n.Up(link.Message{Host: host, Body: *lost})
	}
}

// serve returns nil when the link ended because the node closed. heard says that the child had spoken.
func (n *Node) serve(host int, l *link.Link, below link.Branch) (lost *link.Lost, heard bool) {
	defer l.Close()
	c := &child{host: host, send: l.Send, link: l}
	if !n.add(c) {
		return nil, false
	}
	l.Watch(n.Setup.Silence, func(silentFor time.Duration) {
		n.mu.Lock()
		silent := link.Silent{Hosts: n.behind(c), For: silentFor}
		n.mu.Unlock()
		n.Up(link.Message{Host: host, Body: silent})
	})
	if len(below.Targets) > 0 {
		l.Send(link.Message{Host: host, Body: below})
	}
	for ; ; heard = true {
		m, err := l.Receive()
		if err != nil {
			return n.remove(c, err), heard
		}
		if _, isGreeting := m.Body.(link.Greeting); isGreeting {
			n.mu.Lock()
			n.routes[m.Host] = c
			n.mu.Unlock()
		}
		n.Up(m)
	}
}

func (n *Node) remove(c *child, cause error) *link.Lost {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isClosing() {
		return nil
	}
	lost := &link.Lost{Hosts: n.behind(c), Text: cause.Error()}
	delete(n.children, c)
	maps.DeleteFunc(n.routes, func(_ int, via *child) bool { return via == c })
	return lost
}

// behind lists a child's host, and then those that are reached through it.
func (n *Node) behind(c *child) []int {
	hosts := []int{c.host}
	for host, via := range n.routes {
		if via == c && host != c.host {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// Close cuts every link, which tells the agents below to end.
func (n *Node) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isClosing() {
		return
	}
	close(n.closing)
	for c := range n.children {
		if c.link != nil {
			c.link.Close()
		}
	}
}

// Wait returns, after Close, once every ssh and scheduler command of this node is gone.
func (n *Node) Wait() { n.helpers.Wait() }
