package rules

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/schedulers"
)

// stages spells job.Stage, in order.
var stages = []string{"started", "init", "wired", "finalized"}

// vocabulary lists the values that a field with this "is" tag may have.
func vocabulary(kind string) []string {
	switch kind {
	case "flavor":
		return []string{"openmpi", "mpich", "mvapich", "intel", "cray", "unknown"}
	case "scheduler":
		return schedulers.Names()
	case "mode":
		return []string{"native", "direct", "vendor"}
	case "dialect":
		return job.Dialects()
	case "fabric":
		return append([]string{fabricNone, fabricPartial, string(job.FabricUnknown)}, spelt(fabricsBySpeed)...)
	case "gpu":
		return []string{"nvidia", "amd", "intel"}
	case "use":
		return spelt([]job.Use{job.UsesSetenv, job.UsesOtherCode, job.UsesOwnProvider, job.UsesHardware, job.UsesPorts})
	case "ability":
		return spelt([]job.Ability{job.AbleRDMACM, job.AbleVNI, job.AblePSM2})
	case "stage":
		return stages
	case "trait":
		return []string{"arch", "mpi", "ucx", "fabric"}
	}
	return nil
}

func spelt[T ~string](names []T) []string {
	var texts []string
	for _, name := range names {
		texts = append(texts, string(name))
	}
	return texts
}

// fault says what is wrong with one value of a kind, to follow its key; or "".
func fault(kind, text string) string {
	switch known := vocabulary(kind); {
	case strings.Contains(text, "\x00"), text == "" && kind != "value":
		return "must be some text in quotes"
	case kind == "trait" && strings.Contains(text, "/"):
	case known != nil && !slices.Contains(known, text):
		return fmt.Sprintf("cannot be %q%s; it is one of %s", text, suggestion(text, known), strings.Join(known, ", "))
	case kind == "component" && !strings.Contains(text, "/"):
		return `takes a component's kind and name, such as "pml/ucx" or "provider/mlx"`
	case kind == "range":
		if _, err := parseRange(text); err != nil {
			return `must be a version or a range in quotes, such as "4.1" or ">=4.0.2, <4.0.6"`
		}
	case kind == "pattern":
		if _, err := regexp.Compile(text); err != nil {
			return "is no pattern: " + err.Error()
		}
	default:
		return policyFault(kind, text)
	}
	return ""
}

func policyFault(kind, text string) string {
	switch kind {
	case "glob", "program":
		if _, err := path.Match(text, ""); err != nil {
			return `must be a pattern such as "gpu*"`
		}
		if kind == "program" && strings.Index(text, "/") > 0 {
			return `must be a name such as "vasp*", or a whole path such as "/apps/vasp/*"`
		}
	case "count":
		if _, valid := meetsCount(0, text); !valid {
			return `must be a number, or a range in quotes such as ">4" or ">=2, <8"`
		}
	case "names":
		if name := strings.TrimSuffix(text, "*"); !isVariableName(name) || strings.ContainsAny(name, "*?,") {
			return `takes names of variables, such as ["A", "B_*"]`
		}
	case "tool":
		if _, err := job.ParseTools(text); err != nil {
			return "is no tool: " + err.Error()
		}
	}
	return ""
}

// checkValue finds the first mistake in what a key holds: a table, a table of variables, a list or one text.
// It puts the words of a vocabulary in lower case.
func checkValue(key, kind string, v reflect.Value) *mistake {
	var found *mistake
	switch v.Kind() {
	case reflect.Struct:
		found = checkTable(v)
	case reflect.Map:
		found = checkVariables(kind, v)
	case reflect.Slice:
		for _, item := range v.Seq2() {
			if m := checkValue(key, kind, item); m != nil {
				return m
			}
		}
		if v.Len() == 0 {
			return mistakeAt(key, "the list for %s is empty", key)
		}
	case reflect.String:
		if vocabulary(kind) != nil && v.CanSet() {
			v.SetString(strings.ToLower(v.String()))
		}
		if text := fault(kind, v.String()); text != "" {
			return &mistake{text: key + " " + text, keys: []string{key}, value: v.String()}
		}
	default:
	}
	if found != nil && key != "" {
		found.keys = slices.Insert(found.keys, 0, key)
	}
	return found
}

func checkTable(table reflect.Value) *mistake {
	for _, field := range reflect.VisibleFields(table.Type()) {
		if key := field.Tag.Get("toml"); key != "" && !table.FieldByIndex(field.Index).IsZero() {
			if m := checkValue(key, field.Tag.Get("is"), table.FieldByIndex(field.Index)); m != nil {
				return m
			}
		}
	}
	return nil
}

func checkVariables(kind string, table reflect.Value) *mistake {
	for _, name := range slices.SortedFunc(table.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
		if !isVariableName(name.String()) {
			return mistakeAt(name.String(), "%q cannot be the name of a variable", name)
		}
		if m := checkValue(name.String(), kind, table.MapIndex(name)); m != nil {
			return m
		}
	}
	return nil
}

func isVariableName(name string) bool { return name != "" && !strings.ContainsAny(name, "= \t\n\x00") }

func (d *document) check() *mistake {
	seen := map[string]bool{}
	for _, item := range d.items() {
		e, m := item.common(), item.check()
		if m == nil && seen[e.ID] {
			m = mistakeAt("id", "the id %q stands twice in this file", e.ID)
		}
		if m != nil {
			m.line = e.line
			return m
		}
		seen[e.ID] = true
	}
	return nil
}

func (r *rule) check() *mistake {
	if m := r.checkEntry(r, map[string]string{"warn": r.Warn, "refuse": r.Refuse}); m != nil || r.Disabled {
		return m
	}
	switch {
	case r.Reason == "":
		return &mistake{text: `this rule has no "reason"`}
	case r.Set == nil && r.Exclude == nil && r.effect() == "":
		return &mistake{text: fmt.Sprintf("rule %q does nothing; give it one of set, unset, prepend, append, exclude, default, mode, warn, refuse", r.ID)}
	case r.Mode != "" && r.When.Mode != nil:
		return &mistake{text: "a rule that chooses the mode cannot also depend on it", keys: []string{"when", "mode"}}
	case r.Mode != "" && slices.ContainsFunc(append([]conditions{r.When}, r.unless...), conditions.countsRanks):
		return mistakeAt("mode", "the mode is chosen before the ranks are laid out, so it cannot depend on a count of ranks or hosts")
	case r.Separator != "" && r.Prepend == nil && r.Append == nil:
		return mistakeAt("separator", "separator is for prepend and append, and this rule has neither")
	}
	return nil
}

func (c conditions) countsRanks() bool {
	return c.RankCount != nil || c.HostCount != nil || c.RanksOnHost != nil
}

func (s *signature) check() *mistake {
	if m := s.checkEntry(s, map[string]string{"cause": s.Cause, "remedy": s.Remedy}); m != nil || s.Disabled {
		return m
	}
	switch {
	case s.Cause == "":
		return &mistake{text: `this signature has no "cause"`}
	case s.Remedy == "":
		return &mistake{text: `this signature has no "remedy"`}
	case reflect.ValueOf(s.When).IsZero():
		return &mistake{text: `this signature has no "when"`}
	}
	return nil
}

func (e *entry) checkEntry(whole item, messages map[string]string) *mistake {
	unless, err := e.exceptions()
	if err != nil {
		m := explainDecoder(err, "condition")
		m.keys = []string{"unless"}
		return m
	}
	m := checkValue("", "", reflect.ValueOf(whole).Elem())
	if m == nil && e.Unless != nil {
		m = checkValue("unless", "", reflect.ValueOf(unless))
	}
	if m != nil {
		return m
	}
	for _, table := range append(unless, e.When) {
		for field, value := range reflect.ValueOf(table.failureConditions).Fields() {
			if key := field.Tag.Get("toml"); whole.kind() == kindRule && !value.IsZero() {
				return mistakeAt(key, "unknown condition %q; only a signature has it", key)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(messages)) {
		if m := e.checkPlaceholders(key, messages[key]); m != nil {
			return m
		}
	}
	if e.ID == "" {
		return &mistake{text: fmt.Sprintf(`this %s has no "id"`, whole.kind())}
	}
	return nil
}

// checkPlaceholders finds those that nothing would fill.
func (e *entry) checkPlaceholders(key, message string) (m *mistake) {
	known := slices.Clone(placeholders)
	for _, pattern := range e.When.Printed {
		known = append(known, regexp.MustCompile(pattern).SubexpNames()...) // It has been checked.
	}
	fill(message, func(name string) (string, bool) {
		if m == nil && !slices.Contains(known, name) && !strings.HasPrefix(name, envPlaceholder) {
			m = mistakeAt(key, "unknown placeholder {%s}%s", name, suggestion(name, known))
		}
		return "", false
	})
	return m
}
