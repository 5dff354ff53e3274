package placement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/job"
)

// An offer is one mention of a host, in a list or an allocation.
type offer struct {
	host int
	*job.HostEntry
	kind job.HostListKind
}

// An offering is the hosts that a command line and its allocation offer to each program.
type offering struct {
	*hostIndex
	in Input
	// granted holds each host's slots in the allocation; it is empty without one.
	granted []int
	// lists holds each list of hosts once, however many programs name it, and listOf gives each
	// program's. The first is commonList.
	lists  [][]offer
	listOf []int
	// listed says that the user named hosts.
	listed bool
	// rankHosts holds the host of each line of a rank file.
	rankHosts []int
}

// commonList serves the programs that name no hosts of their own.
const commonList = 0

func newOffering(in Input) (*offering, error) {
	p := &offering{hostIndex: newHostIndex(in), in: in, lists: make([][]offer, 1), listOf: make([]int, len(in.Request.Programs))}
	allocated, err := p.takeAllocation()
	if err != nil {
		return nil, err
	}
	var common []offer
	if list := in.Request.Layout.Hosts; list.Kind != job.HostsDefault || len(allocated) == 0 {
		if common, err = p.take(list); err != nil {
			return nil, err
		}
	}
	if err := p.takeOwnLists(); err != nil {
		return nil, err
	}
	if len(common) == 0 {
		common = allocated
	}
	if len(common) == 0 && in.Request.Dialect != job.DialectIntel {
		common = p.unionOfOwn()
	}
	if err := p.takeRankFile(); err != nil {
		return nil, err
	}
	if len(common) == 0 {
		host, err := p.add("localhost")
		if err != nil {
			return nil, err
		}
		common = []offer{{host, new(job.HostEntry), job.HostsFile}}
	}
	p.lists[commonList] = common
	return p, nil
}

// takeOwnLists knows a file that several programs name by its entries, which they share.
func (p *offering) takeOwnLists() error {
	known := map[*job.HostEntry]int{}
	for i, program := range p.in.Request.Programs {
		if len(program.Hosts.Entries) == 0 {
			continue
		}
		first := &program.Hosts.Entries[0]
		if known[first] == commonList {
			offers, err := p.take(program.Hosts)
			if err != nil {
				return err
			}
			known[first], p.lists = len(p.lists), append(p.lists, offers)
		}
		p.listOf[i] = known[first]
	}
	return nil
}

func (p *offering) takeAllocation() ([]offer, error) {
	offers := make([]offer, 0, len(p.in.Allocation.Shares))
	for _, share := range p.in.Allocation.Shares {
		host, err := p.add(share.Host)
		if err != nil {
			return nil, err
		}
		if host == len(p.granted) {
			p.granted = append(p.granted, 0)
		}
		p.granted[host] += share.Slots
		offers = append(offers, offer{host: host, kind: job.HostsFile, HostEntry: &job.HostEntry{Slots: share.Slots, Counted: true, Firm: true}})
	}
	return offers, nil
}

// take turns a list into offers. Inside an allocation Open MPI 4 keeps the scheduler's order, and so
// does Hydra where the scheduler numbers its daemons.
func (p *offering) take(list job.HostList) ([]offer, error) {
	offers := make([]offer, 0, len(list.Entries))
	for i := range list.Entries {
		entry := &list.Entries[i]
		host, err := p.resolve(entry.Name, list.Source, len(p.granted) > 0)
		if err != nil {
			return nil, err
		}
		p.hosts[host].User = cmp.Or(p.hosts[host].User, entry.User)
		p.hosts[host].Port = cmp.Or(p.hosts[host].Port, int(entry.Port))
		offers, p.listed = append(offers, offer{host, entry, list.Kind}), true
	}
	request, alloc := p.in.Request, p.in.Allocation
	ordered := request.Dialect == job.DialectOpenMPI4 || alloc.Ordered && request.Dialect == job.DialectHydra ||
		alloc.OnlyTasks && request.Dialect == job.DialectIntel
	if len(p.granted) > 0 && ordered && list.Kind != job.HostsMachineFile &&
		request.Layout.Policy.MapBy != job.BySequence && !repeats(offers) {
		slices.SortStableFunc(offers, func(a, b offer) int { return a.host - b.host })
	}
	return offers, nil
}

func repeats(offers []offer) bool { return len(hostsOf(offers)) < len(offers) }

// hostsOf lists the hosts of offers once each, in order.
func hostsOf(offers []offer) []int {
	var hosts []int
	seen := map[int]bool{}
	for _, offer := range offers {
		if !seen[offer.host] {
			hosts, seen[offer.host] = append(hosts, offer.host), true
		}
	}
	return hosts
}

// resolve finds a host by its name or as "+nK". A closed offering takes no new host.
func (p *offering) resolve(name, source string, closed bool) (int, error) {
	if digits, relative := strings.CutPrefix(name, "+n"); relative {
		index, err := strconv.Atoi(digits)
		if err != nil || index < 0 || index >= len(p.hosts) {
			return 0, job.Usagef("%s: there is no host %s; the job has %d, counted from +n0", source, name, len(p.hosts))
		}
		return index, nil
	}
	if strings.HasPrefix(name, "+") {
		return 0, job.Usagef("%s: %s is not supported; name the hosts, or write +n0, +n1 and so on", source, name)
	}
	host, found := p.find(name)
	switch {
	case found:
	case hostlist.LooksLikeCount(name) && !p.isOwn(name) && !p.in.Allocation.Unnamed:
		return 0, job.Usagef("%s: %w", source, hostlist.CountAsHost(name))
	case !closed:
		return p.addNew(name)
	default:
		whose := "the job's hosts"
		if len(p.granted) > 0 {
			whose = "the allocation"
		}
		return 0, job.Usagef("%s names the host %s, %w %s (%s)", source, name, job.ErrOutside, whose, p.fold(count(len(p.hosts))))
	}
	return host, nil
}

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// unionOfOwn offers each host as the first program that names it does.
func (p *offering) unionOfOwn() []offer {
	if len(p.lists) == 2 {
		return p.lists[1]
	}
	var union []offer
	owners := map[int]int{}
	for list, offers := range p.lists {
		for _, offer := range offers {
			if owner, owned := owners[offer.host]; !owned || owner == list {
				union, owners[offer.host] = append(union, offer), list
			}
		}
	}
	return union
}

// takeRankFile finds the hosts of a rank file. Open MPI 5 wants them among those already offered.
func (p *offering) takeRankFile() error {
	lines := p.in.Request.Layout.RankFile
	strict := p.in.Request.Dialect == job.DialectOpenMPI5
	if len(lines) > 0 && strict && len(p.hosts) == 0 {
		if _, err := p.add("localhost"); err != nil {
			return err
		}
	}
	for _, line := range lines {
		host, err := p.resolve(line.Host, line.Where, strict || len(p.granted) > 0)
		if err != nil {
			return err
		}
		p.rankHosts = append(p.rankHosts, host)
	}
	return nil
}

// usedLists gives the index of each list that a program is offered, in the order of the programs.
func (p *offering) usedLists() []int {
	var used []int
	seen := make([]bool, len(p.lists))
	for _, list := range p.listOf {
		if !seen[list] {
			used, seen[list] = append(used, list), true
		}
	}
	return used
}

// offersOf gives a list's offers, without the launcher's host when that is to be skipped.
func (p *offering) offersOf(list int) ([]offer, error) {
	offers := p.lists[list]
	if p.in.Request.Layout.NoLocal {
		offers = slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return o.host == p.local })
	}
	if len(offers) == 0 {
		return nil, job.Usagef("no host is left once this one, %s, is skipped; name another", p.in.Hostname)
	}
	return offers, nil
}
