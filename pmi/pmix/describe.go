package pmix

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/pmi"
)

// maxDescribed is the largest world whose job data has the keys of ranks on other hosts too. Beyond
// it they are sent when asked for, though PMIx 4.2 never asks for a rank's host name.
const maxDescribed = 512

// maxMapped is the largest world whose job data lists the ranks of other hosts to a library that can do
// without them. Every client would keep a name for each.
const maxMapped = 16384

// A Description is what a host adds to a world's own facts.
type Description struct {
	// HostName is this host's name, as its ranks have it in PMIX_HOSTNAME.
	HostName string
	// Scratch is a private folder, and WorldScratch the world's own in it. Both may be empty.
	Scratch, WorldScratch string
	Topology              job.Topology
	// ShareTopology spares each rank its own scan of the host, but hides devices from it.
	ShareTopology  bool
	Oversubscribed bool
}

// A description is a world's job data as seen from this host, encoded once for all its clients.
type description struct {
	Description
	world *pmi.World
	host  int
	// plain holds the keys of the world as a whole, and all the entire job data.
	plain, all message
	// packageRanks holds each local rank's place among those on its package, or -1.
	packageRanks []int
}

func (s *Server) describe(world *pmi.World) *description {
	if d := s.described[world.ID]; d != nil {
		return d
	}
	d := &description{Description: s.site.Describe(world), world: world, host: s.host.Index}
	d.packageRanks = packageRanks(world, d.Topology)
	d.plain = d.worldKeys()
	all := append(message(nil).item().string(world.Name), d.plain...)
	if xml := topologyXML(d.Topology); d.ShareTopology && xml != "" {
		all = all.keyString("pmix.hwlocxml2", xml)
	}
	all = all.key("pmix.mblob", typeBlob).blob(d.hostMap())
	for _, number := range d.describedRanks() {
		all = all.key("pmix.pblob", typeBlob).blob(d.rankKeys(message(nil).item().uint32(uint32(number)), number))
	}
	d.all = slices.Clip(all)
	s.described[world.ID] = d
	return d
}

func (d *description) describedRanks() []int {
	if d.world.Size() > maxDescribed {
		return d.world.RanksOn(d.host)
	}
	all := make([]int, d.world.Size())
	for number := range all {
		all[number] = number
	}
	return all
}

func (d *description) worldKeys() message {
	world := d.world
	m := message(nil).
		keyUint32("pmix.job.size", world.Size()).
		keyUint32("pmix.max.size", world.UniverseSize()).
		keyUint32("pmix.univ.size", world.UniverseSize()).
		keyUint32("pmix.local.size", len(world.Local)).
		keyUint32("pmix.num.nodes", len(world.UsedHosts)).
		keyUint32("pmix.job.napps", len(world.Programs))
	if len(world.Local) == 0 {
		return m
	}
	m = m.keyString("pmix.lpeers", commaList(world.RanksOn(d.host)))
	m = m.key("pmix.lldr", typeRank).uint32(uint32(world.Local[0].ID.Rank))
	if d.Scratch != "" {
		m = m.keyString("pmix.tmpdir", d.Scratch).keyString("pmix.nsdir", d.WorldScratch).keyTrue("pmix.tdir.rmclean")
	}
	if d.Oversubscribed {
		m = m.keyTrue("pmix.ndosub")
	}
	return m
}

func (d *description) hostName(host int) string {
	if host == d.host {
		return d.HostName
	}
	return d.world.Host(host).Name
}

func (d *description) hostMap() message {
	if w := d.world; w.Size() > maxMapped && mpi.TraitsOf(w.Flavor).OwnHostSuffices && w.Flavor.Linked && len(w.Local) > 0 {
		return message(nil).item().size(1).keyString(d.HostName, commaList(w.RanksOn(d.host)))
	}
	lists, next := map[int][]byte{}, int64(0)
	for host, count := range d.world.HostRuns() {
		list := lists[host]
		for range count {
			list, next = strconv.AppendInt(append(list, ','), next, 10), next+1
		}
		lists[host] = list
	}
	m := message(nil).item().size(uint64(len(lists)))
	for _, host := range d.world.UsedHosts {
		m = m.keyString(d.hostName(host), string(lists[host][1:]))
	}
	return m
}

// rankKeys adds the keys of one rank to m.
func (d *description) rankKeys(m message, number int) message {
	rank := d.world.Rank(number)
	m = m.keyUint16("pmix.lrank", d.world.LocalRank(number)).
		keyUint16("pmix.nrank", d.world.NodeRank(number)).
		keyUint32("pmix.appnum", rank.Program).
		keyUint32("pmix.nodeid", slices.Index(d.world.UsedHosts, rank.Host)).
		keyString("pmix.hname", d.hostName(rank.Host))
	if rank.Host != d.host || len(rank.CPUs) == 0 {
		return m
	}
	m = m.keyString("pmix.cpuset", "hwloc:"+rank.CPUs.String())
	if place := locality(d.Topology, rank.CPUs); place != "" {
		m = m.keyString("pmix.locstr", place)
	}
	if place := d.packageRanks[d.world.LocalRank(number)]; place >= 0 {
		m = m.keyUint16("pmix.pkgrank", place)
	}
	return m
}

func commaList(numbers []int) string {
	items := make([]string, len(numbers))
	for i, number := range numbers {
		items[i] = strconv.Itoa(number)
	}
	return strings.Join(items, ",")
}
