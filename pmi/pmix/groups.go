package pmix

import (
	"fmt"
	"slices"

	"mpishim/job"
	"mpishim/pmi"
)

const (
	keyContext = "pmix.grp.ctxid"
	// flagQualifier marks an info that says which of a key's values is meant.
	flagQualifier = 8
)

// readGroup serves the barriers that make and unmake a group, which MPI sessions build on.
func (r *request) readGroup(c command) func() {
	name, procs, directives := r.item().string(), r.procs(), r.infos()
	fence := pmi.Fence{Tag: fmt.Sprint("pmix ", c, " ", name)}
	if c == commandGroupConstruct {
		fence.WantContext = directives.flag("pmix.grp.actxid")
	}
	var own infos
	for _, item := range directives.get("pmix.grp.info").infos {
		if item.kind != typeProc {
			own = append(own, info{item.key, value{encoded: slices.Clone(item.encoded)}})
		}
	}
	reply := func(_ pmi.Members, context uint64) message {
		if c == commandGroupDestruct {
			r.rank.Withdraw(r.groups[name])
			delete(r.groups, name)
			return success()
		}
		if fence.WantContext && len(own) > 0 && r.rank.Offer(groupKey(context), string(qualified(own, context))) == nil {
			r.groups[name] = groupKey(context)
		}
		return r.groupReply(procs, fence.WantContext, context)
	}
	return func() {
		r.whenKnown(procs, func() { r.enter(fence, procs, reply) })
		r.limit(directives, r.timeOut)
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

func groupKey(context uint64) string { return fmt.Sprint("group ", context) }

// qualified encodes what a member brought to a group, as keys that hold for that group alone.
func qualified(values infos, context uint64) (m message) {
	for _, v := range values {
		m = m.key("pmix.qual.val", typeArray).kind(typeInfo).size(2)
		m = append(m.string(v.key).uint32(0), v.encoded...)
		m = m.string(keyContext).uint32(flagQualifier).kind(typeSize).size(context)
	}
	return m
}

// getFromGroup finds what a member brought to a group. Open MPI asks for a peer's own number for a
// communicator in this way, before its first message over UCX or libfabric.
func (r *request) getFromGroup(owner proc, id job.RankID, context uint64) {
	r.host.Offered(id, groupKey(context), func(keys string, found bool) {
		if !found {
			r.finish(statusNotFound)
			return
		}
		r.reply(success().card(owner, []byte(keys)))
	})
}
