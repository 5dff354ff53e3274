package pmi

import (
	"errors"
	"slices"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/mpi"
)

// A Registry holds names where jobs that were started separately can find them.
type Registry interface {
	// Add may fail with ErrTaken, or ErrUnreachable. After any other error the name is known within the job alone.
	Add(Name) error
	// Find prefers the newest name. Of those that are read Once it takes the oldest, and removes it.
	Find(key string) (Name, bool)
	// Remove withdraws the job's own names with this key, and Unread counts them.
	Remove(key string) (found bool)
	Unread(key string) int
	// Runs reports whether the job that has this world is still there.
	Runs(world string) bool
}

// The errors of a Registry that the rank hears of.
var (
	ErrTaken       = errors.New("another job has published this name")
	ErrUnreachable = errors.New("the name server cannot be reached")
)

// Our own keys begin with a byte that no client's does. Other jobs see those of the second kind.
const (
	privateKey = "\x00"
	sharedKey  = "\x01"
)

const (
	// A lookup that waits asks the registry after firstPause, and then ever more rarely.
	firstPause, longestPause = 2 * time.Millisecond, 250 * time.Millisecond
	// ownFirst is how long a rank's peers have to publish a name before another job's is taken. Two runs of
	// one program use the same names, and are not meant to meet.
	ownFirst = time.Second
)

// shares reports whether other jobs may have to do with a key. The port of a spawn is for its children alone.
func (d *directory) shares(key string) bool {
	port, _, _ := strings.Cut(key, ":")
	return d.registry != nil && !strings.HasPrefix(key, privateKey) &&
		!slices.ContainsFunc(d.spawnPorts[port], func(whole string) bool { return strings.HasPrefix(key, whole+":") })
}

func (d *directory) noteSpawn(spawn job.Spawn) {
	if whole := mpi.ParentPort(spawn.Programs[0].Env); whole != "" {
		port, _, _ := strings.Cut(whole, ":")
		d.spawnPorts[port] = append(d.spawnPorts[port], whole)
	}
}

// find looks in the job's table and then in the registry. A name that is read Once moves into the table.
func (d *directory) find(key string) (Name, bool) {
	if held := d.names[key]; len(held) > 0 {
		return held[0], true
	}
	if !d.shares(key) || d.isOthersAnswer(key) {
		return Name{}, false
	}
	name, found := d.registry.Find(key)
	if found && name.Once {
		d.hold(name)
	}
	return name, found
}

// isOthersAnswer reports whether a key is a server's answer to its clients while all of ours are still in its queue.
func (d *directory) isOthersAnswer(key string) bool {
	request, isAnswer := mpi.RequestFor(key)
	if !isAnswer {
		return false
	}
	clients := 0
	for _, w := range d.waiting {
		if slices.Contains(w.Keys, key) {
			clients++
		}
	}
	return d.registry.Unread(request) >= max(clients, 1)
}

// poll serves the waiting lookups after a pause, for as long as other jobs could end their wait.
func (d *directory) poll(pause time.Duration) {
	if !slices.ContainsFunc(d.waiting, func(w waitingLookup) bool { return slices.ContainsFunc(w.Keys, d.shares) }) {
		return
	}
	d.polls++
	current := d.polls
	d.after(pause, func() {
		if current == d.polls {
			d.serveWaiting()
			d.poll(min(pause+pause/2, longestPause))
		}
	})
}
