package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/placement"
	"mpishim/slots"
)

// sharing is what a Draft knows of the launches beside it.
type sharing struct {
	// capacities is nil for a launch that takes no notice of others, and grant for one that is laid out as if alone.
	capacities []slots.Capacity
	grant      slots.Grant
	// pool is nil outside one.
	pool *link.Welcome
	// Extend, unless nil, is told how many ranks a spawn brings the job to on each host, and
	// returns how many slots other launches have there.
	Extend func(ranks []int) (others []int)
}

// NewDraftInPool is NewDraft for the hosts of a pool.
func NewDraftInPool(c *Command, r Resources, pool link.Welcome) (*Draft, error) {
	r.Allocation = pool.Allocation
	d, err := draftAsBound(c, r)
	if err != nil {
		return nil, err
	}
	d.sharing = sharing{capacities: pool.Capacities, pool: &pool}
	return d, nil
}

// NamesDescriptor reports whether an argument is one of mpirun's own open files, as from "<(command)".
// Only ranks that it starts itself inherit those, so the launch must be placed and run as if alone.
func (c *Command) NamesDescriptor() bool {
	for _, program := range c.Request.Programs {
		for _, word := range program.Argv {
			for _, folder := range []string{"/dev/fd/", "/proc/self/fd/"} {
				_, digits, found := strings.Cut(word, folder)
				if number, _ := strconv.Atoi(digits); found && number > syscall.Stderr {
					return true
				}
			}
		}
	}
	return false
}

// SharedAllocation names the hosts that a launch with no pool shares with its user's others, and tells
// what each has. The name is empty for a launch that has nothing to choose from.
func (d *Draft) SharedAllocation() (name string, capacities []slots.Capacity) {
	in, allocated := d.placementInput(), len(d.Allocation.Shares) > 0
	wantsGPUs := cmp.Or(in.GPUsPerRank, in.Request.Layout.GPUsPerRank) > 0
	if d.Request.Action != job.ActionLaunch || d.Allocation.Task != nil || d.Allocation.OnlyTasks ||
		!allocated && (d.Request.NamesHosts() || len(d.Hosts) == 1 && !wantsGPUs) {
		return "", nil
	}
	if allocated {
		in.Request.Layout.Hosts = job.HostList{}
	}
	var err error
	if d.capacities, err = placement.Capacities(in, d.Hosts, d.factsOf(nil)); err != nil {
		return "", nil
	}
	return fmt.Sprint(d.Allocation.JobID, d.Hosts), d.capacities
}

// Demand tells what the launch needs, as far as that is known before its hosts are reached.
func (d *Draft) Demand() (slots.Demand, error) {
	launch, err := d.alone(d.factsOf(nil))
	if err != nil {
		return slots.Demand{}, err
	}
	return launch.Demand(), nil
}

// Confine has the launch laid out in what it was granted.
func (d *Draft) Confine(grant slots.Grant) {
	if d.grant = grant; d.Bootstrap.Together && d.pool == nil {
		return
	}
	d.Needed = nil
	for _, share := range grant {
		d.Needed = append(d.Needed, share.Host)
	}
	d.Needed = intset.New(d.Needed...)
}

func (d *Draft) alone(facts []*job.Facts) (launch placement.Launch, err error) {
	launch = placement.Launch{Input: d.placementInput(), Hosts: d.Hosts, Facts: facts, Capacities: d.capacities}
	launch.Alone, err = placement.Place(launch.Input, d.Hosts, facts)
	return launch, err
}

func (d *Draft) layOut(facts []*job.Facts) (job.Placement, error) {
	launch, err := d.alone(facts)
	if err != nil || d.grant == nil {
		return launch.Alone, err
	}
	return launch.Within(d.grant)
}

// guessedFacts gives each host the usual facts, but for the CPUs and GPUs that a pool has found there.
func (s sharing) guessedFacts(usual *job.Facts, hosts int) []*job.Facts {
	facts := slices.Repeat([]*job.Facts{usual}, hosts)
	if s.pool == nil {
		return facts
	}
	kinds := make([]job.Facts, len(s.pool.Facts))
	for kind, found := range s.pool.Facts {
		kinds[kind] = *usual
		kinds[kind].Topology, kinds[kind].GPUs = found.Topology, found.GPUs
	}
	for host, kind := range s.pool.FactsOf {
		facts[host] = &kinds[kind]
	}
	return facts
}

// spawnBeside keeps a spawn off the slots of other launches while it can. It never waits for them.
func (s sharing) spawnBeside(running []job.Rank, place func(running []job.Rank) (job.Placement, error)) (job.Placement, error) {
	if s.Extend == nil {
		return place(running)
	}
	all := slices.Clone(running)
	for host, held := range s.Extend(nil) {
		all = append(all, slices.Repeat([]job.Rank{{Host: host}}, held)...)
	}
	placed, err := place(all)
	if err != nil {
		placed, err = place(running)
	}
	ranks := make([]int, len(s.capacities))
	for _, rank := range slices.Concat(running, placed.Ranks()) {
		ranks[rank.Host]++
	}
	s.Extend(ranks)
	return placed, err
}
