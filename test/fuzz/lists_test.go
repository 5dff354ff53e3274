package fuzz

import (
	"slices"
	"strings"
	"testing"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/job"
)

// FuzzLists shows that host lists and sets of numbers read back as they are written.
func FuzzLists(f *testing.F) {
	for _, seed := range []string{"n[01-03,7],r[1-2]n[1-2]-ib", "a b\tn9,n10,n010", "n[1-999999999]", "n[1-2000][1-2000]", "0-3,8, 2", "0-2000000000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkHostList(t, text)
		set, err := intset.ParseUpTo(text, job.MaxCPUs)
		if err != nil {
			return
		}
		checkSet(t, set)
		if again, err := intset.Parse(set.String()); err != nil || !slices.Equal(again, set) || len(set) > job.MaxCPUs {
			t.Errorf("%q reads back as %q, %v", set, again, err)
		}
	})
}

func checkHostList(t *testing.T, text string) {
	t.Helper()
	count, countErr := hostlist.Count(text)
	if count > hostlist.MaxHosts {
		t.Fatalf("%d hosts are let through", count)
	} else if count > 2000 {
		return
	}
	hosts, err := hostlist.Expand(text)
	if len(hosts) != count || (err == nil) != (countErr == nil) {
		t.Fatalf("counted %d hosts (%v), but made %d (%v)", count, countErr, len(hosts), err)
	}
	for _, host := range hosts {
		if host == "" || len(host) > hostlist.MaxHostName || strings.ContainsAny(host, "[], ") {
			t.Fatalf("%q is no name", host)
		}
	}
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	folded := hostlist.Fold(hosts)
	if again, err := hostlist.Expand(folded); err != nil || !slices.Equal(distinct(again), distinct(hosts)) {
		t.Errorf("%q folds to %q, which gives %q, %v", hosts, folded, again, err)
	}
}
