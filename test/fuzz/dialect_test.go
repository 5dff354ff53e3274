package fuzz

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mpishim/dialect"
	"mpishim/hardware"
	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/placement"
)

// A recorded case is a command line that was tried on a vendor's launcher.
type recorded struct {
	Dialect    job.Dialect
	Args       []string
	Files, Env map[string]string
}

func recordedCases(f *testing.F) []recorded {
	f.Helper()
	data, err := os.ReadFile("../testdata/placement-cases.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	var cases []recorded
	for line := range strings.Lines(string(data)) {
		var c recorded
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			f.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func (c recorded) choice() uint8 { return uint8(slices.Index(dialects, c.Dialect)) } //nolint:gosec // one of four

// FuzzCommandLine shows that any words and variables give a refusal, or a request that placement can honour.
func FuzzCommandLine(f *testing.F) {
	for _, c := range recordedCases(f) {
		var env []string
		for _, name := range slices.Sorted(maps.Keys(c.Env)) {
			env = append(env, name+"="+c.Env[name])
		}
		f.Add(c.choice(), strings.Join(c.Args, " "), strings.Join(env, "\n"))
	}
	for choice, d := range dialects {
		for word := range strings.FieldsSeq(dialect.Help(d, "mpirun")) {
			if word[0] == '-' {
				f.Add(uint8(choice), strings.TrimSuffix(word, ",")+" 2 app --shim-log", "") //nolint:gosec // one of four
			}
		}
	}
	f.Add(uint8(1), "--shim-grace 3 --output tag,dir=d:nocopy --rtos timeout=1:30 -x A* --mca plm_rsh_agent ssh app", "A=1\nMPIEXEC_TIMEOUT=1")
	f.Add(uint8(2), "-prepend-pattern %r%h -rankmap (0,2,1) -hosts a,b -membind bind:0 app", "MPIEXEC_PORT_RANGE=5:9\nHYDRA_LAUNCHER_EXTRA_ARGS='a b'")
	f.Fuzz(func(t *testing.T, choice uint8, line, env string) {
		args := strings.Split(line, " ")
		sys := fakeSystem(strings.Split(env, "\n"), "", map[string]string{"/bin/app": "", "hf": "n1\nn2 slots=2\n"})
		dialect.Peek(args, sys)
		request, err := dialect.Parse(pick(dialects, choice), args, sys)
		checkRequest(t, request, err, longestNumber(line, env) <= 2)
		for _, program := range request.Programs {
			if err == nil && !strings.Contains(line, strings.Join(program.Argv, " ")) && !slices.Contains(args, "hf") {
				t.Errorf("the program %q is not as typed", program.Argv)
			}
		}
	})
}

// FuzzMapping is the same for the texts that say how to map, rank and bind.
func FuzzMapping(f *testing.F) {
	f.Add(uint8(0), uint8(0), "ppr:2:socket:PE=2", "socket:span", "core:overload-allowed")
	f.Add(uint8(1), uint8(0), "pe-list=0,2-3:ordered:hwtcpus", "fill", "hwthread")
	f.Add(uint8(1), uint8(3), "l3cache:span,oversubscribe", "", "numa")
	f.Add(uint8(2), uint8(5), "socket:2", "", "user:0+2,5,8-11x2")
	f.Add(uint8(2), uint8(9), "numa", "", "core:2")
	f.Add(uint8(3), uint8(4), "[0x3,c0]", "scatter", "")
	f.Add(uint8(3), uint8(4), "4:compact", "bunch", "")
	f.Add(uint8(3), uint8(6), "", "spread", "allcores:map=scatter")
	f.Fuzz(func(t *testing.T, choice, ranks uint8, mapping, ranking, binding string) {
		d, args, env := pick(dialects, choice), []string{"-hosts", "n1:8,n2:4"}, job.Env{}
		if ranks%32 > 0 {
			args = append(args, "-n", intset.Set{int(ranks % 32)}.String())
		}
		for _, part := range [][3]string{
			{"--map-by", "I_MPI_PIN_DOMAIN=", mapping},
			{"--rank-by", "I_MPI_PIN_ORDER=", ranking},
			{"--bind-to", "I_MPI_PIN_PROCESSOR_LIST=", binding},
		} {
			if env = append(env, part[1]+part[2]); part[2] != "" && d != job.DialectIntel {
				args = append(args, part[0], part[2])
			}
		}
		request, err := dialect.Parse(d, append(args, "app"), fakeSystem(env, "", nil))
		checkRequest(t, request, err, longestNumber(mapping, binding) <= 3)
	})
}

// FuzzJobFiles shows that a host, rank, app or parameter file means the same however an editor saved it.
func FuzzJobFiles(f *testing.F) {
	uses := []string{"-hostfile f app", "-machinefile f -n 3 app", "-rankfile f app", "--app f", "-configfile f", "--tune f app"}
	seen := map[string]bool{}
	for _, c := range recordedCases(f) {
		for _, name := range slices.Sorted(maps.Keys(c.Files)) {
			if text := c.Files[name]; !seen[text] {
				seen[text] = true
				f.Add(c.choice(), uint8(0), text)
			}
		}
	}
	f.Add(uint8(2), uint8(1), "me@n[1-2]:2 binding=user:0,1 # two\n^n2\n::1\n")
	f.Add(uint8(0), uint8(2), "rank 1=n2 slot=0:0-1;1:*\nrank 0 = +n0 slot=3\n")
	f.Add(uint8(1), uint8(3), "-n 2 -x A=1 \\\n app 'two words' # first\n-n 1 -H n2 app\n")
	f.Add(uint8(3), uint8(4), "-n 2 -host n1 app : -env A 1 app\n")
	f.Add(uint8(0), uint8(5), "rmaps_base_mapping_policy = \"core\"\n--mca pml ob1 -x A = 1 # why\n")
	f.Fuzz(func(t *testing.T, choice, use uint8, text string) {
		parse := func(text string) (job.Request, error) {
			return dialect.Parse(pick(dialects, choice), strings.Fields(pick(uses, use)), fakeSystem(nil, "", map[string]string{"f": text}))
		}
		if longestNumber(text) > 4 {
			return
		}
		request, err := parse(text)
		checkRequest(t, request, err, longestNumber(text) <= 2)
		for _, saved := range otherwiseSaved(text) {
			if again, againErr := parse(saved); (err == nil) != (againErr == nil) || err == nil && !reflect.DeepEqual(again, request) {
				t.Errorf("saved as %q it gives %+v, %v; want %+v, %v", saved, again, againErr, request, err)
			}
		}
	})
}

// otherwiseSaved returns a clean text as other editors write it.
func otherwiseSaved(text string) []string {
	if strings.ContainsAny(text, "\r\ufeff") || strings.ToValidUTF8(text, "") != text {
		return nil
	}
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows) // the text is valid
	return []string{"\ufeff" + windows, wide, strings.ReplaceAll(text, "\n", "\r")}
}

func checkRequest(t *testing.T, request job.Request, err error, small bool) {
	t.Helper()
	if err != nil {
		checkRefusal(t, err)
		return
	}
	if request.Action == job.ActionHelp || request.Action == job.ActionVersion {
		return
	}
	if len(request.Programs) == 0 || request.Timeout < 0 {
		t.Fatalf("the request has %d programs and %v to run", len(request.Programs), request.Timeout)
	}
	for _, program := range request.Programs {
		if program.Argv[0] == "" || program.Count < 0 || program.Count > job.MaxRanks || !path.IsAbs(program.Dir) {
			t.Fatalf("%+v cannot run", program)
		}
		for _, host := range slices.Concat(program.Hosts.Entries, request.Layout.Hosts.Entries) {
			if host.Name == "" || host.Name[0] == '-' || strings.HasPrefix(host.User, "-") || strings.ContainsAny(host.Name+host.User, " ;$`'\n") {
				t.Fatalf("%+v is not safe to hand to ssh", host)
			}
		}
		small = small && len(program.Hosts.Entries)+len(request.Layout.Hosts.Entries) <= 100
	}
	if small {
		topology, _ := hardware.Synthetic("package:2 numa:1 l3:2 core:2 pu:2") // it is valid
		checkPlacement(t, placement.Input{Request: request, Hostname: "n1"}, topology)
	}
}

// checkPlacement wants a refusal, or every program's ranks on hosts and CPUs that exist.
func checkPlacement(t *testing.T, in placement.Input, topology job.Topology) {
	t.Helper()
	hosts, _, err := placement.Hosts(in)
	if err != nil {
		return
	}
	placed, err := placement.Place(in, hosts, slices.Repeat([]*job.Facts{{Topology: topology}}, len(hosts)))
	if err != nil {
		return
	}
	counts, usable := make([]int, len(in.Request.Programs)), topology.Usable()
	for number, rank := range placed.Ranks() {
		counts[rank.Program]++
		checkSet(t, rank.CPUs)
		if rank.Host < 0 || rank.Host >= len(hosts) || slices.ContainsFunc(rank.CPUs, func(cpu int) bool { return !usable.Has(cpu) }) {
			t.Fatalf("rank %d is %+v, with %d hosts of the CPUs %s", number, rank, len(hosts), usable)
		}
	}
	for i, program := range in.Request.Programs {
		if counts[i] == 0 || program.Count > 0 && counts[i] != program.Count {
			t.Fatalf("program %d asks for %d ranks and gets %d", i, program.Count, counts[i])
		}
	}
}
