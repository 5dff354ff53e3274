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
	return func() {
		r.enter(fence, procs, directives, func(members pmi.Members, _ uint64) message {
			reply := success()
			for _, span := range members {
				// Without the other worlds' data, their ranks on this host would count as remote.
				if c == commandConnect && span.World != r.rank.ID.World {
					reply = reply.item().blob(r.describe(r.host.World(span.World)).all)
				}
			}
			return reply
		})
	}
}

func (r *request) enter(fence pmi.Fence, procs []proc, directives infos, reply func(pmi.Members, uint64) message) {
	r.whenKnown(procs, func() {
		var valid bool
		if fence.Members, valid = r.members(procs); !valid {
			r.finish(statusBadParameter)
			return
		}
		r.rank.Enter(fence, func(context uint64, err error) {
			switch {
			case errors.Is(err, pmi.ErrOutsider):
				r.finish(statusBadParameter)
			case err != nil:
				r.rank.Abort(1, err.Error()) // Open MPI 4 would ignore the status, and hang
				r.finish(statusUnreachable)
			default:
				r.reply(reply(fence.Members, context))
			}
		})
	})
	r.limit(directives, r.timeOut)
}
