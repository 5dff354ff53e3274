package pmix

import (
	"errors"
	"fmt"
	"slices"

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

// readGroup serves the barriers that make and unmake a group, which MPI sessions build on.
func (r *request) readGroup(c command) func() {
	name, procs, directives := r.item().string(), r.procs(), r.infos()
	fence := pmi.Fence{Tag: fmt.Sprint("pmix ", c, " ", name)}
	if c == commandGroupConstruct {
		fence.WantContext = directives.flag("pmix.grp.actxid")
	}
	return func() {
		r.enter(fence, procs, directives, func(_ pmi.Members, context uint64) message {
			if c == commandGroupDestruct {
				return success()
			}
			return r.groupReply(procs, fence.WantContext, context)
		})
	}
}

// groupReply has a layout that follows the version of the client's library.
func (r *request) groupReply(procs []proc, hasContext bool, context uint64) message {
	reply := success()
	if slices.Compare(r.version[:], []int{4, 2, 4}) >= 0 {
		reply = reply.list(len(procs))
		for _, p := range procs {
			reply = reply.proc(p)
		}
	}
	if !hasContext {
		return reply
	}
	if r.version[0] >= 6 {
		reply = append(reply.item(), 1)
	}
	return reply.item().size(context)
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
