package job_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"mpishim/job"
)

func TestEnvLookup(t *testing.T) {
	env := job.Env{"A=first", "AB=longer", "EMPTY=", "EQ=x=y", "BARE", "A=last"}
	for _, c := range []struct {
		name, value string
		found       bool
	}{
		{"A", "last", true},
		{"AB", "longer", true},
		{"EMPTY", "", true},
		{"EQ", "x=y", true},
		{"BARE", "", false},
		{"a", "", false},
		{"", "", false},
	} {
		value, found := env.Lookup(c.name)
		if value != c.value || found != c.found || env.Get(c.name) != c.value || env.Has(c.name) != c.found {
			t.Errorf("Lookup(%q) = %q, %v; want %q, %v", c.name, value, found, c.value, c.found)
		}
	}
}

func TestEnvWithActsAsAMap(t *testing.T) {
	entries := rapid.SliceOf(rapid.StringMatching(`[AB]{1,2}=[=x\n]{0,2}`))
	rapid.Check(t, func(t *rapid.T) {
		base, added := job.Env(entries.Draw(t, "base")), job.Env(entries.Draw(t, "added"))
		before := slices.Clone(base)
		merged := base.With(added...)
		if !slices.Equal(base, before) {
			t.Fatalf("With changed its receiver to %q", base)
		}
		for _, name := range []string{"A", "B", "AA", "AB", "BA", "BB"} {
			source := base
			if added.Has(name) {
				source = added
			}
			var want job.Env
			if source.Has(name) {
				want = job.Env{name + "=" + source.Get(name)}
			}
			if got := merged.Only(job.Names{name}); !slices.Equal(got, want) {
				t.Fatalf("%s stands as %q, want %q", name, got, want)
			}
		}
	})
}

func TestEnvFilters(t *testing.T) {
	env := job.Env{"PMI_FD=3", "PMIX_RANK=0", "HOME=/", "HOMES=PMI_", "PMI_=1"}
	names := job.Names{"PMI_*", "HOME"}
	if got, want := env.Only(names), (job.Env{"PMI_FD=3", "HOME=/", "PMI_=1"}); !slices.Equal(got, want) {
		t.Errorf("Only = %q, want %q", got, want)
	}
	if got, want := env.Without(names), (job.Env{"PMIX_RANK=0", "HOMES=PMI_"}); !slices.Equal(got, want) {
		t.Errorf("Without = %q, want %q", got, want)
	}
}
