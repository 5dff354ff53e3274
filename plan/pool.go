package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/placement"
	"mpishim/slots"
)

// widestPool is how many agents a pool links to itself. A host that is lost takes those below it along.
const widestPool = 1024

// A Pool is the plan of "mpishim pool". Its Draft has only the hosts that the pool is to reach.
type Pool struct {
	*Draft
	// Argv is the command to run in it.
	Argv []string

	// whole has all hosts of the allocation, and chosen the places of the pool's among them.
	whole  *Draft
	chosen []int
}

// ReadPool takes the arguments of "mpishim pool".
func ReadPool(sys machine.System, self string, args []string) (*Pool, error) {
	options, argv, err := splitPoolOptions(args)
	if err != nil {
		return nil, err
	}
	c, err := Read(sys, self, append(options, "sh"))
	if err != nil {
		return nil, err
	}
	layout := job.Layout{Hosts: c.Request.Layout.Hosts}
	if own := &c.Request.Programs[0].Hosts; len(own.Entries) > 0 {
		layout.Hosts, *own = *own, job.HostList{}
	}
	if layout.Hosts.Kind != job.HostsDefault {
		layout.Hosts.Kind = job.HostsFile // so a bare name offers the whole host
	}
	c.Request.Layout, c.Request.Timeout = layout, 0
	resources, err := c.Allocate()
	if err != nil {
		return nil, err
	}
	if resources.Allocation.OnlyTasks || resources.Allocation.Task != nil {
		return nil, errors.New("a pool needs agents on its hosts, and here only the scheduler can start processes; run the script without it")
	}
	p := &Pool{Argv: argv}
	if len(argv) == 0 {
		p.Argv = []string{cmp.Or(sys.Env.Get("SHELL"), "/bin/sh")}
	}
	if p.whole, err = NewDraft(c, resources); err != nil {
		return nil, err
	}
	return p, p.chooseHosts()
}

// splitPoolOptions does not leave this to a dialect, which would take a colon among the command's words for its own.
func splitPoolOptions(args []string) (options, argv []string, err error) {
	known := []string{"host", "hosts", "H", "hostfile", "f", "machinefile", "iface", "launcher", "launcher-exec", "bootstrap"}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--" {
		name, _, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		words := 2
		switch {
		case !slices.Contains(known, name) && !strings.HasPrefix(name, "shim-"):
			return nil, nil, job.Usagef("a pool takes no option %s, only -%s and --shim-NAME; give others to each mpirun", args[0], strings.Join(known, ", -"))
		case joined || name == "shim-log":
			words = 1
		case len(args) == 1:
			return nil, nil, job.Usagef("%s needs a value", args[0])
		}
		options, args = append(options, args[:words]...), args[words:]
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	return options, args, nil
}

func (p *Pool) chooseHosts() error {
	capacities, err := p.capacities(p.whole.factsOf(nil))
	p.Draft = new(*p.whole)
	p.Hosts, p.Needed, p.Mode = nil, nil, job.ModeNative
	for host, has := range capacities {
		if has.Slots > 0 {
			p.Needed, p.Hosts, p.chosen = append(p.Needed, len(p.Hosts)), append(p.Hosts, p.whole.Hosts[host]), append(p.chosen, host)
		}
	}
	if err == nil && len(p.Hosts) == 0 {
		return job.Usagef("the pool would have no slot; give a host a count above 0")
	}
	if p.Settings.Given("fanout").Origin == "" {
		p.Settings.Fanout = widestPool
	}
	return err
}

func (p *Pool) capacities(facts []*job.Facts) ([]slots.Capacity, error) {
	return placement.Capacities(p.whole.placementInput(), p.whole.Hosts, facts)
}

// Welcome describes the pool to its launches, from the survey of each of its hosts.
func (p *Pool) Welcome(surveys []*job.Survey) (link.Welcome, error) {
	facts, kinds := p.whole.factsOf(nil), map[[32]byte]int{}
	welcome := link.Welcome{Allocation: p.Allocation}
	for host, survey := range surveys {
		digest := link.DigestOf(survey.Facts)
		if _, seen := kinds[digest]; !seen {
			kinds[digest], welcome.Facts = len(welcome.Facts), append(welcome.Facts, survey.Facts)
		}
		facts[p.chosen[host]], welcome.FactsOf = survey.Facts, append(welcome.FactsOf, kinds[digest])
	}
	capacities, err := p.capacities(facts)
	if err != nil {
		return welcome, err
	}
	welcome.Allocation.Shares, welcome.Allocation.Warnings = nil, nil
	for host, place := range p.chosen {
		welcome.Capacities = append(welcome.Capacities, capacities[place])
		welcome.Allocation.Shares = append(welcome.Allocation.Shares, job.Share{Host: p.Hosts[host].Name, Slots: capacities[place].Slots})
	}
	if p.Request.NamesHosts() {
		welcome.Allocation.Ranks = 0
	}
	return welcome, nil
}
