package pmix

import (
	"errors"
	"fmt"
	"slices"

	"mpishim/pmi"
)

// enterAcross serves a barrier with members in other jobs, and reports whether this is one.
func (r *request) enterAcross(c command, procs []proc, reply func(pmi.Members, uint64) message) bool {
	if !slices.ContainsFunc(procs, func(p proc) bool { return r.host.IsOtherJob(p.world) }) {
		return false
	}
	var own []proc
	var others, everyone []string
	for _, p := range procs {
		if everyone = append(everyone, fmt.Sprint(p.world, p.rank)); r.host.IsOtherJob(p.world) {
			others = append(others, p.world)
		} else {
			own = append(own, p)
		}
	}
	members, valid := r.members(own)
	if !valid || own == nil {
		r.finish(statusBadParameter)
		return true
	}
	slices.Sort(everyone)
	fence := pmi.Fence{Tag: fmt.Sprint("pmix ", c, everyone), Members: members}
	r.rank.ShareCard(func() {
		r.rank.EnterAcross(fence, others, func(err error) {
			// A job may end as soon as it has left its last barrier, before we have seen it arrive.
			if errors.Is(err, pmi.ErrJobGone) && c != commandConnect {
				err = nil
			}
			r.leave(err, func() message { return reply(members, 0) })
		})
	})
	return true
}

func (r *request) getFromOtherJob(owner proc) {
	r.rank.OtherCard(owner.world, int(owner.rank), func(keys []byte, found bool) {
		if !found {
			r.finish(statusNotFound)
			return
		}
		r.reply(success().card(owner, keys))
	})
}
