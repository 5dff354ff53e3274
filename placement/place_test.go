package placement_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"mpishim/dialect"
	"mpishim/hardware"
	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/placement"
)

const (
	o4, o5       = job.DialectOpenMPI4, job.DialectOpenMPI5
	hydra, intel = job.DialectHydra, job.DialectIntel

	twoCores   = "core:2"
	twoSockets = "package:2 numa:1 core:4 pu:2"
)

var dialects = []job.Dialect{o4, o5, hydra, intel}

// A launch is a command line on n1. Leading NAME=VALUE words are its environment.
type launch struct {
	dialect    job.Dialect
	line       string
	topology   string
	allowed    intset.Set
	gpus       []job.GPU
	ports      []job.Port
	allocation job.Allocation
}

type planned struct {
	in     placement.Input
	hosts  []job.Host
	needed []int
	facts  []*job.Facts
	job.Placement
}

func (l launch) plan() (p planned, err error) {
	sys := machine.System{Dir: "/", FS: fstest.MapFS{"hosts": {Data: []byte("n3\nn2\n")}}}
	args := append(strings.Fields(l.line), "app")
	for args[0][0] != '-' && strings.Contains(args[0], "=") {
		sys.Env, args = append(sys.Env, args[0]), args[1:]
	}
	p.in = placement.Input{Hostname: "n1", Env: sys.Env, Allocation: l.allocation}
	p.in.OwnAddress = func(address netip.Addr) bool { return address.String() == "10.0.0.9" }
	if p.in.Request, err = dialect.Parse(l.dialect, args, sys); err != nil {
		return p, err
	}
	if p.hosts, p.needed, err = placement.Hosts(p.in); err != nil {
		return p, err
	}
	topology, err := hardware.Synthetic(cmp.Or(l.topology, twoCores))
	if err != nil {
		return p, err
	}
	topology.CPUs = slices.DeleteFunc(topology.CPUs, func(cpu job.CPU) bool { return l.allowed != nil && !l.allowed.Has(cpu.ID) })
	p.facts = slices.Repeat([]*job.Facts{{Topology: topology, GPUs: l.gpus, Fabrics: l.ports}}, len(p.hosts))
	p.Placement, err = placement.Place(p.in, p.hosts, p.facts)
	return p, err
}

func each(ranks []job.Rank, word func(job.Rank) string) string {
	words := make([]string, len(ranks))
	for i, rank := range ranks {
		words[i] = cmp.Or(word(rank), "-")
	}
	return strings.Join(words, " ")
}

func hostsOf(p planned) string {
	return each(p.Ranks(), func(r job.Rank) string { return p.hosts[r.Host].Name })
}
func cpusOf(p planned) string {
	return each(p.Ranks(), func(r job.Rank) string { return r.CPUs.String() })
}

// expect checks one view of the plan or, for a wish that begins with "!", the error.
func (l launch) expect(t *testing.T, view func(planned) string, want string) {
	t.Helper()
	p, err := l.plan()
	if text, refused := strings.CutPrefix(want, "!"); refused {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: %s: got %v, want an error with %q", l.dialect, l.line, err, text)
		}
	} else if err != nil || view(p) != want {
		t.Errorf("%s: %s: got %q, %v; want %q", l.dialect, l.line, view(p), err, want)
	}
}

func slurm(slots int, hosts ...string) job.Allocation {
	allocation := job.Allocation{Scheduler: "slurm", Ordered: true}
	for _, host := range hosts {
		allocation.Shares = append(allocation.Shares, job.Share{Host: host, Slots: slots})
	}
	return allocation
}

type row struct {
	dialect    job.Dialect
	line, want string
}

func TestNamesOfOneHostAreOneHost(t *testing.T) {
	list := func(p planned) string { return fmt.Sprint(p.hosts) }
	for line, want := range map[string]string{
		"-hosts localhost,N1.cluster.test,127.0.0.1,n1": "[{n1  0 true}]",
		"-hosts n2.a,bob@n2,n2.b":                       "[{n2.a bob 0 false} {n2.b  0 false}]",
		"-hosts n1,10.0.0.9":                            "[{n1  0 true}]",
		"-hosts 10.0.0.1,10.0.0.2":                      "[{10.0.0.1  0 false} {10.0.0.2  0 false}]",
	} {
		launch{dialect: hydra, line: line}.expect(t, list, want)
	}
	launch{dialect: hydra, line: "-hosts localhost,n2", allocation: slurm(1, "N1.site", "n2.site")}.expect(t, hostsOf, "N1.site n2.site")
	launch{dialect: hydra, allocation: slurm(1, "-oProxyCommand=x")}.expect(t, list, "!is not a host name")
}

func TestBareCommandFillsAnAllocationWithMoreSlotsThanCores(t *testing.T) {
	for _, d := range dialects {
		l := launch{dialect: d, allocation: slurm(3, "n1", "n2")}
		l.expect(t, hostsOf, "n1 n1 n1 n2 n2 n2")
		l.allocation.Ranks = 5
		l.expect(t, hostsOf, "n1 n1 n1 n2 n2")
	}
}

func TestOpenMPI4BindsCoresInAnAllocationWithoutACount(t *testing.T) {
	managed := slurm(2, "n1", "n2")
	managed.Managed = true
	for line, want := range map[string]string{
		"":              "0-1 2-3 0-1 2-3",
		"--map-by node": "0-1 0-1 2-3 2-3",
		"-n 4":          "0-7 8-15 0-7 8-15",
		"-npernode 2":   "0-7 8-15 0-7 8-15",
	} {
		launch{dialect: o4, line: line, topology: twoSockets, allocation: managed}.expect(t, cpusOf, want)
	}
	launch{dialect: o4, topology: twoSockets, allocation: slurm(2, "n1", "n2")}.expect(t, cpusOf, "0-7 8-15 0-7 8-15")
}

func TestOnlySomeLaunchersKeepTheAllocationsOrder(t *testing.T) {
	alloc := slurm(1, "n1", "n2", "n3")
	launch{dialect: intel, line: "-hosts n3,n2 -ppn 1 -n 2", allocation: alloc}.expect(t, hostsOf, "n3 n2")
	alloc.Ordered = false
	launch{dialect: hydra, line: "-hosts n3,n2 -n 2", allocation: alloc}.expect(t, hostsOf, "n3 n2")
	launch{dialect: o4, line: "-H n3,n2 -n 2", allocation: alloc}.expect(t, hostsOf, "n2 n3")
}

func TestHostListSelectsFromTheAllocation(t *testing.T) {
	for _, r := range []row{
		{o4, "--hostfile hosts", "n2 n2 n2 n3 n3 n3"},
		{o5, "--hostfile hosts --bind-to none -n 4", "n3 n3 n3 n2"},
		{o4, "-H n2:4", "n2 n2 n2"},
		{o5, "-H +n2", "n3"},
		{hydra, "-f hosts -n 3", "n2 n3 n2"},
		{hydra, "HYDRA_HOST_FILE=hosts -n 1", "n1"},
		{intel, "-ppn 1 -n 4", "n1 n2 n3 n1"},
		{hydra, "-hosts n4", "!-hosts names the host n4, which is outside the allocation (n[1-3])"},
	} {
		launch{dialect: r.dialect, line: r.line, allocation: slurm(3, "n1", "n2", "n3")}.expect(t, hostsOf, r.want)
	}
}

func TestOneVendorsFlagsWorkInAnotherDialect(t *testing.T) {
	for _, r := range []row{
		{o4, "-hosts n2,n3 -ppn 2 -n 5", "n2 n2 n3 n3 n2"},
		{hydra, "--host n1,n2 -np 4 --npernode 2 --oversubscribe", "n1 n1 n2 n2"},
		{intel, "--host n1,n2 -np 4 --npernode 2 --oversubscribe", "n1 n1 n2 n2"},
		{hydra, "-H n2:2,n3:2 --map-by node -n 5", "n2 n3 n2 n3 n2"},
		{hydra, "-host n2 -n 1 app : -host n3 -n 2", "n2 n3 n3"},
		{intel, "-host n2 -n 1 app : -n 1", "n2 n1"},
		{hydra, "--nooversubscribe -hosts n2 -n 2", "!not enough slots"},
		{o5, "--oversubscribe -H n1:2,n2:2 -n 5", "n1 n1 n1 n2 n2"},
		{o4, "--stdin 2 -n 2", "!the job's last rank is 1"},
		{intel, "-hosts n2:1,n3 -n 2 app : -n 2", "n2 n3 n3 n2"},
		{o4, "-host n1,n2 -ppn 1 -n 1 app : -n 1", "n1 n2"},
		{o5, "-H n1:1,n4:3 --map-by ppr:3:node -n 2", "n4 n4"},
		{o4, "--nolocal", "!no host is left"},
	} {
		launch{dialect: r.dialect, line: r.line}.expect(t, hostsOf, r.want)
	}
}

func TestOnlyTheHostsThatTheCountsCanNeedAreReached(t *testing.T) {
	needed := func(p planned) string { return intset.New(p.needed...).String() }
	for _, r := range []row{
		{o4, "-H h[1-100]:4 -n 2", "0"},
		{o5, "-H h[1-100]:4 -n 2", "0"},
		{hydra, "-hosts h[1-100]:4 -n 5", "0-1"},
		{intel, "-hosts h[1-100] -n 3", "0-2"},
		{o4, "-H h[1-100]:4 --map-by node -n 3", "0-2"},
		{o4, "-H h[1-100]:4", "0-99"},
	} {
		launch{dialect: r.dialect, line: r.line}.expect(t, needed, r.want)
	}
}

func TestBindingStaysInsideTheCPUsThatTheJobWasGiven(t *testing.T) {
	for _, r := range []row{
		{o4, "-n 2", "4-5 6-7"},
		{o5, "--map-by socket -n 2", "4-7 10-13"},
		{o4, "--cpu-set 2 -n 1", "10-11"},
		{o4, "--cpu-set 4 -n 1", "!the job has only 4"},
		{hydra, "-bind-to rr -n 2", "4 5"},
		{hydra, "-bind-to user:0+4,1 -n 2", "!the job may use only 4-7,10-13"},
		{hydra, "--npersocket 1", "4-7 10-13"},
		{o4, "--npernode 3 --map-by socket", "4-7 10-13 4-7"},
		{o4, "--map-by socket:PE=3 -n 1", "!3 cores of their own within one socket"},
		{hydra, "--cpus-per-proc 2 -n 2", "4-7 10-13"},
		{intel, "-n 2", "4-7 10-13"},
		{intel, "I_MPI_PIN_DOMAIN=[0xf] -n 1", "!the job may use only"},
	} {
		launch{dialect: r.dialect, line: r.line, topology: twoSockets, allowed: intset.Set{4, 5, 6, 7, 10, 11, 12, 13}}.expect(t, cpusOf, r.want)
	}
}

func TestCPUBindGivesACountOrAListForEachRank(t *testing.T) {
	for _, r := range []row{
		{intel, "-cpu-bind 3 -n 2", "0-2 8-10"},
		{intel, "-cpu-bind list:0-2,9:4 -n 2", "0-2,9 4"},
		{intel, "I_MPI_PIN=0 -cpu-bind 1 -n 2", "0 8"},
		{intel, "I_MPI_PIN_DOMAIN=socket -cpu-bind list:1:0 -n 2", "0-7 8-15"},
		{intel, "-cpu-bind list:99 -n 1", "!the job may use only"},
		{intel, "-cpu-bind list:0:x -n 1", "!-cpu-bind list:0:x:"},
		{hydra, "--cpu-bind=list:1:0 -n 2", "1 0"},
		{o5, "-cpu-bind 3 -n 2", "0-2 3-5"},
		{intel, "--mapby package --bindto core -n 2", "0-1 8-9"},
	} {
		launch{dialect: r.dialect, line: r.line, topology: twoSockets}.expect(t, cpusOf, r.want)
	}
}

func TestIntelPinsEachHostByItsFirstProgram(t *testing.T) {
	const list = "I_MPI_PIN_PROCESSOR_LIST"
	for line, want := range map[string]string{
		"-host n1 -env " + list + " 0 app : -host n2 -env " + list + " 1 app : -host n3":            "0 1 1",
		"-genv " + list + " 0 -host n1 app : -host n2 -env " + list + " 1 app : -host n3":           "0 1 0",
		list + "=0 -host n1 app : -host n2 -env " + list + " 1 app : -host n3":                      "1 1 1",
		"-host n1 -env " + list + " 1 app : -host n1 -env " + list + " 0 app : -host n3":            "1 1 0",
		"-genv I_MPI_PIN_DOMAIN omp -host n1 app : -host n2 -env OMP_NUM_THREADS 1 app : -host n3":  "0-1 0 0-1",
		"-host n1 -env I_MPI_PIN_DOMAIN 1 app : -host n2 -env I_MPI_PIN 0 app : -host n3":           "- - -",
		"-host n1 -env I_MPI_PIN 0 app : -host n2 -env I_MPI_PIN 1 app : -host n3 -env I_MPI_PIN 0": "- 0-1 -",
	} {
		launch{dialect: intel, line: strings.ReplaceAll(line, "-host", "-n 1 -host")}.expect(t, cpusOf, want)
	}
}

func TestOlderMCAParametersActAsTheirFlags(t *testing.T) {
	view := func(p planned) string { return hostsOf(p) + " on " + cpusOf(p) }
	for parameter, flag := range map[string]string{
		"rmaps_base_n_pernode 2": "--npernode 2", "rmaps_ppr_n_pernode 2": "--npernode 2", "rmaps_base_n_persocket 1": "--npersocket 1",
		"rmaps_ppr_pattern 1:socket": "--ppr 1:socket", "rmaps_base_bynode 1": "--bynode", "rmaps_base_bynode 0": "",
		"rmaps_base_bycore true": "--bycore", "rmaps_base_schedule_policy node": "--map-by node", "rmaps_base_cpus_per_proc 2": "--cpus-per-proc 2",
		"hwloc_base_bind_to_core 1": "--bind-to core", "hwloc_base_cpu_set 4-7": "--cpu-set 4-7",
		"rmaps_base_bynode 1 --map-by core": "--map-by core",
	} {
		const rest = " -H n1:4,n2:4 -n 4"
		want, err := launch{dialect: o4, line: flag + rest, topology: twoSockets}.plan()
		if err != nil {
			t.Fatal(flag, err)
		}
		launch{dialect: o4, line: "--mca " + parameter + rest, topology: twoSockets}.expect(t, view, view(want))
	}
}

func TestRanksGetACoreForEachThread(t *testing.T) {
	view := func(p planned) string { return fmt.Sprint(cpusOf(p), ", warnings: ", len(p.Warnings)) }
	for _, r := range []row{
		{o4, "OMP_NUM_THREADS=2 -n 3", "0-3 4-7 8-11, warnings: 0"},
		{o5, "-x OMP_NUM_THREADS=3,1 -n 2", "0-5 8-13, warnings: 0"},
		{hydra, "-env OMP_NUM_THREADS 3 -n 1 app : -n 2", "0-5 6-7 8-9, warnings: 0"},
		{hydra, "OMP_NUM_THREADS=1 -n 2", "- -, warnings: 0"},
		{intel, "OMP_NUM_THREADS=2 -n 2", "0-7 8-15, warnings: 0"},
		{o5, "OMP_NUM_THREADS=2 --bind-to core -n 2", "0-1 2-3, warnings: 0"},
		{o5, "OMP_NUM_THREADS=8 -n 2", "0-7 8-15, warnings: 1"},
		{o5, "OMP_NUM_THREADS=9 -H n1:2,n2:2", "- - - -, warnings: 1"},
	} {
		launch{dialect: r.dialect, line: r.line, topology: twoSockets}.expect(t, view, r.want)
	}
	l := launch{dialect: o5, topology: twoSockets, allocation: slurm(2, "n1")}
	l.allocation.CPUsPerRank = 8
	l.expect(t, view, "0-7 8-15, warnings: 0")
	l.line, l.allocation.CPUsPerRank, l.allocation.ThreadsUnasked = "OMP_NUM_THREADS=16", 0, true
	l.expect(t, view, "0-1 2-3, warnings: 0")
}

func TestOnlyADefaultBindingMayMove(t *testing.T) {
	for _, r := range []row{
		{o4, "", "true"}, {o5, "--map-by node", "true"}, {intel, "", "true"},
		{o4, "--bind-to core", "false"}, {o5, "--map-by socket", "false"}, {hydra, "-bind-to core", "false"}, {intel, "I_MPI_PIN_DOMAIN=core", "false"},
	} {
		launch{dialect: r.dialect, line: r.line}.expect(t, func(p planned) string { return fmt.Sprint(p.Movable) }, r.want)
	}
}

func TestMemoryComesFromTheRanksOwnNodes(t *testing.T) {
	view := func(p planned) string {
		return each(p.Ranks(), func(r job.Rank) string { return r.Memory.Nodes.String() })
	}
	launch{dialect: hydra, line: "-bind-to socket -membind bind -n 2", topology: twoSockets}.expect(t, view, "0 1")
	launch{dialect: hydra, line: "-membind interleave -n 1", topology: twoSockets}.expect(t, view, "0-1")
}

func TestRanksGetTheNearestFreeGPUs(t *testing.T) {
	left, right := intset.Set{0, 1, 2, 3, 4, 5, 6, 7}, intset.Set{8, 9, 10, 11, 12, 13, 14, 15}
	gpus := []job.GPU{
		{Vendor: "nvidia", ID: "2", Near: right}, {Vendor: "nvidia", ID: "3", Near: right},
		{Vendor: "nvidia", ID: "5", Near: left}, {Vendor: "intel", ID: "0", Near: left},
	}
	view := func(p planned) string {
		return fmt.Sprint(each(p.Ranks(), func(r job.Rank) string { return r.Env.Get("CUDA_VISIBLE_DEVICES") }), ", warnings: ", len(p.Warnings))
	}
	for line, want := range map[string]string{
		"-g 1 -n 2 -bind-to socket":     "5 2, warnings: 0",
		"-g 1 -n 3 -bind-to user:0,1,8": "5 3 2, warnings: 0",
		"-g 1 -n 4":                     "2 3 5 2, warnings: 1",
		"-g 2 -n 1 -bind-to user:8":     "2,3, warnings: 0",
		"-g 4 -n 1":                     "!the job has 3 there",
	} {
		launch{dialect: hydra, line: line, topology: twoSockets, gpus: gpus}.expect(t, view, want)
	}
	launch{dialect: hydra, line: "HIP_VISIBLE_DEVICES=4,7 -g 2", gpus: []job.GPU{{Vendor: "amd", ID: "4"}, {Vendor: "amd", ID: "7"}}}.
		expect(t, func(p planned) string { return fmt.Sprint(p.Ranks()[0].Env) }, "[ROCR_VISIBLE_DEVICES=4,7 HIP_VISIBLE_DEVICES=0,1]")
}

func TestSpawnTakesFreeSlotsFirst(t *testing.T) {
	for _, r := range []struct {
		row
		count int
		hosts string
	}{
		{row{o4, "-H n1:2,n2:2 -n 1", "n1 n2 n2"}, 3, ""},
		{row{o5, "-H n1:2,n2:2 -n 1", "n2 n2"}, 2, "n2"},
		{row{o5, "-H n1:2,n2:2 -n 1", "not enough slots"}, 4, ""},
		{row{o4, "--oversubscribe -n 2", "n1 n1"}, 2, ""},
		{row{hydra, "-hosts n1,n2 -n 3", "n2 n1 n2"}, 3, ""},
		{row{hydra, "-hosts n1,n2 -n 1", "n1 n1"}, 2, "localhost"},
		{row{hydra, "-hosts n1,n2 -n 1", "outside the job's hosts"}, 1, "n3"},
	} {
		p, err := launch{dialect: r.dialect, line: r.line}.plan()
		spawn := job.Spawn{Programs: []job.SpawnProgram{{Count: r.count, Hosts: r.hosts}}}
		lists, listErr := dialect.SpawnHosts(spawn, machine.System{})
		if err != nil || listErr != nil {
			t.Fatal(err, listErr)
		}
		p.Placement, err = placement.Spawn(p.in, p.hosts, p.facts, p.Ranks(), placement.SpawnRequest{Spawn: spawn, Lists: lists})
		if hostsOf(p) != r.want && !strings.Contains(fmt.Sprint(err), r.want) {
			t.Errorf("%+v: got %q, %v", r, hostsOf(p), err)
		}
	}
}

func TestAnyLayoutIsSoundOrAUsageError(t *testing.T) {
	options := []string{
		"-H n2:3,n1", "-f hosts", "-hosts n2:0", "-ppn 2", "--npernode 3", "--npersocket 1", "--oversubscribe", "--nolocal", "-rankmap 1,0",
		"--map-by node", "--map-by seq", "--map-by socket:SPAN", "--map-by numa:PE=2", "--map-by ppr:2:l3cache", "--map-by pe-list=1,0:ordered",
		"--map-by core:3", "--map-by hwthread", "--rank-by span", "--rank-by fill", "--rank-by node", "--rank-by core:span",
		"--bind-to core", "--bind-to hwthread:overload-allowed", "--bind-to socket", "--bind-to core:3", "--bind-to none", "--cpu-set 0-1",
		"--use-hwthread-cpus", "--cpus-per-proc 3", "-genv OMP_NUM_THREADS 3", "-genv I_MPI_PIN_CELL core", "-genv I_MPI_PIN_DOMAIN 3",
		"-genv I_MPI_PIN_DOMAIN numa", "-genv I_MPI_PIN_ORDER scatter", "-genv I_MPI_PIN_ORDER compact", "-genv I_MPI_PIN_PROCESSOR_LIST allcores",
	}
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(0, 14), 1, 2).Draw(t, "counts")
		l := launch{
			dialect:  rapid.SampledFrom(dialects).Draw(t, "dialect"),
			topology: "package:2 numa:2 l3:2 core:2 pu:2",
			allowed:  intset.New(rapid.SliceOfN(rapid.IntRange(0, 31), 1, 40).Draw(t, "allowed")...),
			line:     strings.Join(rapid.SliceOfN(rapid.SampledFrom(options), 0, 4).Draw(t, "options"), " "),
		}
		if rapid.Bool().Draw(t, "allocated") {
			l.allocation = slurm(5, "n3", "n1", "n2")
		}
		for i, count := range counts {
			l.line += strings.Repeat(" app :", i) + fmt.Sprintf(" -n %d", count)
		}
		p, err := l.plan()
		if err != nil {
			if job.StatusOf(err) != job.StatusUsage {
				t.Fatal(err)
			}
			return
		}
		l.checkSound(t, p, counts)
	})
}

func (l launch) checkSound(t *rapid.T, p planned, counts []int) {
	placed := make([]int, len(counts))
	for number, rank := range p.Ranks() {
		placed[rank.Program]++
		if slices.ContainsFunc(rank.CPUs, func(id int) bool { return !l.allowed.Has(id) }) || number > 0 && rank.Program < p.Ranks()[number-1].Program {
			t.Fatalf("rank %d is %+v", number, rank)
		}
		if len(l.allocation.Shares) > 0 && !slices.Contains(p.needed, rank.Host) {
			t.Fatalf("rank %d is on host %d, outside %v", number, rank.Host, p.needed)
		}
	}
	for i, count := range counts {
		if placed[i] == 0 || count > 0 && placed[i] != count {
			t.Fatalf("placed %v", placed)
		}
	}
}

func BenchmarkThousandHosts(b *testing.B) {
	for _, d := range dialects {
		b.Run(string(d), func(b *testing.B) {
			l := launch{dialect: d, line: "-hosts h[1-1000]:128", topology: "package:2 numa:4 core:16 pu:2"}
			for b.Loop() {
				if p, err := l.plan(); err != nil || len(p.Ranks()) != 128000 {
					b.Fatal(len(p.Ranks()), err)
				}
			}
		})
	}
}

func TestTooManyRanksOnAHostAreRefusedButForADryRun(t *testing.T) {
	for line, refused := range map[string]bool{
		"-n 65535": false, "-n 65536": true, "-hosts n1:65536,n2:1 -n 65537": true, "--dry-run -n 65536": false,
	} {
		p, err := launch{dialect: hydra, line: line}.plan()
		said := fmt.Sprint(err, p.Warnings)
		if (err != nil) != refused || strings.Contains(said, "limit of 65535 ranks on one host") != (line != "-n 65535") {
			t.Errorf("%s: %s", line, said)
		}
	}
}

// The CPUs are those that Intel MPI 2021.17 gave.
func TestIntelProcessorListTakesTheLargestObjectsThatSuffice(t *testing.T) {
	const topology = "package:2 numa:1 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"
	for line, want := range map[string]string{
		"3,8,5-6 -n 4":                     "3 8 5 6",
		"3,8,5-6 -n 2":                     "3,8 5-6",
		"1,0 -n 2":                         "0 1",
		"7,0,12,4 -n 4":                    "0 4 12 7",
		"7,0,12,4 -n 6":                    "0 4 7 0 4 7",
		"0-3,8,9 I_MPI_PIN_CELL=unit -n 3": "0 8 1",
		"0-5 I_MPI_PIN_DOMAIN=2 -n 3":      "0-1 2-3 4-5",
		"99 -n 2":                          "0-3 4-7",
		"allcores:grain=2,shift=3 -n 2":    "0-3,8-11 4-7,12-15",
	} {
		launch{dialect: intel, line: "I_MPI_PIN_PROCESSOR_LIST=" + line, topology: topology}.expect(t, cpusOf, want)
	}
}

func TestDefaultSlotsServeBareLinesOfAHostFile(t *testing.T) {
	for value, want := range map[string]string{"3": "n3 n3 n3 n2 n2 n2", "sockets": "n3 n3 n2 n2", "numas": "n3 n3 n2 n2"} {
		launch{dialect: o4, line: "--hostfile hosts --mca orte_set_default_slots " + value, topology: twoSockets}.expect(t, hostsOf, want)
		launch{dialect: o5, line: "--hostfile hosts --prtemca prte_set_default_slots " + value, topology: twoSockets}.expect(t, hostsOf, want)
	}
}

func TestMappingByDistanceBeginsBesideTheAdapter(t *testing.T) {
	const topology = "package:2 numa:2 core:2"
	ports := []job.Port{{Device: "mlx5_0", Number: 1, Near: intset.Set{6, 7}}, {Device: "mlx5_0", Number: 2, Near: intset.Set{6, 7}}}
	for line, want := range map[string]string{
		"--map-by dist --mca rmaps_dist_device mlx5_0 -n 5 --bind-to core": "6 7 4 5 0",
		"--map-by dist:span --mca rmaps_dist_device auto -n 3":             "6-7 6-7 4-5",
		"--map-by dist --mca rmaps_dist_device hfi1_0 -n 2":                "0 1",
		"--map-by dist -n 2": "!name the network adapter",
	} {
		launch{dialect: o4, line: line, topology: topology, ports: ports}.expect(t, cpusOf, want)
	}
}
