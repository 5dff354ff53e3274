package commands

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"mpishim/dialect"
	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/link"
	"mpishim/placement"
	"mpishim/pmi"
	"mpishim/rules"
)

// A decision is a plan, with what is needed to amend and explain it later.
type decision struct {
	job.Plan
	situation rules.Situation
	seed      uint64
	// used lists the hosts that have ranks, and programsOn has for every host the programs that it runs.
	used       intset.Set
	programsOn []intset.Set
}

// decide lays out the ranks and applies the rules. greetings has an entry for each host, nil for
// one that was not reached.
func (l *launch) decide(greetings []*link.Greeting) (*decision, error) {
	d, err := l.place(greetings)
	if err != nil {
		return nil, err
	}
	return d, l.applyRules(d, greetings)
}

func (l *launch) place(greetings []*link.Greeting) (*decision, error) {
	d := &decision{seed: rand.Uint64()} //nolint:gosec // it only keeps the names of jobs apart
	d.Plan = job.Plan{
		Request: l.request, Allocation: l.allocation, Mode: l.mode, ModeReason: l.modeReason,
		Facts: l.factsOf(greetings),
	}
	placed, err := placement.Place(l.placementInput(), l.hosts, d.Facts)
	if err != nil {
		return nil, err
	}
	d.World = job.World{
		Name: pmi.WorldName(d.seed, 0), Dialect: l.request.Dialect, RankMap: job.NewRankMap(placed.Ranks, l.hosts),
		Programs: slices.Clone(l.request.Programs), Universe: placed.Universe, Movable: placed.Movable, RunsOn: l.request.AllRanksRunOn,
	}
	d.used, d.programsOn = usedHosts(&d.World)
	d.Bootstrap = l.bootstrapFor(d.used)
	d.Warnings = slices.Concat(l.settings.warnings, l.request.Warnings, l.allocation.Warnings, placed.Warnings)
	return d, nil
}

func (l *launch) applyRules(d *decision, greetings []*link.Greeting) error {
	if err := l.checkPrograms(d, greetings); err != nil {
		return err
	}
	var names []string
	var facts []*job.Facts
	var programs []intset.Set
	for _, host := range d.used {
		names, facts, programs = append(names, l.hosts[host].Name), append(facts, d.Facts[host]), append(programs, d.programsOn[host])
	}
	d.situation = l.situation(names, facts)
	d.situation.Programs = programs
	d.situation.Bound = d.World.AnyBinding(func(b job.Binding) bool { return len(b.CPUs) > 0 })
	d.World.Flavor = d.situation.Flavor
	verdict, err := l.rules.Apply(d.situation)
	if err != nil {
		return err
	}
	if l.hooked == nil {
		l.hooked = new(rules.Verdict)
		if l.settings.hook != "" {
			if *l.hooked, err = l.askHook(*d, verdict); err != nil {
				return err
			}
		}
	}
	d.amend(l.rules.Beside(d.situation, verdict, *l.hooked))
	d.amend(*l.hooked)
	return nil
}

// askHook shows the hook a draft of the plan, since some rules will yield to its answer.
func (l *launch) askHook(draft decision, verdict rules.Verdict) (rules.Verdict, error) {
	draft.World.Programs, draft.Warnings = slices.Clone(draft.World.Programs), slices.Clone(draft.Warnings)
	draft.amend(verdict)
	sys := l.sys
	sys.Env = draft.situation.Env
	return rules.RunHook(sys, l.settings.hook, planJSON(&draft.Plan))
}

// factsOf lends the hosts that were not reached the facts of the first that was, or else our own.
func (l *launch) factsOf(greetings []*link.Greeting) []*job.Facts {
	usual := l.local
	if first := slices.IndexFunc(greetings, func(g *link.Greeting) bool { return g != nil }); first >= 0 {
		usual = greetings[first]
	}
	facts := slices.Repeat([]*job.Facts{usual.Facts}, len(l.hosts))
	for host, greeting := range greetings {
		if greeting != nil {
			facts[host] = greeting.Facts
		}
	}
	return facts
}

// bootstrapFor names the way in which the hosts are reached: "local" when that takes no other process.
func (l *launch) bootstrapFor(hosts []int) string {
	if l.bootstrap.IncludesLocal || slices.ContainsFunc(hosts, func(host int) bool { return !l.hosts[host].Local }) {
		return l.bootstrap.Name
	}
	return "local"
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
func (l *launch) checkPrograms(d *decision, greetings []*link.Greeting) error {
	var faults job.HostFaults
	for host, greeting := range greetings {
		for _, program := range d.programsOn[host] {
			if problem := greeting.Problems[program]; problem.Status != 0 {
				faults.Add(l.hosts[host].Name, problem.Status, problem.Text)
			}
		}
	}
	for _, problem := range l.local.Problems {
		switch {
		case problem.Status == 0 || greetings != nil:
		case l.request.Action == job.ActionLaunch:
			faults.Add(l.sys.Hostname, problem.Status, problem.Text)
		default:
			d.Warnings = append(d.Warnings, problem.Text)
		}
	}
	return faults.Err()
}

// amend adds a verdict to the plan. Of two values for one variable the later stands.
func (d *decision) amend(verdict rules.Verdict) {
	d.Warnings = append(d.Warnings, verdict.Warnings...)
	for _, set := range verdict.Env {
		d.Env = append(slices.DeleteFunc(d.Env, func(old job.Assignment) bool { return old.Name == set.Name }), set)
	}
	for i, requested := range d.Request.Programs {
		if i > 0 && job.Same(requested.Env, d.Request.Programs[i-1].Env) {
			d.World.Programs[i].Env = d.World.Programs[i-1].Env
			continue
		}
		var added job.Env
		for _, set := range verdict.Env {
			// The rules saw one value for the whole job, and merged only that.
			if own, has := requested.Env.Lookup(set.Name); has && own != d.situation.Env.Get(set.Name) {
				d.Warnings = append(d.Warnings, fmt.Sprintf("program %d (%s) keeps its own %s=%s, where the others get %s (%s)",
					i+1, shellWords(requested.Argv), set.Name, own, set.Value, set.Rule))
			} else {
				added = append(added, set.Name+"="+set.Value)
			}
		}
		if len(added) > 0 {
			d.World.Programs[i].Env = d.World.Programs[i].Env.With(added...)
		}
	}
}

// spawner lays out spawned worlds. Children start from their parent's program: its directory and
// its environment, the rules' included.
func (l *launch) spawner(d *decision) launcher.Spawner {
	return func(spawn job.Spawn, worlds []*job.World, running []job.Rank, greetings []*link.Greeting) (*job.World, error) {
		parentWorld := worlds[spawn.Parent.World]
		parent := parentWorld.Programs[parentWorld.Program(spawn.Parent.Rank)]
		sys := l.sys
		sys.Dir = parent.Dir
		lists, err := dialect.SpawnHosts(spawn, sys)
		if err != nil {
			return nil, err
		}
		placed, err := placement.Spawn(l.placementInput(), l.hosts, l.factsOf(greetings), running, spawn, lists)
		if err != nil {
			return nil, err
		}
		world := &job.World{
			ID: len(worlds), Name: pmi.WorldName(d.seed, len(worlds)), Dialect: parentWorld.Dialect, Flavor: parentWorld.Flavor,
			RankMap: job.NewRankMap(placed.Ranks, l.hosts), Universe: placed.Universe, Preput: spawn.Preput, RunsOn: parentWorld.RunsOn,
		}
		world.Flavor.Linked = false // nobody has looked at the children's files
		for _, child := range spawn.Programs {
			program := parent
			program.Argv, program.Count, program.Env = child.Argv, child.Count, parent.Env.With(child.Env...)
			program.Path = slices.Concat(child.Path, parent.Path)
			if child.Dir != "" {
				program.Dir = sys.Abs(child.Dir)
			}
			world.Programs = append(world.Programs, program)
		}
		return world, nil
	}
}
