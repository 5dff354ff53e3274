package plan

import (
	"fmt"
	"slices"

	"mpishim/internal/intset"
	"mpishim/internal/shell"
	"mpishim/job"
	"mpishim/report/planjson"
	"mpishim/rules"
)

func (d *Draft) applyRules(p *Plan) error {
	var names []string
	var facts []*job.Facts
	var programs []intset.Set
	ranks := make(map[string]int, len(p.used))
	for _, host := range p.used {
		ranks[d.Hosts[host].Name] += len(p.World.Bindings(host))
		names, facts, programs = append(names, d.Hosts[host].Name), append(facts, p.Facts[host]), append(programs, p.programsOn[host])
	}
	p.situation = d.situation(names, facts)
	p.situation.Programs, p.situation.Ranks = programs, ranks
	p.situation.Bound = p.World.AnyBinding(func(b job.Binding) bool { return len(b.CPUs) > 0 })
	p.World.Flavor, p.FlavorGuessed = p.situation.Flavor, job.IsGuess(p.situation.Flavor, facts[0].Programs)
	verdict, err := d.rules.Apply(p.situation)
	if err != nil {
		return err
	}
	if d.hooked == nil {
		d.hooked = new(rules.Verdict)
		if d.Settings.Hook != "" {
			if *d.hooked, err = d.askHook(*p, verdict); err != nil {
				return err
			}
		}
	}
	p.amend(d.rules.Beside(p.situation, verdict, *d.hooked))
	p.amend(*d.hooked)
	p.offers = verdict.Defaults
	return nil
}

// askHook shows the hook an early form of the plan, since some rules will yield to its answer.
func (d *Draft) askHook(early Plan, verdict rules.Verdict) (rules.Verdict, error) {
	early.World.Programs, early.Warnings = slices.Clone(early.World.Programs), slices.Clone(early.Warnings)
	early.amend(verdict)
	sys := d.Sys
	sys.Env = early.situation.Env
	return rules.RunHook(sys, d.Settings.Hook, planjson.Marshal(&early.Plan))
}

// amend adds a verdict to the plan. Of two values for one variable the later stands.
func (p *Plan) amend(verdict rules.Verdict) {
	p.Warnings = append(p.Warnings, verdict.Warnings...)
	for _, set := range verdict.Env {
		p.Env = append(slices.DeleteFunc(p.Env, func(old job.Assignment) bool { return old.Name == set.Name }), set)
	}
	p.Effects = append(p.Effects, verdict.Effects...)
	unset := unsetBy(verdict.Effects)
	for i, requested := range p.Request.Programs {
		if program := &p.World.Programs[i]; len(unset)+len(verdict.PerRank) > 0 {
			program.Unset, program.PerRank = slices.Concat(program.Unset, unset), slices.Concat(program.PerRank, verdict.PerRank)
		}
		if i > 0 && job.Same(requested.Env, p.Request.Programs[i-1].Env) {
			p.World.Programs[i].Env = p.World.Programs[i-1].Env
			continue
		}
		var added job.Env
		for _, set := range verdict.Env {
			// The rules saw one value for the whole job, and merged only that.
			if own, has := requested.Env.Lookup(set.Name); has && own != p.situation.Env.Get(set.Name) {
				p.Warnings = append(p.Warnings, fmt.Sprintf("program %d (%s) keeps its own %s=%s, where the others get %s (%s)",
					i+1, shell.Words(requested.Argv), set.Name, own, set.Value, set.Rule))
			} else {
				added = append(added, set.Name+"="+set.Value)
			}
		}
		if len(added) > 0 {
			p.World.Programs[i].Env = p.World.Programs[i].Env.With(added...)
		}
	}
}

func unsetBy(effects []job.Effect) (names job.Names) {
	for _, effect := range effects {
		if effect.Kind == job.EffectUnset {
			names = append(names, effect.Name)
		}
	}
	return names
}

// Explain finds likely causes for a failed job.
func (p *Plan) Explain(outcome job.Outcome) []rules.Explanation {
	return p.draft.rules.Explain(p.situation, outcome)
}

func (d *Draft) situation(hosts []string, facts []*job.Facts) rules.Situation {
	return rules.Situation{
		Scheduler: d.Allocation.Scheduler, Mode: d.Mode, Dialect: d.Request.Dialect, Flavor: job.FlavorOf(facts[0].Programs),
		Hosts: hosts, Facts: facts, Commands: d.Request.Programs, Env: jobEnv(d.inherited, d.Request.Programs), Sys: d.Sys,
	}
}

// jobEnv is the one environment that the rules see. Where programs disagree, the first one counts.
func jobEnv(inherited job.Env, programs []job.Program) job.Env {
	var own job.Env
	var last job.Program
	for _, program := range slices.Backward(programs) {
		if !job.Same(program.Unset, last.Unset) {
			inherited = inherited.Without(program.Unset)
		}
		if !job.Same(program.Env, last.Env) {
			own = append(own, program.Env...)
		}
		last = program
	}
	return inherited.With(own...)
}
