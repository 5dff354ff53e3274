// Package pmi is the store, fence and name service behind the PMI-1, PMI-2 and PMIx protocols.
package pmi

import "mpishim/job"

// AllHosts addresses a Down to every host that has been reached.
const AllHosts = -1

// An Up is a message from a host to the Hub.
type Up struct{ Key string }

// A Down is a message from the Hub to a host.
type Down struct{ Key string }

// HubOutput is how a Hub acts.
type HubOutput struct {
	Send  func(host int, m *Down)
	Spawn func(s job.Spawn, done func(*job.World, error))
}

// A Hub is the launcher's half.
type Hub struct{ out HubOutput }

// NewHub returns a Hub that knows no world yet.
func NewHub(out HubOutput) *Hub { return &Hub{out: out} }

// AddWorld makes a world known.
func (h *Hub) AddWorld(*job.World) {}

// Handle takes one message from a host.
func (h *Hub) Handle(host int, m *Up) {}
