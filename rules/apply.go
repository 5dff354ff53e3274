package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mpishim/job"
)

// A Verdict is what the rules ask for. A list in Env holds the user's own entries too, and so must
// replace the user's variable.
type Verdict struct {
	Env      []job.Assignment
	Warnings []string
}

// Mode returns the mode that the strongest rule asks for and why, or "".
func (s *Set) Mode(situation Situation) (mode job.Mode, reason string) {
	scene := newScene(situation)
	for _, rule := range slices.Backward(s.inForce(kindRule, topicsFor(scene.Flavor.Name))) {
		if rule.get("mode") != nil && scene.fires(rule) != nil {
			return job.Mode(rule.get("mode").text), rule.get("reason").text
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
	d := decision{scene: newScene(situation), claimed: map[string]bool{}, sites: slices.Clone(hook)}
	d.decided, d.hook = &d.Verdict, hook
	var refusals []error
	// The strongest rule goes first, and claims its variables.
	for _, rule := range slices.Backward(s.inForce(kindRule, topicsFor(d.Flavor.Name))) {
		if !slices.ContainsFunc([]string{"set", "exclude", "warn", "refuse"}, func(key string) bool { return rule.get(key) != nil }) {
			continue
		}
		m := d.fires(rule)
		if m == nil {
			continue
		}
		if text := rule.get("refuse"); text != nil {
			refusals = append(refusals, errors.New(signed(m.fill(text.text), rule)))
		}
		if !d.set(rule, m) {
			continue
		}
		d.exclude(rule)
		if text := rule.get("warn"); text != nil {
			d.Warnings = append(d.Warnings, signed(m.fill(text.text), rule))
		}
	}
	slices.Reverse(d.Warnings)
	slices.SortFunc(d.Env, func(a, b job.Assignment) int { return strings.Compare(a.Name, b.Name) })
	return d.Verdict, errors.Join(refusals...)
}

func signed(message string, rule entry) string { return fmt.Sprintf("%s [rule %s]", message, rule.id) }

// A decision is a verdict in the making.
type decision struct {
	*scene
	Verdict
	// claimed holds the variables that a stronger rule has set or would have set.
	claimed map[string]bool
	// sites holds what the hook and the rules of the site's and the user's files have set.
	sites []job.Assignment
}

// set gives a rule's variables their values, and reports whether it could. They work only
// together, so one that the user has chosen otherwise holds all of them back.
func (d *decision) set(rule entry, m *match) bool {
	var wanted []job.Assignment
	for _, variable := range rule.get("set").entries() {
		if !d.claimed[variable.key] {
			d.claimed[variable.key] = true
			wanted = append(wanted, assignment(rule, variable.key, m.fill(variable.text)))
		}
	}
	if len(wanted) == 0 {
		// A rule that is wholly overruled has nothing to warn of either.
		return len(rule.get("set").entries()) == 0
	}
	for _, name := range rule.get("yields_to").texts() {
		if have, set := d.settings.lookup(name); set {
			if !satisfies(have.value, wanted[0].Value) {
				d.giveWay(rule, name, have, "set "+wanted[0].Name+"="+wanted[0].Value)
			}
			return false
		}
		if _, set := valueIn(d.sites, name); set && rule.file == "" && rule.get("optional").isTrue() {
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
func (d *decision) exclude(rule entry) {
	for _, variable := range rule.get("exclude").entries() {
		name, unwanted := variable.key, variable.texts()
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
		case !list.excludes || have.fixed || set && !have.site && rule.get("optional").isTrue():
			d.giveWay(rule, name, have, "leave out "+strings.Join(unwanted, " and "))
		default:
			d.claimed[name] = true
			d.Env = append(d.Env, assignment(rule, name, list.without(unwanted)))
		}
	}
}

func (d *decision) giveWay(rule entry, name string, have setting, wish string) {
	if !rule.get("optional").isTrue() {
		d.Warnings = append(d.Warnings, signed(fmt.Sprintf("keeping %s=%s%s, though it would be better to %s: %s",
			name, have.value, have.origin(), wish, rule.get("reason").text), rule))
	}
}

func assignment(rule entry, name, value string) job.Assignment {
	return job.Assignment{Name: name, Value: value, Rule: rule.id, Reason: rule.get("reason").text}
}
