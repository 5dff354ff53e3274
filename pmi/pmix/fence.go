package pmix

import (
	"errors"
	"fmt"

	"mpishim/pmi"
)

// readFence serves the three commands that are barriers over a list of procs.
func (r *request) readFence(c command) func() {
	procs, directives := r.procs(), r.infos()
	fence := pmi.Fence{Tag: fmt.Sprint("pmix ", c), Collect: directives.flag("pmix.collect")}
	reply := func(members pmi.Members, _ uint64) message {
		reply := success()
		for _, span := range members {
			// Without the other worlds' data, their ranks on this host would count as remote.
			if c == commandConnect && span.World != r.rank.ID.World {
				reply = reply.item().blob(r.describe(r.host.World(span.World)).all)
			}
		}
		return reply
	}
	return func() {
		r.whenKnown(procs, func() {
			if !r.enterAcross(c, procs, reply) {
				r.enter(fence, procs, reply)
			}
		})
		r.limit(directives, r.timeOut)
	}
}

func (r *request) enter(fence pmi.Fence, procs []proc, reply func(pmi.Members, uint64) message) {
	var valid bool
	if fence.Members, valid = r.members(procs); !valid {
		r.finish(statusBadParameter)
		return
	}
	r.rank.Enter(fence, func(context uint64, err error) {
		r.leave(err, func() message { return reply(fence.Members, context) })
	})
}

func (r *request) leave(err error, reply func() message) {
	switch {
	case errors.Is(err, pmi.ErrOutsider):
		r.finish(statusBadParameter)
	case err != nil:
		r.rank.Abort(1, err.Error()) // Open MPI 4 would ignore the status, and hang
		r.finish(statusUnreachable)
	default:
		r.reply(reply())
	}
}
