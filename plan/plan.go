package plan

import (
	"math/rand/v2"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/pmi"
	"mpishim/rules"
)

// A Plan is everything decided about a launch, with what is needed to add to it and explain it later.
type Plan struct {
	job.Plan
	draft     *Draft
	situation rules.Situation
	// offers holds the rules' defaults, also those that the user's choices beat.
	offers []job.Effect
	seed   uint64
	// used lists the hosts that have ranks, and programsOn has for every host the programs that it runs.
	used       intset.Set
	programsOn []intset.Set
}

// Make lays out the ranks and applies the rules. surveys has an entry for each host, nil for one that was not
// reached; with no list at all, every host is taken to be like ours. A layout may spill onto more hosts once
// the real cores are known. Make then returns those in place of a plan: reach them, and call it again.
func (d *Draft) Make(surveys []*job.Survey) (p *Plan, unreached []int, err error) {
	for {
		if p, err = d.placeWithDefaults(surveys); err != nil {
			return nil, nil, err
		}
		if unreached = slices.DeleteFunc(slices.Clone(p.used), func(host int) bool { return surveys == nil || surveys[host] != nil }); len(unreached) > 0 {
			return nil, unreached, nil
		}
		if err := d.checkPrograms(p, surveys); err != nil {
			return nil, nil, err
		}
		if err := d.applyRules(p); err != nil {
			return nil, nil, err
		}
		switch changed, err := d.adoptRules(p); {
		case err != nil:
			return nil, nil, err
		case !changed:
			p.takeDefaults()
			if d.Settings.TorchEnv {
				p.giveTorchAddress(surveys)
			}
			return p, nil, d.addFiles(&p.World, d.Sys, d.Request.Preload)
		}
	}
}

func (d *Draft) place(surveys []*job.Survey) (*Plan, error) {
	p := &Plan{draft: d, seed: rand.Uint64()} //nolint:gosec // it only keeps the names of jobs apart
	p.Plan = job.Plan{Request: d.Request, Allocation: d.Allocation, Mode: d.Mode, ModeReason: d.ModeReason, Facts: d.factsOf(surveys)}
	placed, err := d.layOut(p.Facts)
	if err != nil {
		return nil, err
	}
	if d.Settings.TorchEnv {
		ranks := placed.Ranks()
		giveTorchPlaces(ranks)
		placed.RankMap = job.NewRankMap(ranks, d.Hosts)
	}
	p.World = job.World{
		Name: pmi.WorldName(p.seed, 0), Dialect: d.Request.Dialect, Programs: slices.Clone(d.Request.Programs),
		RankMap: placed.RankMap, Universe: placed.Universe, Movable: placed.Movable, RunsOn: d.Request.AllRanksRunOn,
		OnDemandFrom: d.Settings.OnDemandFrom,
	}
	p.used, p.programsOn = usedHosts(&p.World)
	p.World.FirstHost = d.firstHost(p)
	p.Bootstrap = d.BootstrapFor(p.used)
	p.Warnings = slices.Concat(d.Settings.Warnings, d.Request.Warnings, d.Allocation.Warnings, placed.Warnings)
	return p, nil
}

// factsOf lends the hosts that were not reached the facts of the first that was, or else our own.
func (d *Draft) factsOf(surveys []*job.Survey) []*job.Facts {
	usual := d.here
	if first := slices.IndexFunc(surveys, func(s *job.Survey) bool { return s != nil }); first >= 0 {
		usual = surveys[first]
	}
	facts := d.guessedFacts(usual.Facts, len(d.Hosts))
	for host, survey := range surveys {
		if survey != nil {
			facts[host] = survey.Facts
		}
	}
	return facts
}

func usedHosts(world *job.World) (used intset.Set, programsOn []intset.Set) {
	programsOn = make([]intset.Set, world.HostCount())
	for _, rank := range world.All() {
		if at, listed := slices.BinarySearch(programsOn[rank.Host], rank.Program); !listed {
			programsOn[rank.Host] = slices.Insert(programsOn[rank.Host], at, rank.Program)
		}
	}
	for host, programs := range programsOn {
		if len(programs) > 0 {
			used = append(used, host)
		}
	}
	return used, programsOn
}

// checkPrograms stops a job whose program cannot run on a host that has its ranks. Without a survey
// only our own host can speak, which in a dry run is a warning: the program may exist elsewhere.
func (d *Draft) checkPrograms(p *Plan, surveys []*job.Survey) error {
	var faults, warnings job.HostFaults
	for host, survey := range surveys {
		for _, program := range p.programsOn[host] {
			if problem := survey.Problems[program]; problem.Status != 0 {
				faults.Add(d.Hosts[host].Name, problem.Status, problem.Text)
			} else if problem.Text != "" {
				warnings.Add(d.Hosts[host].Name, job.StatusLaunch, problem.Text)
			}
		}
	}
	if err := warnings.Err(); err != nil {
		p.Warnings = append(p.Warnings, err.Error())
	}
	for _, problem := range d.here.Problems {
		switch {
		case problem.Status == 0 || surveys != nil:
		case d.Request.Action == job.ActionLaunch:
			faults.Add(d.Sys.Hostname, problem.Status, problem.Text)
		default:
			p.Warnings = append(p.Warnings, problem.Text)
		}
	}
	return faults.Err()
}
