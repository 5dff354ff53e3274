package wireup

import (
	"errors"
	"testing"

	"mpishim/job"
	"mpishim/launcher/poll"
	"mpishim/pmi/pmitest"
)

// BenchmarkASilentRank is this package's share of `mpirun -n 1 true`.
func BenchmarkASilentRank(b *testing.B) {
	world := pmitest.World(0, 0)
	b.ReportAllocs()
	for b.Loop() {
		var poller poll.Loop
		s := New(Config{Poller: &poller})
		added := s.AddWorld(world)
		_, socket, err := s.Attach(job.RankID{}, nil)
		if err := errors.Join(added, err, socket.Close()); err != nil {
			b.Fatal(err)
		}
		s.Exited(job.RankID{})
		s.Close()
		poller.Close()
	}
}
