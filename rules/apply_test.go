package rules

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
)

func linesAbout(name string, lines []string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, name+"=") }), "\n")
}

func TestListsAreMergedAndChoicesKept(t *testing.T) {
	const (
		site, fixed, user = "etc/openmpi-mca-params.conf", "etc/openmpi-mca-params-override.conf", "home/.openmpi/mca-params.conf"
		mixed, plain      = "openmpi@5.0.3 n2:arch=aarch64 ", "openmpi@5.0.3 has=btl/ofi "
	)
	for _, c := range []struct{ words, file, text, name, want string }{
		{mixed + "OMPI_MCA_coll=^han,ucc", site, "coll = ^sm", "OMPI_MCA_coll", "OMPI_MCA_coll=^han,ucc,hcoll ["},
		{mixed, user, "# mine\r\ncoll = ^han\r\n", "OMPI_MCA_coll", "OMPI_MCA_coll=^han,hcoll ["},
		{mixed + "OMPI_MCA_mca_base_param_files=/x.conf", "x.conf", "coll=^sm", "OMPI_MCA_coll", "OMPI_MCA_coll=^sm,hcoll ["},
		{mixed + "OMPI_MCA_coll=^hcoll", site, "", "OMPI_MCA_coll", ""},
		{mixed + "OMPI_MCA_coll=basic,hcoll", site, "", "OMPI_MCA_coll", "keeping OMPI_MCA_coll=basic,hcoll, though"},
		{mixed + "OMPI_MCA_coll=^hcoll", fixed, "coll = ^sm", "OMPI_MCA_coll", "keeping OMPI_MCA_coll=^sm (from /" + fixed},
		{plain, site, "btl = ^uct", "OMPI_MCA_btl", "OMPI_MCA_btl=^uct,ofi ["},
		{plain, user, "btl = ^uct", "OMPI_MCA_btl", ""},
		{"openmpi@4.1.4 ib ucx=1.13.1 has=pml/ucx,ucx/ib", site, "pml = ^ucx", "OMPI_MCA_pml", "keeping OMPI_MCA_pml=^ucx (from /" + site},
		{"mpich@5.0 ucx=1.22.0", "etc/ucx/ucx.conf", "[AMD]\r\nUCX_MEM_MMAP_HOOK_MODE = reloc\r\n", "UCX_MEM_MMAP_HOOK_MODE", ""},
		{"mpich@5.0 ucx=1.22.0", "home/ucx.conf", "#UCX_MODULES=all", "UCX_MODULES", "UCX_MODULES=^ib,rdmacm ["},
		{"mpich@5.0 ucx=1.22.0 UCX_CONFIG_DIR=/c", "c/ucx.conf", "UCX_TLS=all", "UCX_MODULES", ""},
		{"intel@2021.17 ofi=2.2.0", "opt/ofi/etc/libfabric.conf", "FI_PROVIDER=psm3", "FI_PROVIDER", ""},
		{"intel@2021.17 ofi=2.2.0 plain=/i/libtcp-fi.so", "etc/libfabric.conf", "FI_PROVIDER_PATH=/site", "FI_PROVIDER_PATH", ""},
		{"openmpi@4.1.4 efa has=mtl/ofi,provider/efa OMPI_MCA_pml=ob1", site, "", "OMPI_MCA_mtl", ""},
		{"intel@2021.5 ib ucx=1.9.0 FI_PROVIDER=tcp", site, "", "FI_PROVIDER", "keeping FI_PROVIDER=tcp, though it would be better to set it to mlx"},
		{"intel@2021.5 ib ucx=1.9.0 I_MPI_OFI_PROVIDER=tcp", site, "", "FI_PROVIDER", "keeping I_MPI_OFI_PROVIDER=tcp"},
	} {
		got := linesAbout(c.name, report(load(t), describe(t, c.words, fstest.MapFS{c.file: {Data: []byte(c.text)}})))
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" || strings.Contains(got, "\n") {
			t.Errorf("%s with %q in %s: got %q, want %q", c.words, c.text, c.file, got, c.want)
		}
	}
}

func TestProvidersAreNarrowedOnlyWhereTCPIsChosenInTheEnd(t *testing.T) {
	const words = "intel@2021.17 plain=/i/libtcp-fi.so FI_PROVIDER_PATH=/i"
	for _, site := range []string{
		"id = 'site'\nreason = 'r'\nset.FI_PROVIDER = 'psm3'",
		"id = 'site'\nreason = 'r'\nset.I_MPI_OFI_PROVIDER = 'psm3'",
		"id = 'intel-tcp'\ndisabled = true",
		"id = 'site'\nreason = 'r'\nset.FI_PROVIDER_PATH = '/other'\noptional = true",
	} {
		if got := linesAbout("FI_PROVIDER_PATH", report(load(t, "version = 1\n[[rule]]\n"+site), describe(t, words, nil))); got != "" {
			t.Errorf("with the site's %q: got %q", site, got)
		}
	}
}

func TestSavingsAreWithdrawnWhereTheHookChoosesOtherwise(t *testing.T) {
	const intel = "intel@2021.17 plain=/i/libtcp-fi.so FI_PROVIDER_PATH=/i"
	for _, c := range []struct {
		words, hooked, value, saving string
		stays                        bool
	}{
		{intel, "FI_PROVIDER", "psm3", "FI_PROVIDER_PATH", false},
		{intel, "I_MPI_OFI_PROVIDER", "psm3", "FI_PROVIDER_PATH", false},
		{intel, "FI_PROVIDER", "tcp", "FI_PROVIDER_PATH", true},
		{intel, "OTHER", "1", "FI_PROVIDER_PATH", true},
		{"mpich@4.0 ucx=1.13.1", "UCX_TLS", "rc", "UCX_MODULES", false},
	} {
		set, situation := load(t), describe(t, c.words, nil)
		verdict, err := set.Apply(situation)
		if _, saves := valueIn(verdict.Env, c.saving); !saves || err != nil {
			t.Fatalf("%s: got %v, %v", c.words, verdict.Env, err)
		}
		verdict = set.Beside(situation, verdict, Verdict{Env: []job.Assignment{{Name: c.hooked, Value: c.value}}})
		if _, stays := valueIn(verdict.Env, c.saving); stays != c.stays {
			t.Errorf("with the hook's %s=%s: got %v", c.hooked, c.value, verdict.Env)
		}
	}
}

func TestTheBuiltinRulesKeepTheirPromisesInAnyJob(t *testing.T) {
	set := load(t)
	flavors := strings.Fields("intel@2019.5 intel@2019.7 intel@2021.17 openmpi@4.0.3 openmpi@5.0.3 mpich@4.3 mvapich@2.3 cray@8.1")
	words := strings.Fields(`ib cx3 roce opa efa cxi aries strange n2:ethernet n2:ib=dead n2:arch=aarch64 gpu=nvidia docker
		ucx=1.5.1 ucx=1.15.0 ofi=1.17.0 has=default/ofi,netmod/ofi,mtl/ofi,btl/openib bound one-host mode=vendor scheduler=slurm
		FI_PROVIDER=verbs UCX_TLS=ud OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp OMPI_MCA_mtl=psm2 OMPI_MCA_coll=hcoll,basic`)
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // A failure must come again.
	}
	rapid.Check(t, func(rt *rapid.T) {
		chosen := rapid.SliceOfN(rapid.SampledFrom(words), 0, 8).Draw(rt, "words")
		slices.SortStableFunc(chosen, func(a, b string) int { return strings.Count(a, "one-host") - strings.Count(b, "one-host") })
		s := describe(t, rapid.SampledFrom(flavors).Draw(rt, "flavor")+" "+strings.Join(chosen, " "), nil)
		verdict, _ := set.Apply(s)
		anyDevice := slices.ContainsFunc(s.Facts, func(f *job.Facts) bool { return len(f.Fabrics) > 0 })
		for i, a := range verdict.Env {
			users, wasSet := s.Env.Lookup(a.Name)
			extended := strings.HasPrefix(users, "^") && strings.HasPrefix(a.Value, users+",")
			switch {
			case wasSet && !extended:
				rt.Fatalf("%+v overrides the user's %s", a, users)
			case anyDevice && (a.Value == "tcp" || a.Value == "ob1"):
				rt.Fatalf("%+v chooses TCP beside an RDMA device", a)
			case i > 0 && verdict.Env[i-1].Name == a.Name, strings.Contains(a.Value, "{"), a.Name == "I_MPI_FABRICS":
				rt.Fatalf("%+v is set twice, unfilled or forbidden", a)
			}
		}
	})
}

func TestProgramsCountOnlyWhereTheyRun(t *testing.T) {
	s := describe(t, "openmpi@5.0.3 strange", nil)
	for _, facts := range s.Facts {
		facts.Programs = append(facts.Programs, facts.Programs[0])
	}
	s.Facts[0].Programs[1].Missing = []string{"libcuda.so.1"}
	s.Programs = []intset.Set{{0}, {1}}
	if got := report(load(t), s); got != nil {
		t.Errorf("got %q", got)
	}
	s.Programs = nil
	if got := report(load(t), s); len(got) != 1 || !strings.Contains(got[0], "libcuda.so.1, which cannot be found on n1;") {
		t.Errorf("got %q", got)
	}
}

func TestSitesAndUsersAmendTheRules(t *testing.T) {
	const head = "version = 1\ngrace = \"5s\"\n[[rule]]\nreason = \"because\"\n"
	for _, c := range []struct {
		files []string
		want  string
	}{
		{nil, "FI_PROVIDER=tcp [rule intel-tcp]"},
		{[]string{head + "id = 'intel-tcp'\ndisabled = true"}, ""},
		{[]string{head + "id = 'intel-tcp'\nset.A = 1"}, "A=1 [rule intel-tcp]"},
		{[]string{head + "ID = 'intel-tcp'\nwhen.flavor = 'Intel'\nunless = {fabric = 'RoCE'}\nset.A = 'B'"}, "A=B [rule intel-tcp]"},
		{[]string{head + "id = 'intel-tcp'\nunless = {flavor = 'Intel'}\nset.A = 'B'"}, ""},
		{[]string{head + "id = 'site'\nset.FI_PROVIDER = 'a'", head + "id = 'user'\nset.FI_PROVIDER = 'b'"}, "FI_PROVIDER=b [rule user]"},
		{[]string{head + "id = 'site'\nset.FI_PROVIDER = 'a'", head + "id = 'site'\ndisabled = true"}, "FI_PROVIDER=tcp [rule intel-tcp]"},
		{[]string{head + "id = 'site'\n[rule.set]\nFI_PROVIDER = '${X}{env.HOME}{'\n[[rule.unless]]\narch = 'ppc64le'"}, "FI_PROVIDER=${X}/home{ [rule site]"},
		{
			[]string{head + "id = 'intel-tcp'\nwhen = {host = '*2', dialect = ['hydra'], version = '2021'}\nrefuse = 'no {mpi} on {hosts}'"},
			"refused: no Intel MPI 2021.17 on n2 [rule intel-tcp]",
		},
		{[]string{head + "id = 'intel-tcp'\nwhen = {host = '*2', every_host = true}\nrefuse = 'no'"}, ""},
	} {
		s := describe(t, "intel@2021.17", nil)
		s.Dialect, s.Facts[1] = job.DialectHydra, s.Facts[0]
		if got := strings.Join(report(load(t, c.files...), s), "\n"); got != c.want {
			t.Errorf("%q: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestASignatureCanAskHowFarRanksCame(t *testing.T) {
	set := load(t, "version = 1\n[[signature]]\nid = 'x'\ncause = 'c'\nremedy = 'r'\nwhen = {stage = 'init', signal = [4, 7], timed_out = false}")
	illegal := []job.Failure{{Kind: job.FailedSignal, Code: 4}}
	early, late := []job.Progress{{Stage: job.StageInit}}, []job.Progress{{Stage: job.StageWired}, {ID: job.RankID{Rank: 1}, Stage: job.StageInit}}
	for i, outcome := range []job.Outcome{
		{Failures: illegal, Progress: early},
		{Failures: illegal, Progress: late},
		{Failures: []job.Failure{{Kind: job.FailedExit, Code: 4}}, Progress: early},
		{Failures: append(illegal, job.Failure{Kind: job.FailedTimeout}), Progress: early},
	} {
		if got := set.Explain(describe(t, "", nil), outcome); len(got) == 1 != (i == 0) {
			t.Errorf("outcome %d: got %v", i, got)
		}
	}
}

func TestAMistakeIsReportedWithItsLine(t *testing.T) {
	const head = "version = 1\n\n[[rule]]\nid = 'x'\nreason = 'y'\n"
	for text, want := range map[string]string{
		"version = 2":                                         "0.toml:1: this mpishim reads only version = 1",
		"\n[[rule]]\nid = 'x'":                                "0.toml:1: a file with rules must begin with version = 1",
		"version = 1\n[[rules]]":                              `0.toml:2: unknown table "rules" (did you mean "rule"?)`,
		"version = 1\nrule = 'x'":                             "0.toml:2: begin each rule with [[rule]]",
		"version = 1\n[[rule]]\nwarn = 'x'":                   `0.toml:2: this rule has no "id"`,
		head:                                                  `0.toml:3: rule "x" does nothing`,
		head + "warn = 'open":                                 "0.toml:6: ",
		head + "warn = 'a'\nwarn = 'b'":                       "0.toml:7: ",
		head + "warn =\u00a0'a'":                              "0.toml:6: this line holds a no-break space",
		head + "wran = 'a'":                                   `0.toml:6: unknown key "wran" (did you mean "warn"?)`,
		head + "warn = '{host}'":                              `0.toml:6: unknown placeholder {host} (did you mean "hosts"?)`,
		head + "mode = 'srun'":                                `0.toml:6: mode cannot be "srun"`,
		head + "set = 'A=1'":                                  "0.toml:6: set must be a table of variables",
		head + "set.A = ['x']":                                "0.toml:6: set must be some text in quotes",
		head + "warn = 'a'\noptional = 'yes'":                 "0.toml:7: optional must be true or false",
		head + "when = {linked = true, flavour = 'intel'}":    `0.toml:6: unknown condition "flavour" (did you mean "flavor"?)`,
		head + "unless = [\n{bound = true},\n{gpus = 'amd'}]": `0.toml:8: unknown condition "gpus" (did you mean "gpu"?)`,
		head + "unless = {gpu = 'ati'}":                       `0.toml:6: gpu cannot be "ati"`,
		head + "warn = 'a'\n[rule.when]\nbound = true\nfabric = 'ib'": `0.toml:9: fabric cannot be "ib"`,
		head + "set.'A B' = '1'":                                   `0.toml:6: "A B" cannot be the name`,
		head + "when.flavour = 'intel'":                            `0.toml:6: unknown condition "flavour" (did you mean "flavor"?)`,
		head + "when.printed = 'x'":                                `0.toml:6: unknown condition "printed"`,
		head + "when.version = 'new'":                              "0.toml:6: version must be a version or a range in quotes",
		head + "when.env.A = '('":                                  "0.toml:6: A is no pattern: error parsing regexp",
		head + "when.fabric = []":                                  "0.toml:6: the list for fabric is empty",
		head + "when.gpu = [\n'amd',\n'ati']":                      `0.toml:8: gpu cannot be "ati"`,
		head + "mode = 'direct'\nwhen.mode = 'native'":             "0.toml:7: a rule that chooses the mode cannot",
		head + "warn = 'a'\n" + head[12:] + "warn = 'b'":           `0.toml:9: the id "x" stands twice`,
		"version = 1\n[[rule]]\nid = 'intel-tpc'\ndisabled = true": `0.toml:3: there is no rule "intel-tpc" to switch off (did you mean "intel-tcp"?)`,
	} {
		if _, err := tryLoad(text); job.StatusOf(err) != job.StatusUsage || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzLoad shows that a file which passes the checks cannot upset what comes after them.
func FuzzLoad(f *testing.F) {
	for _, topic := range builtinTopics {
		for _, entry := range strings.Split(builtinText(topic), "\n[[")[1:] {
			f.Add("version = 1\n[[" + entry)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := tryLoad(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "0.toml:") {
				t.Errorf("the error %q does not name the file", err)
			}
			return
		}
		s := describe(t, "openmpi@4.1.4 ib ucx=1.9.0 FI_PROVIDER=mlx", nil)
		set.Mode(s)
		set.Explain(s, job.Outcome{Printed: []byte(getinfoFailed)})
		set.List()
	})
}

func TestHook(t *testing.T) {
	for reply, want := range map[string]string{
		" \n": "",
		`{"env": [{"name": "A", "value": "1"}, {"name": "MINE", "value": "x"}], "warnings": ["w"]}`: "A=1 w",
		`{"env": [{"name": "MINE", "value": "y"}]}`:                                                 "keeping MINE=x, though the hook /hook would set it to y",
		`{"refuse": "not today"}`:    "not today [hook /hook]",
		`{"envs": []}`:               `unknown field "envs"`,
		`{} {}`:                      "more text follows",
		`{"env": [{"name": "A=B"}]}`: "cannot be a variable",
		"fail":                       "the hook /hook failed: exit status 1",
	} {
		sys := machine.System{Env: job.Env{"MINE=x"}, Dir: "/", FS: fstest.MapFS{"hook": {Mode: 0o755}}}
		sys.Run = func(command job.Command) ([]byte, error) {
			if reply == "fail" || string(command.Stdin) != "plan" {
				return nil, errors.New("exit status 1")
			}
			return []byte(reply), nil
		}
		verdict, err := RunHook(sys, "/hook", []byte("plan"))
		var said []string
		for _, a := range verdict.Env {
			said = append(said, a.Name+"="+a.Value)
		}
		got := strings.Join(append(said, verdict.Warnings...), " ")
		if err == nil && got != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q and %v, want %q", reply, got, err, want)
		}
	}
}
