package main

import (
	"fmt"
	"log"
	"slices"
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

// scripts returns the life of each rank: it puts a card if it is one of those that do, passes a barrier,
// and gets a card.
func scripts(world *job.World) func(rank int) []step {
	cards := min(scale.Cards, world.Size())
	stride := world.Size() / cards
	puts, lives := make([]step, cards), make([][]step, cards)
	for card := range cards {
		key, value := fmt.Sprintf("kvsname=%s key=card-%d", world.Name, card), fmt.Sprintf(" value=%0*d\n", scale.CardSize, card)
		puts[card] = step{"cmd=put " + key + value, "rc=0"}
		lives[card] = []step{
			{"cmd=init pmi_version=1 pmi_subversion=1\n", "rc=0"}, {"cmd=barrier_in\n", "barrier_out"},
			{"cmd=get " + key + "\n", value}, {"cmd=finalize\n", "finalize_ack"},
		}
	}
	return func(rank int) []step {
		life := lives[rank%cards]
		if card := rank / stride; rank%stride == 0 && card < cards {
			return slices.Insert(slices.Clone(life), 1, puts[card])
		}
		return life
	}
}

// playRanks calls done when all of a host's ranks have finalized.
func (s *subtree) playRanks(world *job.World, host *pmi.Host, done func(link.Exits)) {
	s.first.Do(func() {
		s.script, s.tally.Plan, s.tally.LauncherFiles = scripts(world), encodedSize(world), launcherFiles()
	})
	var exits link.Exits
	local := host.AddWorld(world).Local
	for _, rank := range local {
		if len(rank.CPUs()) == 0 {
			log.Fatalf("rank %d is not bound", rank.ID.Rank)
		}
		converse(rank, s.script(rank.ID.Rank), func() {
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
func converse(rank *pmi.Rank, steps []step, done func()) {
	if len(steps) == 0 {
		done()
		return
	}
	_, err := pmi1.Serve(&pmi.Link{Rank: rank, Write: func(reply []byte) {
		if !strings.Contains(string(reply), steps[0].reply) {
			log.Fatalf("rank %d asked %q and got %q", rank.ID.Rank, steps[0].request, reply)
		}
		converse(rank, steps[1:], done)
	}}, []byte(steps[0].request))
	check(err)
}
