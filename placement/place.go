// Package placement puts ranks onto hosts, and then onto each host's CPUs and GPUs.
package placement

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// Input is all that placement knows before the survey.
type Input struct {
	Request     job.Request
	Allocation  job.Allocation
	Hostname    string
	Env         job.Env
	GPUsPerRank int
	// ReachAll says that no host can be added later, so that all that the job may use are needed.
	ReachAll bool
	// OwnAddress, unless nil, tells whether an address is one of the launcher's host.
	OwnAddress func(netip.Addr) bool
}

// A placer lays out one world.
type placer struct {
	*offering
	layout job.Layout
	// facts and trees have an entry for each host.
	facts []*job.Facts
	trees []*tree
	// uncut holds the trees as they were before --cpu-set, which does not lower the slots.
	uncut []*tree
	// blind says that the trees are not those of the ranks' hosts, so nothing may be bound or
	// refused by them.
	blind bool
	// unsurveyed says that the trees are made up, for a forecast.
	unsurveyed bool
	// countedCores says that the slots of some host depend on its CPUs.
	countedCores bool

	// procs is in the order of ranks, and mapped holds each host's in the order of mapping.
	procs  []*proc
	mapped [][]*proc
	// spare holds procs that are yet to be used, and ranked what byRank returns.
	spare  []proc
	ranked [][]*proc
	// located is the last host whose first procs locate has mapped.
	located []*proc
	// slots is the number that the hosts offer.
	slots    int
	warnings []string

	// policy is Open MPI's, with its defaults filled in.
	policy         job.Policy
	oversubscribed bool
	// listedCPUs holds, for a tree cut down to --cpu-set, the CPUs of each item of that list.
	listedCPUs map[*tree][]intset.Set
	rooms      map[roomKey]int
	// tallies is scratch space for nodesOf, with an entry for each host.
	tallies []tally
}

func newPlacer(hosts *offering, trees []*tree) *placer {
	allocation := hosts.in.Allocation
	return &placer{
		offering: hosts, layout: hosts.in.Request.Layout, trees: trees, uncut: slices.Clone(trees), rooms: map[roomKey]int{},
		mapped: make([][]*proc, len(trees)), blind: allocation.OnlyTasks,
	}
}

// Hosts returns every host that the job may use, and the indexes of those that this layout can need.
// Should Place use another, because hosts have fewer cores than slots, survey that one and call it again.
func Hosts(in Input) (hosts []job.Host, needed []int, err error) {
	if err := checkStartOfList(in); err != nil {
		return nil, nil, err
	}
	offered, err := newOffering(in)
	if err != nil {
		return nil, nil, err
	}
	if len(offered.hosts) == 1 {
		return offered.hosts, []int{0}, nil
	}
	if err := offered.trial().checkFirstProgram(); err != nil {
		return nil, nil, err
	}
	if in.ReachAll || in.Request.Action.IsDryRun() { // the latter reaches none of them
		return offered.hosts, offered.mentioned(), nil
	}
	return offered.hosts, offered.forecast(), nil
}

// trial lays out on hosts of one CPU, before any has been surveyed.
func (p *offering) trial() *placer {
	trial := newPlacer(p, slices.Repeat([]*tree{newTree(make([]job.CPU, 1))}, len(p.hosts)))
	trial.blind, trial.unsurveyed = true, true
	return trial
}

// forecast makes a trial, which spreads a job as far as it can go. Where the real cores decide, or
// that fails, any host may be needed; Place reports the faults.
func (p *offering) forecast() (needed []int) {
	trial := p.trial()
	trial.layout.Oversubscribe, trial.layout.NoOversubscribe = true, false
	policy := trial.layout.Policy
	byCores := policy.CPUsPerRank > 0 || policy.CPUSet != nil || len(p.granted) > 0 && trial.isVersion5()
	if byCores || trial.deal() != nil {
		return p.mentioned()
	}
	for host, procs := range trial.mapped {
		if len(procs) > 0 {
			needed = append(needed, host)
		}
	}
	return needed
}

// mentioned lists the hosts that any program is offered.
func (p *offering) mentioned() []int {
	hosts := slices.Clone(p.rankHosts)
	for _, list := range p.usedLists() {
		offers, _ := p.offersOf(list)
		for _, offer := range offers {
			hosts = append(hosts, offer.host)
		}
	}
	if len(hosts) == 0 {
		return []int{0}
	}
	return intset.New(hosts...)
}

// Place lays out the first world. hosts is what Hosts returned, and facts has an entry for each.
func Place(in Input, hosts []job.Host, facts []*job.Facts) (job.Placement, error) {
	p, err := placerFor(in, hosts, facts)
	if err != nil {
		return job.Placement{}, err
	}
	return p.place()
}

func (p *placer) place() (_ job.Placement, err error) {
	if err := p.deal(); err != nil {
		return job.Placement{}, err
	}
	if err := cmp.Or(p.checkChosenRanks(), p.checkCrowding()); err != nil {
		return job.Placement{}, err
	}
	placement := job.Placement{Universe: p.universe(max(p.slots, len(p.procs)))}
	unbound := &job.Binding{}
	for _, proc := range p.procs {
		proc.binding = unbound
	}
	if !p.blind {
		if placement.Movable, err = p.bind(); err != nil {
			return job.Placement{}, err
		}
	}
	p.giveMemory()
	if perRank := cmp.Or(p.in.GPUsPerRank, p.layout.GPUsPerRank); perRank > 0 && !p.blind {
		placement.Movable = false
		err = p.giveGPUs(perRank)
	} else if !p.blind {
		var shared bool
		shared, err = p.shareIntelGPUs()
		placement.Movable = placement.Movable && !shared
	}
	placement.Warnings = p.warnings
	placement.RankMap = job.FoldRanks(len(p.procs), func(number int) job.Rank { return p.procs[number].rank() }, p.hosts)
	return placement, err
}

// universe gives MPI_UNIVERSE_SIZE. Hydra leaves it unset, and programs then spawn as many as they please.
// We set it there only if somebody has said how many slots there are.
func (p *placer) universe(slots int) int {
	counted := slices.ContainsFunc(p.lists, func(list []offer) bool {
		return slices.ContainsFunc(list, func(o offer) bool { return o.Counted })
	})
	if common := p.lists[commonList]; p.in.Request.Dialect == job.DialectIntel && !slices.ContainsFunc(common, func(o offer) bool { return !o.Counted }) {
		total := 0 // Its layout goes by the cores, whatever the counts.
		for _, o := range common {
			total += p.slotCount(o.host, o.Slots)
		}
		slots = max(len(p.procs), total)
	}
	switch asked := p.layout.Universe; {
	case asked > 0:
		return asked
	case asked == job.UniverseOfSlots, asked == 0 && (counted || len(p.granted) > 0 || p.in.Request.Dialect.IsOpenMPI()):
		return slots
	}
	return 0
}

func placerFor(in Input, hosts []job.Host, facts []*job.Facts) (*placer, error) {
	offered, err := newOffering(in)
	if err != nil {
		return nil, err
	}
	for _, added := range hosts[min(len(offered.hosts), len(hosts)):] { // by a spawn
		offered.enter(added)
	}
	if len(hosts) != len(offered.hosts) || len(facts) != len(hosts) {
		return nil, fmt.Errorf("placement has %d hosts, but was handed %d with %d surveys", len(offered.hosts), len(hosts), len(facts))
	}
	trees, known := make([]*tree, len(hosts)), map[*job.Facts]*tree{}
	for host, survey := range facts {
		if len(survey.Topology.CPUs) == 0 {
			return nil, fmt.Errorf("found no usable CPU on %s", hosts[host].Name)
		}
		if known[survey] == nil {
			known[survey] = newTree(survey.Topology.CPUs)
		}
		trees[host] = known[survey]
	}
	p := newPlacer(offered, trees)
	p.facts = facts
	return p, nil
}

// deal puts the ranks on hosts and numbers them. The options typed choose the method, else the dialect.
func (p *placer) deal() error {
	switch {
	case len(p.rankHosts) > 0:
		p.dealByRankFile()
		return nil
	case p.followsPolicy():
		return p.dealByPolicy()
	}
	return p.dealRoundRobin()
}

// followsPolicy tells Open MPI's way of dealing ranks from Hydra's.
func (p *placer) followsPolicy() bool {
	policy := p.layout.Policy
	return p.layout.PerHost == 0 && p.layout.RankMap == nil &&
		(p.in.Request.Dialect.IsOpenMPI() || policy.MapBy != "" && policy.MapBy != job.BySlot || policy.RankBy != "")
}

func (p *placer) addProc(host, program int) *proc {
	if len(p.spare) == 0 {
		p.spare = make([]proc, min(2*len(p.mapped[host])+len(p.hosts), 4096))
	}
	added := &p.spare[0]
	*added, p.spare = proc{host: host, program: program, locale: p.trees[host].whole()}, p.spare[1:]
	p.mapped[host] = append(p.mapped[host], added)
	return added
}

// wanted is a program's rank count, or 0 to fill the slots. The scheduler's count serves a command
// line that says nothing of hosts or counts.
func (p *placer) wanted(program int) int {
	policy := p.layout.Policy
	if count := p.in.Request.Programs[program].Count; count > 0 || p.listed || p.layout.NoLocal ||
		p.layout.PerHost != 0 || policy.PerObject > 0 || policy.HostLimit > 0 || policy.CPUsPerRank > 1 {
		return count
	}
	return p.in.Allocation.Ranks
}

// byRank lists each host's procs in the order of their ranks.
func (p *placer) byRank() [][]*proc {
	if p.ranked != nil {
		return p.ranked
	}
	// As a rule that is the order of mapping, and the lists can be shared.
	p.ranked = make([][]*proc, len(p.hosts))
	for _, proc := range p.procs {
		switch list, mapped := p.ranked[proc.host], p.mapped[proc.host]; {
		case cap(list) > len(list):
			p.ranked[proc.host] = append(list, proc)
		case mapped[len(list)] == proc:
			p.ranked[proc.host] = slices.Clip(mapped[:len(list)+1])
		default:
			p.ranked[proc.host] = append(slices.Grow(list, len(mapped)-len(list)), proc)
		}
	}
	return p.ranked
}

// bind gives ranks their CPUs, and reports whether it followed a default.
func (p *placer) bind() (byDefault bool, err error) {
	policy, dialect := p.layout.Policy, p.in.Request.Dialect
	chosen := policy.BindTo != "" || policy.CPUsPerRank > 0 || policy.CPUSet != nil
	hostBindings := p.hostBindings()
	switch {
	case len(p.rankHosts) > 0:
		return false, p.bindByRankFile()
	case p.layout.Hydra.IsSet() || len(hostBindings) > 0:
		return false, p.bindAsHydra(hostBindings)
	case chosen:
		return false, p.bindByPolicy()
	case p.in.Allocation.RankCPUs != nil && !p.layout.PinChosen() && !isObject(policy.MapBy) && p.bindAsGranted():
		return false, nil
	case dialect == job.DialectIntel && !isObject(policy.MapBy):
		err = p.pinAsIntel()
	case dialect.IsOpenMPI() || isObject(policy.MapBy):
		err = p.bindByPolicy()
	}
	byDefault = !p.layout.PinChosen() && !isObject(policy.MapBy) && policy.NearDevice == ""
	if byDefault && err == nil {
		p.makeRoomForThreads()
	}
	return byDefault, err
}
