package pmix

import (
	"strings"

	"mpishim/job"
	"mpishim/pmi"
)

// The scopes of a commit: who may read its keys.
const (
	scopeLocal  = 1
	scopeRemote = 2
	scopeGlobal = 3
)

// readCommit keeps the client's keys as they came, since only clients look inside them.
func (r *request) readCommit() func() {
	var near, far []byte
	for r.more() {
		scope := r.item().uint(1)
		r.item().take(1) // the buffer's type
		keys := r.blob()
		if scope == scopeLocal || scope == scopeGlobal {
			near = append(near, keys...)
		}
		if scope == scopeRemote || scope == scopeGlobal {
			far = append(far, keys...)
		}
	}
	return func() {
		r.rank.Commit(near, far)
		r.finish(statusOK)
	}
}

func (r *request) readGet() func() {
	owner := proc{r.item().string(), r.item().uint32()}
	directives, key := r.infos(), ""
	if r.more() {
		key = r.item().string()
	}
	return func() {
		r.whenKnown([]proc{owner}, func() { r.get(owner, key, directives) })
		r.limit(directives, r.timeOut)
	}
}

// get replies with all the keys of their owner, among which the client looks for itself.
func (r *request) get(owner proc, key string, directives infos) {
	world := r.host.Named(owner.world)
	switch {
	case r.host.IsOtherJob(owner.world):
		r.getFromOtherJob(owner)
	case world == nil:
		r.finish(statusNotFound)
	case world != r.rank.World && (owner.rank == rankWildcard || owner.rank == rankUndefined):
		r.reply(success().card(proc{owner.world, rankWildcard}, r.describe(world).plain))
	case !world.Has(int(owner.rank)):
		r.finish(statusNotFound)
	case directives.get(keyContext).number != 0:
		r.getFromGroup(owner, job.RankID{World: world.ID, Rank: int(owner.rank)}, directives.get(keyContext).number)
	case strings.HasPrefix(key, "pmix."):
		r.reply(success().card(owner, r.describe(world).rankKeys(nil, int(owner.rank))))
	default:
		r.host.Card(pmi.CardRequest{
			Rank:    job.RankID{World: world.ID, Rank: int(owner.rank)},
			Wait:    !directives.flag("pmix.immediate"),
			Refresh: directives.flag("pmix.get.refresh"),
		}, func(keys []byte, found bool) {
			if !found {
				r.finish(statusNotFound)
				return
			}
			if key == "" { // Open MPI 3 does not say which kind of key it wants
				keys = append(r.describe(world).rankKeys(nil, int(owner.rank)), keys...)
			}
			r.reply(success().card(owner, keys))
		})
	}
}
