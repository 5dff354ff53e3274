package commands

import (
	"errors"
	"reflect"
	"slices"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/placement"
)

// Sites' rules and the hook may set variables that the launcher itself reads, such as I_MPI_PIN_DOMAIN.
// They run once the ranks are laid out, so such a job is laid out a second time.

// decideWithRules calls decide, and once more if the rules' variables ask for another layout.
func (l *launch) decideWithRules(decide func() (*decision, error)) (*decision, error) {
	for again := false; ; again = true {
		d, err := decide()
		if err != nil {
			return nil, err
		}
		changed, err := l.adoptVariables(d.Env)
		switch {
		case err != nil || !changed:
			return d, err
		case again:
			return nil, job.Usagef("a rule changes the layout of the ranks, and also depends on it; take the condition bound, host or multi_host out of that rule")
		}
	}
}

// adoptVariables reads the command line as if the user had exported what rules have set, and reports
// whether the ranks must be laid out anew.
func (l *launch) adoptVariables(assignments []job.Assignment) (changed bool, err error) {
	assignments = slices.DeleteFunc(slices.Clone(assignments), func(a job.Assignment) bool { return l.rules.IsBuiltIn(a.Rule) })
	if len(assignments)+len(l.ruleEnv) == 0 {
		return false, nil
	}
	var env job.Env
	for _, a := range assignments {
		env = append(env, a.Name+"="+a.Value)
	}
	layout, err := l.layoutWith(env)
	if err != nil {
		return false, l.blame(assignments, env, err)
	}
	changed = !reflect.DeepEqual(layout, l.request.Layout) || env.Get(placement.ThreadsVariable) != l.ruleEnv.Get(placement.ThreadsVariable)
	l.request.Layout, l.ruleEnv = layout, env
	return changed, nil
}

// blame names the first assignment that the launcher cannot heed.
func (l *launch) blame(assignments []job.Assignment, env job.Env, fault error) error {
	for i, a := range assignments {
		if _, err := l.layoutWith(env[:i+1]); errors.Is(err, errTooLate) {
			return job.Usagef("rule %s sets %s, %w", a.Rule, a.Name, err)
		} else if err != nil {
			return job.Usagef("rule %s: %w", a.Rule, err)
		}
	}
	return fault
}

var errTooLate = errors.New("which mpishim reads before the rules run; export it in a module or in the job script instead")

// layoutWith returns the layout that more variables ask for. Any other change to the request is errTooLate.
func (l *launch) layoutWith(env job.Env) (job.Layout, error) {
	sys := l.sys
	sys.Env = sys.Env.With(env...)
	request, err := dialect.Parse(l.request.Dialect, l.args, sys)
	if err != nil {
		return job.Layout{}, err
	}
	layout, before := request.Layout, l.request
	// The ranks get the variables in any case, and a vendor's launcher reaches the hosts by itself.
	request.Layout, request.Warnings, request.Output.Console = before.Layout, before.Warnings, before.Output.Console
	for i := range request.Programs {
		request.Programs[i].Env = before.Programs[i].Env
	}
	if l.mode == job.ModeVendor {
		request.Reach = before.Reach
	}
	if len(env.Only(job.Names{"MPISHIM_*"})) > 0 || !reflect.DeepEqual(request, before) || !reflect.DeepEqual(layout.Hosts, before.Layout.Hosts) {
		return job.Layout{}, errTooLate
	}
	return layout, nil
}
