package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/pmi"
	"mpishim/pmi/pmi1"
	"mpishim/test/scale"
)

// A step is a PMI-1 request, and what its reply must hold.
type step struct{ request, reply string }

// script returns the life of a rank, step by step: it puts a card, passes a barrier, and gets those of
// its neighbours, or of all ranks.
func script(world *job.World, rank int, readsAll bool) (next func() (step, bool)) {
	card := func(owner int) (key, value string) {
		owner = (owner + world.Size()) % world.Size()
		return fmt.Sprintf("kvsname=%s key=card-%d", world.Name, owner), fmt.Sprintf(" value=%0*d\n", scale.CardSize, owner)
	}
	const firstGet = 3
	taken, gets, stride := -1, 2, 2
	if readsAll {
		gets, stride = world.Size(), 1
	}
	return func() (step, bool) {
		switch taken++; taken {
		case 0:
			return step{"cmd=init pmi_version=1 pmi_subversion=1\n", "rc=0"}, true
		case 1:
			key, value := card(rank)
			return step{"cmd=put " + key + value, "rc=0"}, true
		case 2:
			return step{"cmd=barrier_in\n", "barrier_out"}, true
		case firstGet + gets:
			return step{"cmd=finalize\n", "finalize_ack"}, true
		}
		key, value := card(rank - 1 + stride*(taken-firstGet))
		return step{"cmd=get " + key + "\n", value}, taken < firstGet+gets
	}
}

// playRanks calls done when all of a host's ranks have finalized.
func (s *subtree) playRanks(world *job.World, host *pmi.Host, done func(link.Exits)) {
	s.first.Do(func() {
		if s.alone {
			s.tally.Plan, s.tally.LauncherFiles = encodedSize(world), launcherFiles()
		}
	})
	var exits link.Exits
	local := host.AddWorld(world).Local
	for _, rank := range local {
		if len(rank.CPUs()) == 0 {
			log.Fatalf("rank %d is not bound", rank.ID.Rank)
		}
		converse(rank, script(world, rank.ID.Rank, rank == local[0] && os.Getenv(scale.ReadAllVariable) != ""), func() {
			s.mu.Lock()
			s.tally.Ranks++
			s.mu.Unlock()
			usage := job.Usage{User: time.Second, System: time.Second, PeakMemory: 100 << 20}
			if exits = append(exits, link.Exit{ID: rank.ID, Stage: job.StageFinalized, Usage: usage}); len(exits) == len(local) {
				done(exits)
			}
		})
	}
}

// converse sends each request when the one before has its reply.
func converse(rank *pmi.Rank, next func() (step, bool), done func()) {
	for asked, more := next(); more; asked, more = next() {
		answered, late := false, false
		_, err := pmi1.Serve(&pmi.Link{Rank: rank, Write: func(reply []byte) {
			if !strings.Contains(string(reply), asked.reply) {
				log.Fatalf("rank %d asked %q and got %q", rank.ID.Rank, asked.request, reply)
			}
			if answered = true; late {
				converse(rank, next, done)
			}
		}}, []byte(asked.request))
		check(err)
		if late = !answered; late {
			return
		}
	}
	done()
}
