package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mpishim/job"
)

// A Verdict is what the rules ask for. A list in Env holds the user's own entries too, and so must
// replace the user's variable.
type Verdict struct {
	Env      []job.Assignment
	Warnings []string
	// PerRank names the variables of Env that each rank fills in with its place.
	PerRank job.Names
	// Effects lists what is unset, and the parts that Env's lists were given.
	Effects []job.Effect
	// Defaults holds at most one of each kind. Whether the user has chosen otherwise is not yet known.
	Defaults []job.Effect
}

// Mode returns the mode that the strongest rule asks for and why, or "".
func (s *Set) Mode(situation Situation) (mode job.Mode, reason string) {
	scene := newScene(situation, &s.account)
	for _, rule := range slices.Backward(inForce[*rule](s, topicsFor(scene.Flavor.Name))) {
		if rule.Mode != "" && scene.fires(&rule.entry) != nil {
			return rule.Mode, signed(rule.Reason, rule)
		}
	}
	return "", ""
}

// Apply returns the job's environment and warnings. A refusal is the error.
func (s *Set) Apply(situation Situation) (Verdict, error) { return s.apply(situation, nil) }

// Beside returns the verdict of Apply without the variables of rules that yield to the hook's.
func (s *Set) Beside(situation Situation, verdict, hook Verdict) Verdict {
	if len(hook.Env) == 0 {
		return verdict
	}
	again, _ := s.apply(situation, hook.Env) // Apply has reported the refusals
	verdict.Env = slices.DeleteFunc(slices.Clone(verdict.Env), func(a job.Assignment) bool {
		return !slices.ContainsFunc(again.Env, func(b job.Assignment) bool { return a.Name == b.Name && a.Rule == b.Rule })
	})
	return verdict
}

func (s *Set) apply(situation Situation, hook []job.Assignment) (Verdict, error) {
	d := decision{scene: newScene(situation, &s.account), claimed: map[string]bool{}, sites: slices.Clone(hook)}
	d.decided, d.hook = &d.Verdict, hook
	var refusals []error
	var extensions []func()
	all := inForce[*rule](s, topicsFor(d.Flavor.Name))
	unsetting := d.takeUnsets(all)
	// The strongest rule goes first, and claims its variables.
	for _, rule := range slices.Backward(all) {
		m, tried := unsetting[rule]
		if !tried {
			m = d.fires(&rule.entry)
		}
		if m == nil {
			continue
		}
		if rule.Refuse != "" {
			refusals = append(refusals, errors.New(signed(m.fill(rule.Refuse), rule)))
		}
		d.offerDefaults(rule)
		unsetLater, inEffect := d.unsetNames, d.set(rule, m)
		if rule.Prepend != nil || rule.Append != nil {
			extensions = append(extensions, func() { d.extend(rule, m, unsetLater) })
		}
		if d.unsetNames = append(d.unsetNames, rule.Unset...); !inEffect {
			continue
		}
		d.exclude(rule)
		if rule.Warn != "" {
			d.Warnings = append(d.Warnings, signed(m.fill(rule.Warn), rule))
		}
	}
	for _, extend := range slices.Backward(extensions) {
		extend()
	}
	slices.Reverse(d.Warnings)
	slices.SortFunc(d.Env, func(a, b job.Assignment) int { return strings.Compare(a.Name, b.Name) })
	return d.Verdict, errors.Join(append(refusals, s.account.err)...)
}

func signed(message string, rule *rule) string { return fmt.Sprintf("%s [rule %s]", message, rule.ID) }

// A decision is a verdict in the making.
type decision struct {
	*scene
	Verdict
	// claimed holds the variables that a stronger rule has set or would have set.
	claimed map[string]bool
	// unsetNames holds those that a stronger rule unsets.
	unsetNames job.Names
	// sites holds what the hook and the rules of the site's and the user's files have set.
	sites []job.Assignment
}

// set gives a rule's variables their values, and reports whether it could. They work only
// together, so one that the user has chosen otherwise holds all of them back.
func (d *decision) set(rule *rule, m *match) bool {
	var wanted []job.Assignment
	for _, name := range slices.Sorted(maps.Keys(rule.Set)) {
		if !d.claimed[name] && !d.unsetNames.Match(name) {
			d.claimed[name] = true
			wanted = append(wanted, assignment(rule, name, m.fill(string(rule.Set[name]))))
		}
	}
	if len(wanted) == 0 {
		// A rule that is wholly overruled has nothing to warn of either.
		return len(rule.Set) == 0
	}
	for _, name := range rule.YieldsTo {
		if have, set := d.settings.lookup(name); set {
			if !slices.ContainsFunc(wanted, func(a job.Assignment) bool { return satisfies(have.value, a.Value) }) {
				d.giveWay(rule, name, have, "set "+wanted[0].Name+"="+wanted[0].Value)
			}
			return false
		}
		if _, set := valueIn(d.sites, name); set && rule.file == "" && rule.Optional {
			return false
		}
	}
	var unset []job.Assignment
	leftOpen := false
	for _, a := range wanted {
		have, set := d.settings.lookup(a.Name)
		switch {
		case !set, have.file == "" && d.narrowsDefault(a):
			unset = append(unset, a)
		case satisfies(have.value, a.Value):
		case strings.HasPrefix(have.value, "^") && parseSelection(have.value).allows(a.Value):
			leftOpen = true // The user has only ruled out something else, and the library will choose.
		default:
			d.giveWay(rule, a.Name, have, "set it to "+a.Value)
			return false
		}
	}
	if leftOpen {
		return false
	}
	for _, a := range unset {
		d.notePerRank(a.Name, rule.Set[a.Name])
	}
	if d.Env = append(d.Env, unset...); rule.file != "" {
		d.sites = append(d.sites, unset...)
	}
	return true
}

// valueIn finds the last assignment to a variable.
func valueIn(assignments []job.Assignment, name string) (string, bool) {
	for _, a := range slices.Backward(assignments) {
		if a.Name == name {
			return a.Value, true
		}
	}
	return "", false
}

// narrowsDefault reports whether an assignment only picks among the providers that libfabric came with.
// Intel's set-up script always points to them, so that is nobody's choice.
func (d *decision) narrowsDefault(a job.Assignment) bool {
	return a.Name == "FI_PROVIDER_PATH" && a.Value != "" && a.Value == d.plainProviders()
}

// satisfies reports whether the user's value is the wanted one, or a list that includes it.
func satisfies(have, want string) bool {
	list := parseSelection(have)
	return have == want || !list.excludes && list.allows(want)
}

// exclude takes components out of lists. A variable hides the parameter files, so their list is kept in it.
func (d *decision) exclude(rule *rule) {
	for _, name := range slices.Sorted(maps.Keys(rule.Exclude)) {
		unwanted := rule.Exclude[name]
		if i := slices.IndexFunc(d.Env, func(a job.Assignment) bool { return a.Name == name }); i >= 0 {
			if list := parseSelection(d.Env[i].Value); list.excludes {
				d.Env[i].Value = list.without(unwanted)
			}
			continue
		}
		have, set := d.settings.lookup(name)
		list := parseSelection(have.value)
		switch {
		case !slices.ContainsFunc(unwanted, list.allows):
		case !list.excludes || have.fixed || set && !have.site && rule.Optional:
			d.giveWay(rule, name, have, "leave out "+strings.Join(unwanted, " and "))
		default:
			d.claimed[name] = true
			d.Env = append(d.Env, assignment(rule, name, list.without(unwanted)))
		}
	}
}

func (d *decision) giveWay(rule *rule, name string, have setting, wish string) {
	if !rule.Optional {
		d.Warnings = append(d.Warnings, signed(fmt.Sprintf("keeping %s=%s%s, though it would be better to %s: %s",
			name, have.value, have.origin(), wish, rule.Reason), rule))
	}
}

func assignment(rule *rule, name, value string) job.Assignment {
	return job.Assignment{Name: name, Value: value, Rule: rule.ID, Reason: rule.Reason}
}
