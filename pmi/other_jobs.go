package pmi

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

// Jobs that were started separately have no link between them. They meet through the registry, where their
// cards and their arrivals at a barrier are names like any other.

// ErrJobGone is the failure of a barrier with another job.
var ErrJobGone = errors.New("the job that this rank was connecting to has ended")

// IsOtherJob reports whether a world is of a job that another mpirun has started.
func (h *Host) IsOtherJob(world string) bool {
	return h.named[world] == nil && JobOf(world) != "" && JobOf(world) != JobOf(h.worlds[0].Name)
}

func cardKey(world string, rank int) string { return fmt.Sprint(sharedKey, "card ", world, " ", rank) }

// ShareCard lets other jobs find what the rank has committed.
func (r *Rank) ShareCard(done func()) {
	if r.commit == nil {
		done()
		return
	}
	// After an earlier connection the card is there already.
	r.Publish([]Name{{Key: cardKey(r.World.Name, r.ID.Rank), Value: string(r.commit.far), Typed: true}}, func(Status) { done() })
}

// OtherCard finds what a rank of another job has shared before a barrier with this one.
func (r *Rank) OtherCard(world string, rank int, done func(data []byte, found bool)) {
	key, h := cardKey(world, rank), r.host
	if data, held := h.otherCards[key]; held {
		done(data, true)
		return
	}
	r.Lookup(Lookup{Keys: []string{key}}, func(names []Name, status Status) {
		if status == OK {
			h.otherCards[key] = []byte(names[0].Value)
		}
		done(h.otherCards[key], status == OK)
	})
}

// EnterAcross is Enter for a fence that also has members in the given worlds of other jobs. Its Tag must
// tell it from every other fence of theirs. Only the first of our members hears if one of them has gone.
func (r *Rank) EnterAcross(fence Fence, worlds []string, done func(error)) {
	digest := sha256.Sum256([]byte(fence.Tag))
	slices.Sort(worlds)
	worlds = slices.CompactFunc(worlds, func(a, b string) bool { return JobOf(a) == JobOf(b) })
	leave := func(failure error) { r.Enter(fence, func(_ uint64, err error) { done(cmp.Or(failure, err)) }) }
	r.Enter(fence, func(_ uint64, err error) {
		first := fence.Members[0]
		switch {
		case err != nil:
			done(err)
		case r.ID.World == first.World && r.ID.Rank == append(slices.Clip(first.Ranks), 0)[0]:
			r.meet(fmt.Sprintf("%x", digest[:16]), worlds, leave)
		default:
			leave(nil)
		}
	})
}

// meet tells each of the other jobs that our members have arrived, and waits to hear the same.
func (r *Rank) meet(fence string, worlds []string, done func(error)) {
	key := func(from, to string) string { return fmt.Sprint(sharedKey, fence, " ", JobOf(from), " ", JobOf(to)) }
	own, awaited := r.host.worlds[0].Name, len(worlds)
	var failure error
	for _, other := range worlds {
		r.Publish([]Name{{Key: key(own, other), Once: true}}, func(Status) {})
		r.Lookup(Lookup{Keys: []string{key(other, own)}, Wait: true, While: other}, func(_ []Name, status Status) {
			if status != OK {
				failure = ErrJobGone
			}
			if awaited--; awaited == 0 {
				done(failure)
			}
		})
	}
}
