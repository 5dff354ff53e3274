package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/placement"
)

// Sites' rules and the hook may set variables that the launcher itself reads, such as I_MPI_PIN_DOMAIN.
// They run once the ranks are laid out, so such a job is laid out a second time.

// adoptRules reads the command line as if the user had exported what rules have set and typed their defaults.
// It reports whether the ranks must be laid out anew.
func (d *Draft) adoptRules(p *Plan) (changed bool, err error) {
	assignments := slices.DeleteFunc(slices.Clone(p.Env), func(a job.Assignment) bool { return d.rules.IsBuiltIn(a.Rule) })
	unset := d.unsetInTime(p)
	if len(assignments)+len(unset)+len(p.offers) == 0 && len(d.ruleEnv)+len(d.ruleUnset)+len(d.defaults) == 0 {
		return false, nil
	}
	var env job.Env
	for _, a := range assignments {
		env = append(env, a.Name+"="+a.Value)
	}
	layout, err := d.layoutWith(env, unset, nil)
	if err != nil {
		return false, d.blame(assignments, env, err)
	}
	if len(d.defaults) == 0 {
		d.movable = p.World.Movable
	}
	d.asked, d.defaults = layout, d.openDefaults(p.offers, layout)
	for i, offer := range d.defaults {
		if layout, err = d.layoutWith(env, unset, defaultOptions(d.defaults[:i+1])); err != nil {
			return false, faultyDefault(offer, err)
		}
	}
	threads := d.placementInput().Env.Get(placement.ThreadsVariable)
	d.ruleEnv, d.ruleUnset = env, unset
	changed = !reflect.DeepEqual(layout, d.Request.Layout) || threads != d.placementInput().Env.Get(placement.ThreadsVariable)
	if changed && d.laidOutAgain {
		return false, job.Usagef("a rule changes the layout of the ranks, and also depends on it; " +
			"take the condition bound, host, multi_host or the count of ranks or hosts out of that rule")
	}
	d.Request.Layout, d.laidOutAgain = layout, d.laidOutAgain || changed
	return changed, nil
}

// unsetInTime lists the user's variables that rules unset, but for those that the launcher has already acted on.
func (d *Draft) unsetInTime(p *Plan) (names job.Names) {
	for _, effect := range p.Effects {
		if effect.Kind != job.EffectUnset {
			continue
		}
		for _, name := range d.Sys.Env.Only(job.Names{effect.Name}).Names() {
			if _, err := d.layoutWith(nil, job.Names{name}, nil); err == nil && !strings.HasPrefix(name, "MPISHIM_") {
				names = append(names, name)
			} else {
				p.Warnings = append(p.Warnings, fmt.Sprintf("the ranks do not get %s, but mpishim has read it before the rules ran [rule %s]", name, effect.Rule))
			}
		}
	}
	return names
}

// blame names the first assignment that the launcher cannot heed.
func (d *Draft) blame(assignments []job.Assignment, env job.Env, fault error) error {
	for i, a := range assignments {
		if _, err := d.layoutWith(env[:i+1], nil, nil); errors.Is(err, errTooLate) {
			return job.Usagef("rule %s sets %s, %w", a.Rule, a.Name, err)
		} else if err != nil {
			return job.Usagef("rule %s: %w", a.Rule, err)
		}
	}
	return fault
}

var errTooLate = errors.New("which mpishim reads before the rules run; export it in a module or in the job script instead")

// layoutWith returns the layout that other variables and more options ask for. Any other change to the request is errTooLate.
func (d *Draft) layoutWith(env job.Env, unset job.Names, options []string) (job.Layout, error) {
	sys := d.Sys
	sys.Env = sys.Env.Without(unset).With(env...)
	request, err := d.parse(d.Request.Dialect, sys, options)
	if err != nil {
		return job.Layout{}, err
	}
	layout, before := request.Layout, d.Request
	// The ranks get the variables in any case, and a vendor's launcher reaches the hosts by itself.
	request.Layout, request.Warnings = before.Layout, before.Warnings
	for i := range request.Programs {
		request.Programs[i].Env, request.Programs[i].Unset = before.Programs[i].Env, before.Programs[i].Unset
	}
	if d.Mode == job.ModeVendor {
		request.Reach = before.Reach
	}
	if len(env.Only(job.Names{"MPISHIM_*"})) > 0 || !reflect.DeepEqual(request, before) || !reflect.DeepEqual(layout.Hosts, before.Layout.Hosts) {
		return job.Layout{}, errTooLate
	}
	return layout, nil
}
