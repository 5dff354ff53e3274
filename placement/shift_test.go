package placement_test

import (
	"fmt"
	"strings"
	"testing"

	"mpishim/hardware"
	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/placement"
)

func sets(t *testing.T, text string) (all []intset.Set) {
	t.Helper()
	for word := range strings.FieldsSeq(text) {
		set, err := intset.Parse(word)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, set)
	}
	return all
}

func TestShiftLeavesTakenCoresWhileOthersAreFree(t *testing.T) {
	topology, _ := hardware.Synthetic(twoSockets)
	for _, r := range []struct{ planned, taken, want string }{
		{"0-1 2-3", "8-9", "0-1 2-3"},
		{"0-1 2-3", "0-3", "4-5 6-7"},
		{"0-1 2-3", "0", "4-5 2-3"},
		{"0-3", "0-5", "8-11"},
		{"0-7 0-7", "0-1", "8-15 8-15"},
		{"0-7 8-15 0-7", "0-1", "2-7 8-15 2-7"},
		{"0-1 2-3", "0-13", "14-15 2-3"},
		{"0-15", "0-15", "0-15"},
	} {
		if got := fmt.Sprint(placement.Shift(topology, sets(t, r.planned), sets(t, r.taken)[0])); got != "["+r.want+"]" {
			t.Errorf("%+v: got %s", r, got)
		}
	}
}

func TestBindingReportUsesEachVendorsWords(t *testing.T) {
	topology, _ := hardware.Synthetic("package:2 core:2 pu:2")
	for d, want := range map[job.Dialect]string{
		o4:    "[n1:15786] MCW rank 3 bound to socket 0[core 1[hwt 0-1]], socket 1[core 2[hwt 0-1]]: [../BB][BB/..]\n",
		o5:    "[n1:15786] Rank 3 bound to package[0][core:L1] package[1][core:L2]\n",
		hydra: "process 3 binding: 00111100\n",
	} {
		if got := placement.BindingReport(d, "n1", 3, 15786, topology, intset.Set{2, 3, 4, 5}); got != want {
			t.Errorf("%s: got %q, want %q", d, got, want)
		}
	}
}
