package placement_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/placement"
	"mpishim/slots"
)

func threeHostsOf(count int) job.Allocation {
	return job.Allocation{Scheduler: "some", Shares: []job.Share{{Host: "n1", Slots: count}, {Host: "n2", Slots: count}, {Host: "n3", Slots: count}}}
}

// besideEachOther lays the command lines out one after another, with none ending.
func besideEachOther(template launch, lines ...string) (all []planned, err error) {
	var ledger *slots.Ledger
	for _, template.line = range lines {
		p, err := template.plan()
		if err != nil {
			return nil, err
		}
		l := placement.Launch{Input: p.in, Hosts: p.hosts, Facts: p.facts, Alone: p.Placement}
		if l.Capacities, err = placement.Capacities(placement.Input{Allocation: template.allocation}, p.hosts, p.facts); err != nil {
			return nil, err
		}
		if ledger == nil {
			ledger = slots.NewLedger(l.Capacities)
		}
		grant := ledger.Take(l.Demand())
		if grant == nil {
			continue
		}
		if p.Placement, err = l.Within(grant); err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

func TestALaunchBesideOthers(t *testing.T) {
	gpus := []job.GPU{{Vendor: "nvidia", ID: "0"}, {Vendor: "nvidia", ID: "1"}}
	for _, c := range []struct {
		dialect           job.Dialect
		slots             int
		lines             string
		hosts, cpus, seen string
	}{
		{hydra, 4, "-n 2; -n 2", "n1 n1", "- -", "- -"},
		{hydra, 4, "-n 3; -n 2", "n2 n2", "- -", "- -"},
		{hydra, 4, "-n 2; -n 2 -bind-to core", "n1 n1", "2 3", "- -"},
		{hydra, 4, "-n 2; -n 2 -bind-to user:1,0", "n1 n1", "1 0", "- -"},
		{hydra, 4, "-n 4; -n 3 -ppn 2", "n2 n2 n3", "- - -", "- - -"},
		{hydra, 4, "-n 1; -n 2 -hosts n3,n1 -ppn 1", "n3 n1", "- -", "- -"},
		{hydra, 4, "-n 1 -gpus-per-proc 1; -n 1 -gpus-per-proc 1", "n1", "-", "1"},
		{hydra, 4, "-n 2 -gpus-per-proc 1; -n 1 -gpus-per-proc 1", "n2", "-", "0"},
		{intel, 4, "-n 1; -n 2", "n1 n1", "1 2", "- -"},
		{intel, 2, "-n 1; -n 1", "n1", "2-3", "-"},
		{o4, 4, "-n 2; -n 2", "n1 n1", "2 3", "- -"},
		{o4, 4, "-n 4; -n 3 --map-by node", "", "", ""},
		{o4, 4, "-n 4; -n 2 --map-by node", "n2 n3", "0 0", "- -"},
		{o4, 4, "-n 1; -n 1 --nolocal", "n2", "0", "-"},
		{o5, 4, "-n 1; -n 2 --map-by slot:PE=2", "n2 n2", "0-1 2-3", "- -"},
		{o5, 4, "OMP_NUM_THREADS=2 -n 1; OMP_NUM_THREADS=2 -n 3", "n2 n2 n3", "0-1 2-3 0-1", "- - -"},
		{o5, 2, "OMP_NUM_THREADS=2 -n 1; OMP_NUM_THREADS=2 -n 1", "n1", "2-3", "-"},
	} {
		all, err := besideEachOther(launch{dialect: c.dialect, topology: "core:4", gpus: gpus, allocation: threeHostsOf(c.slots)}, strings.Split(c.lines, ";")...)
		if err != nil {
			t.Fatalf("%s: %v", c.lines, err)
		}
		var last planned // it has no ranks if it must wait
		if len(all) == 2 {
			last = all[1]
		}
		seen := each(last.Ranks(), func(r job.Rank) string { return r.Env.Get("CUDA_VISIBLE_DEVICES") })
		if hostsOf(last) != c.hosts || cpusOf(last) != c.cpus || seen != c.seen {
			t.Errorf("%s: %s: hosts %q, CPUs %q, GPUs %q", c.dialect, c.lines, hostsOf(last), cpusOf(last), seen)
		}
	}
}

func TestALaunchGetsTheSlotsNearItsGPUs(t *testing.T) {
	gpus := []job.GPU{{Vendor: "nvidia", ID: "0", Near: intset.New(8, 9, 10)}, {Vendor: "nvidia", ID: "1", Near: intset.New(0, 1, 2)}}
	const one = "-n 1 --bind-to core -gpus-per-proc 1"
	all, err := besideEachOther(launch{dialect: o5, topology: twoSockets, gpus: gpus, allocation: threeHostsOf(8)},
		one, one, "-n 2 --bind-to core -gpus-per-proc 1")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"8-9 on 0", "0-1 on 1", "0-1 on 1 8-9 on 0"} {
		if got := each(all[i].Ranks(), func(r job.Rank) string { return r.CPUs.String() + " on " + r.Env.Get("CUDA_VISIBLE_DEVICES") }); got != want {
			t.Errorf("launch %d has the CPUs and GPUs %q, want %q", i, got, want)
		}
	}
}

func TestLaunchesThatFitShareNoCPU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dialect := rapid.SampledFrom(dialects).Draw(t, "dialect")
		options := []string{"-bind-to core", "-bind-to core -ppn 2", "-bind-to socket"}
		if dialect.IsOpenMPI() {
			options = []string{"", "--bind-to core", "--map-by node", "--map-by socket --bind-to core", "-npernode 3"}
		} else if dialect == intel {
			options = []string{"", "-ppn 2"}
		}
		lines := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return "-n " + rapid.SampledFrom([]string{"1", "2", "3", "6"}).Draw(t, "ranks") + " " + rapid.SampledFrom(options).Draw(t, "options")
		}), 1, 10).Draw(t, "lines")
		all, err := besideEachOther(launch{dialect: dialect, topology: twoSockets, allocation: threeHostsOf(8)}, lines...)
		if err != nil {
			t.Fatal(err)
		}
		var taken [3]intset.Set
		for _, p := range all {
			before := taken
			for _, rank := range p.Ranks() {
				if len(rank.CPUs) == 0 || slices.ContainsFunc(rank.CPUs, before[rank.Host].Has) {
					t.Fatalf("a rank has the CPUs %q of %s, where others have %q", rank.CPUs, p.hosts[rank.Host].Name, before[rank.Host])
				}
				taken[rank.Host] = intset.New(slices.Concat(taken[rank.Host], rank.CPUs)...)
			}
			if len(p.Ranks()) != p.in.Request.Programs[0].Count {
				t.Fatalf("%d ranks for -n %d", len(p.Ranks()), p.in.Request.Programs[0].Count)
			}
		}
	})
}
