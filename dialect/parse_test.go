package dialect

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
)

const (
	o4, o5       = job.DialectOpenMPI4, job.DialectOpenMPI5
	hydra, intel = job.DialectHydra, job.DialectIntel
)

type files = map[string]string

// system is a machine in /work, whose PATH holds the program "app" and ssh.
func system(content files, env ...string) machine.System {
	root := fstest.MapFS{"bin/app": {Mode: 0o755}, "bin/ssh": {Mode: 0o755}}
	sys := machine.System{Env: job.Env{"PATH=/bin", "HOME=/home"}.With(env...), Dir: "/work", Hostname: "n1", FS: root}
	for name, text := range content {
		root[sys.FSName(name)] = &fstest.MapFile{Data: []byte(text)}
	}
	return sys
}

// parseLine takes leading NAME=VALUE words for the environment, as a shell does.
func parseLine(d job.Dialect, line string, content files) (job.Request, error) {
	words := strings.Fields(line)
	var env []string
	for len(words) > 0 && words[0][0] != '-' && strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	return Parse(d, words, system(content, env...))
}

func TestOptionsAreHonoured(t *testing.T) {
	counts := func(r job.Request) any { return r.Programs[0].Count }
	argv := func(r job.Request) any { return r.Programs[0].Argv }
	lastEnv := func(r job.Request) any { return r.Programs[len(r.Programs)-1].Env }
	lastDir := func(r job.Request) any { return r.Programs[len(r.Programs)-1].Dir }
	action := func(r job.Request) any { return r.Action }
	reach := func(r job.Request) any { return r.Reach }
	prefix := func(r job.Request) any { return string(r.Output.Prefix) }
	outFile := func(r job.Request) any { return string(r.Output.Files[job.Stdout]) }
	timeout := func(r job.Request) any { return r.Timeout }
	policy := func(r job.Request) any { return r.Layout.Policy }
	oversubscribe := func(r job.Request) any { return r.Layout.Oversubscribe }
	runOn := func(r job.Request) any { return r.PlainRanksRunOn }
	recovers := func(r job.Request) any { return r.AllRanksRunOn }
	warnings := func(r job.Request) any { return len(r.Warnings) }
	content := files{
		"here/.prte/mca-params.conf":       "rmaps_default_mapping_policy = :oversubscribe\n",
		"here/etc/openmpi-mca-params.conf": "rmaps_base_oversubscribe = true\n",
		"a":                                "n1", "b": "n2", "ranks": "rank 0=n1 slot=0",
		"exports":                           "-n 1 -x A=1 app\n-n 1 app\n",
		"tuned":                             "--mca pml ob1 -x A=1\nbtl = ^openib\n",
		"conf":                              "# servers\n-n 2 -env A 1 \\\n  app 'two words' a#b # first\n\n-n 3 app c\\d : -n 1 app\n",
		"/home/.prte/mca-params.conf":       "rmaps_default_mapping_policy = :oversubscribe\n",
		"/site/etc/openmpi-mca-params.conf": "rmaps_base_oversubscribe = true\nplm_rsh_agent = ssh\n",
	}
	for _, row := range []struct {
		dialect job.Dialect
		line    string
		part    func(job.Request) any
		want    any
	}{
		{hydra, "-N 2 app", counts, 2},
		{hydra, "-NP=2 app", counts, 2},
		{o4, "-N 2 app", policy, job.Policy{MapBy: job.LevelHost, PerObject: 2}},
		{o4, "-n 1 -n 2 app", counts, 2},
		{o5, "-n 1 -n 2 app", counts, 1},
		{o4, "-n 1 app -n 5 --help --shim-x :", argv, []string{"app", "-n", "5", "--help", "--shim-x"}},
		{o4, "-- -odd", argv, []string{"-odd"}},
		{o5, "--oversub app", oversubscribe, true},
		{hydra, "-V app", action, job.ActionLaunch},
		{hydra, "-V", action, job.ActionVersion},
		{hydra, "-H", action, job.ActionHelp},
		{intel, "-V", action, job.ActionVersion},
		{o4, "--help all", action, job.ActionHelp},
		{o4, "--dry-run=json app", action, job.ActionDryRunJSON},
		{intel, "-s 1,3-4 app", func(r job.Request) any { return r.Stdin }, job.RankChoice{Ranks: intset.Set{1, 3, 4}}},
		{hydra, "--stdin none app", func(r job.Request) any { return r.Stdin }, job.RankChoice{}},
		{hydra, "-pmi-port app", func(r job.Request) any { return r.Programs[0].PMIPort }, true},

		{hydra, "-env A 1 -genv A 2 -genv B=x=y app", lastEnv, job.Env{"A=1", "B=x=y"}},
		{intel, "-env A 1 app : -genv B -2 app", lastEnv, job.Env{"B=-2"}},
		{o4, "-x A=1 app : app", lastEnv, job.Env{}},
		{o5, "-x A=1 app : app", lastEnv, job.Env{"A=1"}},
		{o5, "--app exports", lastEnv, job.Env{"A=1"}},
		{o4, "--app exports", lastEnv, job.Env{}},
		{o4, "-x A=1 -x A=2 app", lastEnv, job.Env{"A=2"}},
		{o5, "-x A=1 -x A=2 app", lastEnv, job.Env{"A=1"}},
		{o5, "-x A=1 -x A=2 app", warnings, 1},
		{o5, "-x A=1 -x A=1 app", warnings, 0},
		{o5, "-x A=1 app : -x A=2 -x A=3 app", lastEnv, job.Env{"A=2"}},
		{o4, `--mca btl "self,tcp" --mca a " app`, lastEnv, job.Env{"OMPI_MCA_btl=self,tcp", `OMPI_MCA_a="`}},
		{o5, `--mca plm_rsh_agent "rsh:ssh" app`, reach, job.Reach{Exec: []string{"ssh"}}},
		{o4, "--mca btl self app : --mca btl tcp app", lastEnv, job.Env{"OMPI_MCA_btl=self"}},
		{o5, "--bind-to core --map-by node app : --bind-to none --map-by slot -N 2 app", policy, job.Policy{MapBy: job.LevelHost, BindTo: job.LevelCore}},
		{o5, "app : --map-by node app", warnings, 1},
		{o5, "--map-by node app : --map-by node app", warnings, 0},
		{o4, "--map-by slot app : --map-by node app", policy, job.Policy{MapBy: job.LevelHost}},
		{o5, "UCX_A=1 UCX_B=2 -x UCX_* -x HOME app", lastEnv, job.Env{"UCX_A=1", "UCX_B=2", "HOME=/home"}},
		{o4, "-x UNSET app", warnings, 1},
		{o5, "--prepend-env PATH[:] /opt --append-env L[;] x app", lastEnv, job.Env{"PATH=/opt:/bin", "L=x"}},
		{o4, "--prefix /mpi app", lastEnv, job.Env{"PATH=/mpi/bin:/bin", "LD_LIBRARY_PATH=/mpi/lib"}},
		{hydra, "-genvlist HOME app", func(r job.Request) any { return r.Programs[0].LoginEnv }, true},
		{hydra, "--mca btl self app", lastEnv, job.Env{"OMPI_MCA_btl=self"}},
		{o5, "--mca btl self --mca plm ssh --pmixmca gds hash app", lastEnv, job.Env{"OMPI_MCA_btl=self", "PMIX_MCA_gds=hash"}},
		{o4, "--tune tuned --mca btl self app", lastEnv, job.Env{"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self", "A=1"}},
		{o4, "OMPI_MCA_pml=ucx --tune tuned app", lastEnv, job.Env{"OMPI_MCA_btl=^openib", "A=1"}},
		{o4, "OMPI_MCA_mca_base_env_list=HOME;B=1 app", lastEnv, job.Env{"HOME=/home", "B=1"}},
		{o4, "OPAL_PREFIX=/site app", oversubscribe, true},
		{o4, "OPAL_PREFIX=/site --nooversubscribe app", oversubscribe, false},
		{o4, "OPAL_PREFIX=/site OMPI_MCA_rmaps_base_oversubscribe=0 app", oversubscribe, false},
		{o4, "OPAL_PREFIX=here app", oversubscribe, false},
		{o5, "HOME=here app", oversubscribe, false},
		{o5, "--map-by node app", oversubscribe, true},
		{o5, "--mca rmaps_base_oversubscribe 1 app", warnings, 1},

		{hydra, "-wdir a app : app", lastDir, "/work"},
		{intel, "-wdir a app : app", lastDir, "/work/a"},
		{intel, "-gwdir g app : -wdir a app : app", lastDir, "/work/a"},
		{intel, "app : -wdir a app", func(r job.Request) any { return r.Programs[0].Dir }, "/work"},
		{intel, "-path a app : -path b app : app", func(r job.Request) any { return r.Programs[2].Path }, []string{"/work/b"}},
		{hydra, "-configfile conf", argv, []string{"app", "two words", "a#b"}},
		{hydra, "-configfile conf", func(r job.Request) any { return []any{len(r.Programs), r.Programs[1].Argv[1]} }, []any{3, `c\d`}},
		{hydra, "-host a,b -configfile conf", func(r job.Request) any { return len(r.Layout.Hosts.Entries) }, 2},
		{hydra, "-f a app : -f b app", func(r job.Request) any { return []string{r.Layout.Hosts.Source, r.Programs[1].Hosts.Source} }, []string{"a", "b"}},
		{o5, "OMPI_MCA_plm_rsh_agent=ssh app", reach, job.Reach{Exec: []string{"ssh"}}},
		{o4, "-x B=2 -wdir /tmp --app conf", lastDir, "/tmp"},

		{hydra, "-map-by socket -bind-to core:2 app", func(r job.Request) any { return r.Layout.Hydra },
			job.HydraBinding{To: job.LevelCore, ToCount: 2, By: job.LevelPackage, ByCount: 1}},
		{hydra, "-map-by node -bind-to numa app", policy, job.Policy{MapBy: job.LevelHost, BindTo: job.LevelNUMA}},
		{o4, "--map-by ppr:2:socket,PE=4 app", policy, job.Policy{MapBy: job.LevelPackage, PerObject: 2, CPUsPerRank: 4}},
		{intel, "-bind-to core app", warnings, 1},
		{hydra, "--cpu-bind nonsense app", warnings, 1},
		{o4, "OMPI_MCA_orte_set_default_slots=sockets app", func(r job.Request) any { return r.Layout.DefaultSlotsOf }, job.LevelPackage},
		{o5, "--mca rmaps_base_bynode 1 app", warnings, 1},
		{o4, "--mca orte_rankfile ranks app", func(r job.Request) any { return len(r.Layout.RankFile) }, 1},
		{o4, "--mca rmaps_base_no_oversubscribe 1 app", func(r job.Request) any { return r.Layout.NoOversubscribe }, true},
		{o4, "OMPI_MCA_rmaps_base_no_oversubscribe=1 --oversubscribe app", oversubscribe, true},
		{o4, "--mca orte_timestamp_output 1 --tag-output app", prefix, "%c[%j,%r]<%s>:"},
		{hydra, "HYDRA_MEMBIND=firsttouch app", func(r job.Request) any { return r.Layout.Memory.Mode }, job.MemoryLocal},
		{hydra, "HYDRA_MEMBIND=firsttouch -membind none app", func(r job.Request) any { return r.Layout.Memory.Mode }, job.MemoryDefault},
		{hydra, "-membind interleave:0-1 app", func(r job.Request) any { return r.Layout.Memory },
			job.MemoryChoice{Mode: job.MemoryInterleave, Nodes: intset.Set{0, 1}}},
		{hydra, "-rankmap (vector,(1,2,2),(0,1,1)) app", func(r job.Request) any { return r.Layout.RankMap }, []int{1, 1, 2, 2, 0}},

		{o4, "--tag-output --timestamp-output app", prefix, "%c[%j,%r]<%s>:"},
		{o5, "--output rank,timestamp app", prefix, "[%c][%r]<%s>: "},
		{o4, "-l app", prefix, "[%r] "},
		{hydra, "-outfile-pattern out.%r app", outFile, "/work/out.%r"},
		{o4, "--output-filename 100% app", outFile, "/work/100%%/%j/rank.%R/stdout"},
		{o5, "--output dir=/d:nocopy app", func(r job.Request) any { return []any{outFile(r), r.Output.CopyToTerminal} }, []any{"/d/%n/rank.%R/stdout", false}},

		{hydra, "MPIEXEC_TIMEOUT=5 app", timeout, 5 * time.Second},
		{hydra, "MPIEXEC_TIMEOUT=5 --timeout 0 app", timeout, time.Duration(0)},
		{intel, "I_MPI_JOB_TIMEOUT=7 app", timeout, 7 * time.Second},
		{o5, "--runtime-options timeout=1:30 app", timeout, 90 * time.Second},
		{o4, "--enable-recovery --max-restarts 0 app", recovers, true},
		{o5, "--runtime-options recoverable app", recovers, true},
		{o4, "OMPI_MCA_orte_enable_recovery=1 app", recovers, true},
		{o4, "OMPI_MCA_orte_enable_recovery=1 --disable-recovery app", recovers, false},
		{hydra, "-disable-auto-cleanup app", recovers, true},
		{hydra, "app", runOn, true},
		{o4, "app", runOn, false},
		{o4, "--mca orte_abort_on_non_zero_status 0 app", runOn, true},

		{hydra, "-launcher fork -rmk user -iface ib0 app", reach, job.Reach{Bootstrap: "local", Scheduler: "none", Interface: "ib0"}},
		{intel, "-bootstrap fork app", reach, job.Reach{Bootstrap: "ssh"}},
		{intel, "-bootstrap=ssh -bootstrap-exec-args -p22 app", reach, job.Reach{Bootstrap: "ssh", Args: []string{"-p22"}}},
		{intel, "I_MPI_HYDRA_BOOTSTRAP=slurm I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=--external-launcher app", reach, job.Reach{}},
		{intel, "I_MPI_HYDRA_BOOTSTRAP=rsh I_MPI_HYDRA_BOOTSTRAP_EXEC=/pbs/pbs_tmrsh app", reach, job.Reach{Bootstrap: "pbs_tmrsh", Exec: []string{"/pbs/pbs_tmrsh"}}},
		{hydra, "MPIEXEC_PORT_RANGE=5000:5002 app", reach, job.Reach{Ports: intset.Set{5000, 5001, 5002}}},
		{intel, "MPIEXEC_PORT_RANGE=7:8 I_MPI_PORT_RANGE=5000:5001 app", reach, job.Reach{Ports: intset.Set{5000, 5001}}},
		{hydra, "MPIEXEC_PORT_RANGE=0:0 app", reach, job.Reach{}},
		{o4, "--mca oob_tcp_dynamic_ipv4_ports 5000-5001,6000 app", reach, job.Reach{Ports: intset.Set{5000, 5001, 6000}}},
		{o4, "--mca plm_rsh_agent rsh:ssh app", reach, job.Reach{Exec: []string{"ssh"}}},
		{o4, "SLURM_JOB_ID=1 --mca plm_rsh_agent ssh app", reach, job.Reach{Bootstrap: "ssh", Exec: []string{"ssh"}}},
		{o4, "SLURM_JOB_ID=1 OPAL_PREFIX=/site app", reach, job.Reach{}},
		{o5, "SLURM_JOB_ID=1 --mca plm ^slurm --mca plm_rsh_args -4 app", reach, job.Reach{Bootstrap: "ssh", Args: []string{"-4"}}},
	} {
		request, err := parseLine(row.dialect, row.line, content)
		if err != nil {
			t.Errorf("%s: %s: %v", row.dialect, row.line, err)
		} else if diff := cmp.Diff(row.want, row.part(request), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s (-want +got):\n%s", row.dialect, row.line, diff)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	content := files{
		"hosts": "n1\n\nn2 slots=x\n", "words": "n1 4\n", "twice": "n1 slots=1\nn1 slots=2\n", "empty": "# none\n",
		"ranks": "rank 0=n1 slot=0\nrank 1 n2\n", "gap": "rank 0=n1 slot=0\nrank 2=n1 slot=1\n",
		"loop": "-configfile loop\n", "conf": "-n 1 app\n-m 2 app\n", "tuned": "what\n",
	}
	for _, row := range []struct {
		dialect    job.Dialect
		line, want string
	}{
		{o4, "", "no program"},
		{o4, "--hostfle h app", "did you mean --hostfile?"},
		{hydra, "-n4 app", "did you mean -n 4?"},
		{hydra, "--shim_report app", "did you mean --shim-report?"},
		{o5, "--SHIM_connect_timeout=5 app", "did you mean --shim-connect-timeout?"},
		{o4, "-n -1 app", "-n -1: the rank count"},
		{o5, "-n 2x app", "-n 2x: the rank count"},
		{o5, "-n 99999999999 app", "from 1 to 4194304"},
		{hydra, "-n app", "-n app: the rank count"},
		{hydra, "-n 1 -n 2 app", "already has a rank count"},
		{hydra, "-n", "-n needs a value"},
		{hydra, "-l=1 app", "-l takes no value"},
		{hydra, "app :", `no program after the last ":"`},
		{o4, "app : -n 2", "no program after it"},
		{o4, "-n 2 : app", `no program before ":"`},
		{o4, "--debugger x app", "--debugger is not supported"},
		{intel, "-gtool gdb:0=attach app", "attach and node-wide"},
		{intel, "-gtool gdb app", "is not COMMAND:RANKS"},
		{o4, "--mca a 1 --mca a 2 app", "already set"},
		{o4, "--mca a=1 app x", "two words"},
		{o4, "-H -oProxyCommand=x app", "not a host name"},
		{hydra, "-hosts -x@n1 app", "not a user name"},
		{o4, "--hostfile absent app", "cannot read the host file absent"},
		{o4, "--hostfile hosts app", `hosts:3: "x" is not a whole number`},
		{hydra, "-f words app", `words:1: "4" has no meaning`},
		{o4, "--hostfile twice app", "twice:2: n1 has a second slot count"},
		{intel, "-f empty app", "names no host"},
		{o4, "--rankfile ranks app", "ranks:2: write the line like"},
		{o4, "--rankfile gap app", "no line for rank 1"},
		{hydra, "-configfile loop", "without end"},
		{hydra, "-configfile conf", "conf:2: unknown option -m"},
		{o4, "--tune tuned app", "tuned: line 1"},
		{o4, "--map-by socket:PE=0 app", "--map-by socket:PE=0:"},
		{o4, "--map-by slot:PE=2 --bind-to socket app", "PE=2 binds each rank"},
		{hydra, "-bind-to rack app", `unknown object "rack"`},
		{hydra, "-prepend-pattern %q app", "after %"},
		{hydra, "-launcher ll app", "choose ssh"},
		{hydra, "MPIEXEC_PORT_RANGE=9:70000 app", "MPIEXEC_PORT_RANGE=9:70000: write ports"},
		{o4, "MPIEXEC_TIMEOUT=soon app", "MPIEXEC_TIMEOUT=soon: write a number"},
		{intel, "I_MPI_PERHOST=rack app", "I_MPI_PERHOST=rack: "},
	} {
		_, err := parseLine(row.dialect, row.line, content)
		if job.StatusOf(err) != job.StatusUsage || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%s: %s: got %v, want a usage error with %q", row.dialect, row.line, err, row.want)
		}
	}
}

func TestABareSettingTakesAValueButNoProgram(t *testing.T) {
	for line, want := range map[string][2]string{
		"--shim-log app": {"debug", "app"}, "--shim-log json app": {"json", "app"},
		"--shim-log on app": {"on", "app"}, "--shim-log 0 app": {"0", "app"}, "--shim-log true": {"debug", "true"},
		"--shim-report ON app": {"ON", "app"}, "--shim-report - app": {"-", "app"}, "--shim-report yes": {"text", "yes"},
	} {
		request, err := parseLine(hydra, line, nil)
		if err != nil {
			t.Errorf("%s: %v", line, err)
		} else if got := [2]string{request.Settings["log"] + request.Settings["report"], request.Programs[0].Argv[0]}; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestPeekFindsTheProgramInAnyDialect(t *testing.T) {
	for _, line := range []string{
		"-n 0 -n x -genv A=1 --mca a b -f absent --shim-log=debug app x",
		"-s all --shim-log debug app x",
		"-s --shim-log debug app x",
		"--shim-log debug --display-topo n1 --oversub -NP 2 app x",
		"--shim-log debug -gdb -configfile conf",
	} {
		got := Peek(strings.Fields(line), system(files{"conf": "-n 2 app x\n"}))
		if len(got.Programs) != 1 || !cmp.Equal(got.Programs[0].Argv, []string{"app", "x"}) || got.Settings["log"] != "debug" {
			t.Errorf("%s: got %+v and %v", line, got.Programs, got.Settings)
		}
	}
}

func TestAnyCommandLineParsesOrIsAUsageError(t *testing.T) {
	values := []string{
		"app", ":", "--", "", "2", "0", "-1", "hosts", "conf", "n1,n2:2", "A=1", "core", "ppr:1:socket:PE=2", "ppr:", ":", "::", ",",
		"user:0,", "pe-list=", "rankfile:file=", "seq:file=hosts", "(0,1", "%", "[", "@", "dir=", "all", "=", "-", "-=",
	}
	var names []string
	for _, row := range options() {
		for _, name := range strings.Fields(row.names) {
			names = append(names, "-"+name)
		}
	}
	sys := system(files{"hosts": "n1\nn2:2\n", "conf": "-n 2 app\n"})
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(names), rapid.SampledFrom(values)), 0, 6).Draw(t, "args")
		args = append(args, "app")
		Peek(args, sys)
		request, err := Parse(rapid.SampledFrom([]job.Dialect{o4, o5, hydra, intel}).Draw(t, "dialect"), args, sys)
		if err != nil && job.StatusOf(err) != job.StatusUsage || err == nil && request.Action == job.ActionLaunch && len(request.Programs) == 0 {
			t.Fatalf("got %+v, %v", request, err)
		}
	})
}

func TestArgumentsReachTheProgramUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		argv := append([]string{"app"}, rapid.SliceOf(rapid.String().Filter(func(word string) bool { return word != ":" })).Draw(t, "argv")...)
		request, err := Parse(hydra, append([]string{"-n", "2"}, argv...), system(nil))
		if err != nil || !cmp.Equal(request.Programs[0].Argv, argv) {
			t.Fatalf("got %+v, %v", request.Programs, err)
		}
	})
}

func BenchmarkPeekAndParse(b *testing.B) {
	args, sys := strings.Fields("-n 4 -genv A 1 app"), system(nil)
	for b.Loop() {
		Peek(args, sys)
		if _, err := Parse(hydra, args, sys); err != nil {
			b.Fatal(err)
		}
	}
}
