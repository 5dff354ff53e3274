package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mpishim/job"
)

// takeUnsets hides from all rules the variables that some rule unsets. It returns the matches of those
// rules, which are the only ones to see the environment as it was.
func (d *decision) takeUnsets(all []*rule) map[*rule]*match {
	var matches map[*rule]*match
	var before *scene
	for _, r := range all {
		if r.Unset == nil {
			continue
		}
		if before == nil {
			before, matches = new(*d.scene), map[*rule]*match{}
			before.settings = new(*d.settings)
		}
		if matches[r] = before.fires(&r.entry); matches[r] != nil {
			d.unset(r)
		}
	}
	return matches
}

// unset takes out what was inherited. What the command line sets is the user's choice for this very launch.
func (d *decision) unset(r *rule) {
	var typed job.Env
	for _, program := range d.Commands {
		typed = append(typed, program.Env.Only(job.Names(r.Unset))...)
	}
	for _, p := range d.places {
		typed = append(typed, p.WrapperEnv.Only(job.Names(r.Unset))...)
	}
	kept := d.settings.env.Only(typed.Names())
	for _, name := range kept.Names() {
		d.giveWay(r, name, setting{value: kept.Get(name)}, "unset it")
	}
	d.settings.env = d.settings.env.Without(job.Names(r.Unset)).With(kept...)
	for _, name := range r.Unset {
		d.note(r, job.EffectUnset, name, "")
	}
}

// extend carries out prepend and append. Rules add up, and the strongest ends up outermost.
func (d *decision) extend(r *rule, m *match, unsetLater job.Names) {
	separator := cmp.Or(r.Separator, ":")
	for _, side := range []struct {
		kind  job.EffectKind
		parts map[string]value
	}{{job.EffectPrepend, r.Prepend}, {job.EffectAppend, r.Append}} {
		for _, name := range slices.Sorted(maps.Keys(side.parts)) {
			part := m.fill(string(side.parts[name]))
			if part == "" || unsetLater.Match(name) {
				continue // An empty entry in a search path would mean the working directory.
			}
			old, decided := valueIn(d.Env, name)
			if !decided {
				have, _ := d.settings.lookup(name)
				old = have.value
			}
			d.Env = slices.DeleteFunc(d.Env, func(a job.Assignment) bool { return a.Name == name })
			d.Env = append(d.Env, assignment(r, name, extended(old, part, separator, side.kind == job.EffectPrepend)))
			d.notePerRank(name, side.parts[name])
			d.note(r, side.kind, name, part)
		}
	}
}

// extended adds nothing that stands there already, as it does for a launch inside a rank.
func extended(old, part, separator string, before bool) string {
	switch {
	case old == "":
		return part
	case before && !strings.HasPrefix(old+separator, part+separator):
		return part + separator + old
	case !before && !strings.HasSuffix(separator+old, separator+part):
		return old + separator + part
	}
	return old
}

// offerDefaults keeps the first of each kind, which is the strongest rule's.
func (d *decision) offerDefaults(r *rule) {
	for _, offer := range r.Default.effects() {
		if !slices.ContainsFunc(d.Defaults, func(e job.Effect) bool { return e.Kind == offer.Kind }) {
			offer.Rule, offer.Reason = r.ID, r.Reason
			d.Defaults = append(d.Defaults, offer)
		}
	}
}

// LayoutDefaults lists the default mappings and bindings of all rules, whose words only a dialect can check.
func (s *Set) LayoutDefaults() (offers []job.Effect) {
	for _, r := range inForce[*rule](s, nil) {
		for _, offer := range r.Default.effects() {
			if offer.Rule = r.ID; offer.Kind != job.EffectTool {
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

func (d defaults) effects() []job.Effect {
	return slices.DeleteFunc([]job.Effect{
		{Kind: job.EffectMapBy, Value: d.MapBy}, {Kind: job.EffectBindTo, Value: d.BindTo}, {Kind: job.EffectTool, Value: d.Tool},
	}, func(e job.Effect) bool { return e.Value == "" })
}

func (d *decision) note(r *rule, kind job.EffectKind, name, text string) {
	d.Effects = append(d.Effects, job.Effect{Kind: kind, Name: name, Value: text, Rule: r.ID, Reason: r.Reason})
}

func (d *decision) notePerRank(name string, written value) {
	if job.IsPerRank(string(written)) && !slices.Contains(d.PerRank, name) {
		d.PerRank = append(d.PerRank, name)
	}
}

// policyEffects is the part of effect for the keys of this file.
func (r *rule) policyEffects() (effects []string) {
	for _, name := range r.Unset {
		effects = append(effects, "unset "+name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Prepend)) {
		effects = append(effects, fmt.Sprintf("%s before %s", r.Prepend[name], name))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Append)) {
		effects = append(effects, fmt.Sprintf("%s after %s", r.Append[name], name))
	}
	for _, offer := range r.Default.effects() {
		effects = append(effects, fmt.Sprintf("default %s %s", offer.Kind, offer.Value))
	}
	return effects
}
