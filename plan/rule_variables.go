package plan

import (
	"errors"
	"reflect"
	"slices"

	"mpishim/job"
	"mpishim/placement"
)

// Sites' rules and the hook may set variables that the launcher itself reads, such as I_MPI_PIN_DOMAIN.
// They run once the ranks are laid out, so such a job is laid out a second time.

// adoptVariables reads the command line as if the user had exported what rules have set, and reports
// whether the ranks must be laid out anew.
func (d *Draft) adoptVariables(assignments []job.Assignment) (changed bool, err error) {
	assignments = slices.DeleteFunc(slices.Clone(assignments), func(a job.Assignment) bool { return d.rules.IsBuiltIn(a.Rule) })
	if len(assignments)+len(d.ruleEnv) == 0 {
		return false, nil
	}
	var env job.Env
	for _, a := range assignments {
		env = append(env, a.Name+"="+a.Value)
	}
	layout, err := d.layoutWith(env)
	if err != nil {
		return false, d.blame(assignments, env, err)
	}
	changed = !reflect.DeepEqual(layout, d.Request.Layout) || env.Get(placement.ThreadsVariable) != d.ruleEnv.Get(placement.ThreadsVariable)
	if changed && d.laidOutAgain {
		return false, job.Usagef("a rule changes the layout of the ranks, and also depends on it; take the condition bound, host or multi_host out of that rule")
	}
	d.Request.Layout, d.ruleEnv, d.laidOutAgain = layout, env, d.laidOutAgain || changed
	return changed, nil
}

// blame names the first assignment that the launcher cannot heed.
func (d *Draft) blame(assignments []job.Assignment, env job.Env, fault error) error {
	for i, a := range assignments {
		if _, err := d.layoutWith(env[:i+1]); errors.Is(err, errTooLate) {
			return job.Usagef("rule %s sets %s, %w", a.Rule, a.Name, err)
		} else if err != nil {
			return job.Usagef("rule %s: %w", a.Rule, err)
		}
	}
	return fault
}

var errTooLate = errors.New("which mpishim reads before the rules run; export it in a module or in the job script instead")

// layoutWith returns the layout that more variables ask for. Any other change to the request is errTooLate.
func (d *Draft) layoutWith(env job.Env) (job.Layout, error) {
	sys := d.Sys
	sys.Env = sys.Env.With(env...)
	request, err := d.parse(d.Request.Dialect, sys)
	if err != nil {
		return job.Layout{}, err
	}
	layout, before := request.Layout, d.Request
	// The ranks get the variables in any case, and a vendor's launcher reaches the hosts by itself.
	request.Layout, request.Warnings = before.Layout, before.Warnings
	for i := range request.Programs {
		request.Programs[i].Env = before.Programs[i].Env
	}
	if d.Mode == job.ModeVendor {
		request.Reach = before.Reach
	}
	if len(env.Only(job.Names{"MPISHIM_*"})) > 0 || !reflect.DeepEqual(request, before) || !reflect.DeepEqual(layout.Hosts, before.Layout.Hosts) {
		return job.Layout{}, errTooLate
	}
	return layout, nil
}
