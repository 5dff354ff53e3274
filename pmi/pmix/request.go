package pmix

import (
	"errors"
	"math"
	"slices"
	"time"

	"mpishim/job"
	"mpishim/pmi"
)

// A request is one message from a client, and the way to its one reply.
type request struct {
	*Session
	decoder
	tag       uint32
	answered  bool
	stopTimer func()
}

// serve first reads the whole request, and acts only when that went well. Bytes left over are ignored:
// new clients add their fields at the end.
func (r *request) serve() error {
	act := r.read(command(r.item().uint(1)))
	switch {
	case errors.Is(r.err, errUnknownType):
		r.finish(statusNotSupported)
	case r.err != nil:
		return r.err
	default:
		act()
	}
	return nil
}

func (r *request) read(c command) (act func()) {
	switch c {
	case commandJobData:
		return func() { r.reply(r.describe(r.rank.World).all) }
	case commandAbort:
		return r.readAbort()
	case commandCommit:
		return r.readCommit()
	case commandFence, commandConnect, commandDisconnect:
		return r.readFence(c)
	case commandGroupConstruct, commandGroupDestruct:
		return r.readGroup(c)
	case commandGet:
		return r.readGet()
	case commandFinalize:
		return r.finalize
	case commandPublish:
		return r.readPublish()
	case commandLookup, commandUnpublish:
		return r.readLookup(c)
	case commandSpawn:
		return r.readSpawn()
	case commandNotify:
		return r.readNotify()
	case commandListen:
		return r.readListen()
	case commandUnlisten:
		// It has no reply, and clients drop the events that they no longer want.
		return func() {
			r.open--
			r.wire.Acknowledge()
		}
	case commandLog:
		return r.readLog()
	case commandJobControl:
		return r.readJobControl()
	}
	return func() { r.finish(statusNotSupported) }
}

// reply sends the request's first reply, and drops any that comes after its time ran out.
func (r *request) reply(body message) {
	if r.answered {
		return
	}
	if r.stopTimer != nil {
		r.stopTimer()
	}
	r.answered = true
	r.open--
	r.send(r.tag, body)
}

func (r *request) finish(code status) { r.reply(message(nil).status(code)) }

func success() message { return message(nil).status(statusOK) }

// limit calls expire if the request has a timeout and is still unanswered by then.
func (r *request) limit(directives infos, expire func()) {
	if seconds := directives.get("pmix.timeout").number; seconds > 0 && seconds < math.MaxInt32 && !r.answered {
		r.stopTimer = r.site.After(time.Duration(seconds)*time.Second, expire)
	}
}

func (r *request) timeOut() { r.finish(statusTimedOut) }

// whenKnown calls act once this host has heard of the procs' worlds, or is sure that they do not exist.
func (r *request) whenKnown(procs []proc, act func()) {
	if slices.ContainsFunc(procs, func(p proc) bool { return r.host.Named(p.world) == nil }) {
		r.host.CatchUp(act)
		return
	}
	act()
}

// members returns the set that procs name; an empty list names the client's world.
func (r *request) members(procs []proc) (pmi.Members, bool) {
	if len(procs) == 0 {
		return r.rank.World.Everyone(), true
	}
	ids := make([]job.RankID, len(procs))
	for i, p := range procs {
		world := r.host.Named(p.world)
		if world == nil {
			return nil, false
		}
		if ids[i] = (job.RankID{World: world.ID, Rank: int(p.rank)}); p.rank == rankWildcard {
			ids[i].Rank = pmi.EveryRank
		}
	}
	return r.host.Members(ids)
}

func (s *Server) procOf(id job.RankID) proc {
	return proc{s.host.World(id.World).Name, uint32(id.Rank)}
}
