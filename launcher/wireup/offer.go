package wireup

import (
	"context"
	"net"
	"net/netip"
	"time"

	"mpishim/mpi"
	"mpishim/pmi"
)

// Descriptor is the number of the PMI socket in a rank.
const Descriptor = mpi.Descriptor

// An offer is what a world's ranks on this host are told.
type offer struct {
	*mpi.Offer
	oversubscribed bool
}

func (s *Server) newOffer(world *pmi.World) *offer {
	place := mpi.Site{
		World: world.World, JobName: s.host.World(0).Name, Port: s.listener.Addr().String(),
		NamedAs: world.Host(s.config.Host).Name, HostName: s.hostName(world),
		Hosts: len(world.UsedHosts), LocalRanks: len(world.Local), Universe: world.UniverseSize(),
		Oversubscribed: s.oversubscribed(), Folder: s.files.scratch, Resolve: resolve,
	}
	place.ProgramRanks, place.FirstRanks = world.ProgramRanks(len(world.Programs))
	if s.config.Facts != nil {
		place.Programs = s.config.Facts.Programs
	}
	return &offer{mpi.NewOffer(place), place.Oversubscribed}
}

// resolve gives up soon, since a library can do without the name.
func resolve(name string) []netip.Addr {
	limited, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(limited, "ip", name)
	return addresses
}

func numbersOf(rank *pmi.Rank) mpi.Rank {
	own := rank.ID.Rank
	return mpi.Rank{Number: own, Local: rank.World.LocalRank(own), Node: rank.World.NodeRank(own), Program: rank.Program()}
}
