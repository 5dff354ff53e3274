package hostlist_test

import (
	"slices"
	"strings"
	"testing"

	"mpishim/internal/hostlist"

	"pgregory.net/rapid"
)

func TestExpandHosts(t *testing.T) {
	for list, want := range map[string]string{
		"":                   "",
		"n2,n1,n2":           "n2 n1 n2",
		"a, b\tc,,d\n":       "a b c d",
		"n[3,1-2],login":     "n3 n1 n2 login",
		"n[008-011]":         "n008 n009 n010 n011",
		"n[8-11]":            "n8 n9 n10 n11",
		"n[01-3]":            "n01 n02 n03",
		"n[9-10,099-100]":    "n9 n10 n099 n100",
		"r[1-2]n[01-02]":     "r1n01 r1n02 r2n01 r2n02",
		"a[1-2]b[1-2]c[1-2]": "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2",
		"n[1-2]-ib":          "n1-ib n2-ib",
		"10.0.0.[1-2]":       "10.0.0.1 10.0.0.2",
	} {
		if hosts, err := hostlist.Expand(list); err != nil || strings.Join(hosts, " ") != want {
			t.Errorf("ExpandHosts(%q) = %q, %v; want %s", list, hosts, err, want)
		}
	}
}

func TestExpandHostsRefusesBadLists(t *testing.T) {
	for list, want := range map[string]string{
		"n[3-1]":                      "rising range",
		"n[]":                         "rising range",
		"n[a-b]":                      "rising range",
		"n[1,]":                       "rising range",
		"n[[1]]":                      "rising range",
		"n[1-2":                       "brackets",
		"n1-2]":                       "brackets",
		"n]1[":                        "brackets",
		"n[0-99999999999]":            "more than",
		"a[1-9999]b[1-9999]c[1-9999]": "more than",
	} {
		if _, err := hostlist.Expand(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ExpandHosts(%q): %v; want an error about %q", list, err, want)
		}
	}
}

func TestFoldHosts(t *testing.T) {
	for hosts, want := range map[string]string{
		"":                    "",
		"n1":                  "n1",
		"n3 n1 n2 n1 login":   "n[1-3],login",
		"n9 n10 n12":          "n[9-10,12]",
		"n098 n099 n100":      "n[098-100]",
		"n1 n01":              "n1,n01",
		"r1n1 r1n2 r2n1":      "r1n[1-2],r2n1",
		"n1.site n2.site n3x": "n[1-2].site,n3x",
	} {
		if got := hostlist.Fold(strings.Fields(hosts)); got != want {
			t.Errorf("FoldHosts(%s) = %q, want %q", hosts, got, want)
		}
	}
}

func TestFoldedHostsExpandToTheSameSet(t *testing.T) {
	name := rapid.StringMatching(`(n|r[12]n)([0129]{0,3}|9{18,20})(-ib)?`)
	asSet := func(hosts []string) []string { return slices.Compact(slices.Sorted(slices.Values(hosts))) }
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.SliceOf(name).Draw(t, "hosts")
		folded := hostlist.Fold(hosts)
		back, err := hostlist.Expand(folded)
		if slices.Sort(back); err != nil || !slices.Equal(back, asSet(hosts)) {
			t.Fatalf("%q expands to %q, %v", folded, back, err)
		}
	})
}
