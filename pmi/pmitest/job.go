// Package pmitest joins a Hub and its Hosts in memory, for tests of the store and its codecs.
package pmitest

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"

	"mpishim/job"
	"mpishim/pmi"
)

// A Job is a Hub and its Hosts. Messages wait in queues until Step or Settle moves them.
type Job struct {
	Hosts []*pmi.Host
	// Reports lists the aborts, warnings and printed texts, in order.
	Reports []string
	// Ups lists what the hosts have sent, and Spawns what they have asked for.
	Ups    []*pmi.Up
	Spawns []job.Spawn

	hub    *pmi.Hub
	worlds int
	// queues holds two for each host: to the Hub, and from it.
	queues  [][]func()
	encoder *gob.Encoder
	decoder *gob.Decoder
}

// World returns a world of one program, with a rank on each of the given hosts. It is named "w" and its ID.
func World(id int, hosts ...int) *job.World {
	world := &job.World{ID: id, Name: fmt.Sprint("w", id), Programs: []job.Program{{Argv: []string{"app"}}}}
	var all []job.Host
	for host := range slices.Max(hosts) + 1 {
		all = append(all, job.Host{Name: fmt.Sprint("n", host)})
	}
	var ranks []job.Rank
	for _, host := range hosts {
		ranks = append(ranks, job.Rank{Host: host})
	}
	world.RankMap = job.NewRankMap(ranks, all)
	return world
}

// New returns a Job whose first world has a rank on each of the given hosts.
func New(hosts ...int) *Job { return NewOnDemand(0, hosts...) }

// NewOnDemand is New for a world with the given OnDemandFrom.
func NewOnDemand(from int, hosts ...int) *Job {
	j := &Job{queues: make([][]func(), 2*(slices.Max(hosts)+1))}
	link := new(bytes.Buffer)
	j.encoder, j.decoder = gob.NewEncoder(link), gob.NewDecoder(link)
	j.hub = pmi.NewHub(pmi.HubOutput{Send: j.sendDown, Spawn: j.spawn})
	report := func(kind string) func(job.RankID, string) {
		return func(id job.RankID, text string) {
			j.Reports = append(j.Reports, fmt.Sprintf("%s by %d: %s", kind, id.Rank, text))
		}
	}
	for host := range len(j.queues) / 2 {
		j.Hosts = append(j.Hosts, pmi.NewHost(host, pmi.HostOutput{
			Send: func(m *pmi.Up) {
				j.Ups = append(j.Ups, m)
				j.queues[2*host] = append(j.queues[2*host], func() { j.hub.Handle(host, overLink(j, m)) })
			},
			Abort: func(id job.RankID, code int, text string) { report(fmt.Sprint("abort ", code))(id, text) },
			Print: report("print"), Warn: report("warning"), Waiting: func(int) {}, Stored: func(job.RankID, string) {},
		}))
	}
	world := World(0, hosts...)
	world.OnDemandFrom = from
	j.Add(world)
	j.Settle()
	return j
}

// Add gives the Hub a world and queues it for every host.
func (j *Job) Add(world *job.World) {
	j.worlds++
	j.hub.AddWorld(world)
	for i, host := range j.Hosts {
		j.queues[2*i+1] = append(j.queues[2*i+1], func() { host.AddWorld(overLink(j, world)) })
	}
}

// spawn puts one child on the last host, but fails for the program "missing".
func (j *Job) spawn(request job.Spawn, done func(*job.World, error)) {
	j.Spawns = append(j.Spawns, request)
	if request.Programs[0].Argv[0] == "missing" {
		done(nil, errors.New("no such program"))
		return
	}
	world := World(j.worlds, len(j.Hosts)-1)
	world.Preput = request.Preput
	j.Add(world)
	done(world, nil)
}

func (j *Job) sendDown(to int, m *pmi.Down) {
	for i, host := range j.Hosts {
		if to == i || to == pmi.AllHosts {
			j.queues[2*i+1] = append(j.queues[2*i+1], func() { host.Deliver(overLink(j, m)) })
		}
	}
}

// overLink returns a copy that shares nothing with the message, as after crossing between hosts.
func overLink[M any](j *Job, m *M) *M {
	arrived := new(M)
	if err := errors.Join(j.encoder.Encode(m), j.decoder.Decode(arrived)); err != nil {
		panic(err)
	}
	return arrived
}

// Rank returns a rank, wherever it is.
func (j *Job) Rank(world, rank int) *pmi.Rank {
	for _, host := range j.Hosts {
		if found := host.Rank(job.RankID{World: world, Rank: rank}); found != nil {
			return found
		}
	}
	return nil
}

// Step moves one message, from the first queue at or after the given one that has any, and reports
// whether there was one.
func (j *Job) Step(first int) bool {
	for i := range j.queues {
		if queue := &j.queues[(first+i)%len(j.queues)]; len(*queue) > 0 {
			move := (*queue)[0]
			*queue = (*queue)[1:]
			move()
			return true
		}
	}
	return false
}

// Settle moves messages until none is left.
func (j *Job) Settle() {
	for moved := true; moved; {
		moved = j.Step(0)
	}
}
