package test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mpishim/schedulers"
)

func TestOnlySchedulersNameAScheduler(t *testing.T) {
	// Users type these: a rule's key, and the vendors' parameters. PALS is a dialect too,
	// whose one file holds its options and their variables.
	typed := regexp.MustCompile(`"slurm_pmi"|\b(plm|ras|ess)_\w+|DialectPALS +Dialect = "pals"|[a-z]PALS|p\.pals|pals(Rows| +palsOptions|Options)`)
	words := []string{"sbatch", "salloc", "scancel", "aprun", "qsub", "qdel", "bsub", "LSB", "PE_HOSTFILE"}
	for _, s := range schedulers.All() {
		traits := s.Traits()
		words = slices.Concat(words, []string{string(traits.Name), traits.Title}, traits.Programs)
	}
	// A word stands alone, or is one part of a name in any style.
	var forms []string
	for _, word := range words {
		forms = append(forms, `(?:^|[^A-Za-z])(?:lib)?(?i:`+word+`)(?:[^a-z]|$)`, `[a-z]`+strings.ToUpper(word[:1])+`(?i:`+word[1:]+`)(?:[^a-z]|$)`)
	}
	named := regexp.MustCompile(strings.Join(forms, "|"))
	for name, text := range filesOf(t, func(name string) bool {
		folder, _, _ := strings.Cut(name, "/")
		return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && folder != "test" && folder != "schedulers" && name != "dialect/pals.go"
	}) {
		for line := range strings.Lines(text) {
			lower := strings.ToLower(line)
			has := func(word string) bool { return strings.Contains(lower, strings.ToLower(word)) }
			if slices.ContainsFunc(words, has) && named.MatchString(typed.ReplaceAllString(line, "")) {
				t.Errorf("%s names a scheduler: %s", name, strings.TrimSpace(line))
			}
		}
	}
}
