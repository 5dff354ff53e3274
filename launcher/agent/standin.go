package agent

import (
	"mpishim/job"
	"mpishim/launcher/wireup"
)

// A StandIn plays a host's ranks in place of processes, so that a simulation can hold a million of
// them. It must not wait, and calls exit, from any goroutine, for each rank that ends with success.
type StandIn func(world *job.World, server *wireup.Server, exit func(job.RankID, job.Usage))

// played is the end of a StandIn's rank.
type played reaped

func (a *Agent) playWorld(world *job.World) {
	if a.wireup == nil {
		a.openWireup()
	}
	a.exits.playing += len(world.RanksOn(a.host))
	a.StandIn(world, a.wireup, func(id job.RankID, usage job.Usage) { a.inbox.Put(played{id: id, usage: usage}) })
}

func (a *Agent) endPlayed(exit played) {
	a.exits.playing--
	a.sendExit(reaped(exit))
}
