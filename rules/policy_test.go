package rules

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/job"
)

// launchOf is six ranks of two programs on two hosts. It counts the calls of id.
func launchOf(t *testing.T, words string, calls *int) Situation {
	t.Helper()
	s := describe(t, words, fstest.MapFS{"usr/bin/id": {Mode: 0o755}, "apps/vasp/6/bin/vasp_std": {Mode: 0o755}})
	s.Scheduler, s.Ranks = "slurm", map[string]int{"n1": 5, "n2": 1}
	s.Commands = []job.Program{{Argv: []string{"vasp_std"}, Path: []string{"/apps/vasp/6/bin"}, Dir: "/w"}, {Argv: []string{"./io"}, Dir: "/w"}}
	s.Sys.Env = job.Env{"SLURM_JOB_PARTITION=gpu-long"}
	s.Sys.Run = func(job.Command) ([]byte, error) {
		*calls++
		return []byte("uid=7(ann) gid=20(domain users) groups=20(domain users),31,40(chem)\n"), nil
	}
	return s
}

// numbered makes a file of rules with the ids a, b and so on.
func numbered(bodies ...string) string {
	text := "version = 1\n"
	for i, body := range bodies {
		text += "[[rule]]\nid = '" + string(rune('a'+i)) + "'\nreason = 'r'\n" + body + "\n"
	}
	return text
}

func TestConditionsOnTheLaunch(t *testing.T) {
	for when, holds := range map[string]bool{
		`program = "vasp*"`: true, `program = "io"`: true, `program = "vasp"`: false, `program = "bin"`: false,
		`program = "/apps/vasp/"`: true, `program = "/apps/*/6/bin/vasp_std"`: true, `program = "/w/io"`: true, `program = "/apps/vas"`: false,
		`user = "ann"`: true, `user = 7`: true, `user = ["bob", "a*"]`: true, `user = "chem"`: false,
		`group = "domain users"`: true, `group = 31`: true, `group = "chem"`: true, `group = "ann"`: false,
		`queue = "gpu*"`: true, `queue = "gpu"`: false,
		`rank_count = 6`: true, `rank_count = [1, 6]`: true, `rank_count = ">6"`: false, `rank_count = ">= 2, <7"`: true, `rank_count = ">=2, <6"`: false,
		`host_count = 2`: true, `host_count = "!=2"`: false,
		`ranks_on_host = ">4"`: true, `ranks_on_host = ">4", host = "n2"`: false, `ranks_on_host = ">4", every_host = true`: false,
	} {
		_, err := load(t, numbered("when = {"+when+"}\nrefuse = 'no'")).Apply(launchOf(t, "", new(0)))
		if (err != nil) != holds {
			t.Errorf("when %s: got %v, want it to hold: %t", when, err, holds)
		}
	}
}

func TestAProgramIsFoundBehindItsWrappers(t *testing.T) {
	for line, holds := range map[string]bool{
		"numactl -N 0 vasp_std": true, "env A=b timeout 9 /apps/vasp/6/bin/vasp_std": true, "id vasp_std": false, "env id vasp_std": false,
	} {
		for _, when := range []string{"vasp*", "/apps/vasp"} {
			s := launchOf(t, "", new(0))
			s.Env, s.Commands = job.Env{"PATH=/usr/bin:/apps/vasp/6/bin"}, []job.Program{{Argv: strings.Fields(line), Dir: "/w"}}
			_, err := load(t, numbered("when.program = '"+when+"'\nrefuse = '{program}'")).Apply(s)
			if (err != nil) != holds || holds && !strings.Contains(err.Error(), "vasp_std") {
				t.Errorf("%s, for %s: got %v, want it to hold: %t", line, when, err, holds)
			}
		}
	}
}

func TestAHostMatchesByItsShortNameInAnyCase(t *testing.T) {
	for _, c := range []struct {
		host, glob string
		holds      bool
	}{
		{"login1.hpc.example", "login[12]", true}, {"login1.hpc.example", "*.example", true}, {"Login1", "login1", true}, {"gpu1", "GPU*", true},
		{"login1.hpc.example", "login1.other", false}, {"login10.hpc.example", "login1", false}, {"10.0.0.1", "*0", false},
	} {
		if got := matchesHost(c.host, words{c.glob}); got != c.holds {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestTheAccountIsReadOnlyForARuleThatNeedsIt(t *testing.T) {
	for when, want := range map[string]int{`queue = "*"`: 0, `user = "ann", queue = "other"`: 0, `user = "ann", group = "chem"`: 1} {
		calls, set := 0, load(t, numbered("when = {"+when+"}\nwarn = 'w'"))
		for range 2 {
			_, _ = set.Apply(launchOf(t, "", &calls))
		}
		if calls != want {
			t.Errorf("when %s: id ran %d times, want %d", when, calls, want)
		}
	}
	s := launchOf(t, "", new(0))
	s.Sys.Run = func(job.Command) ([]byte, error) { return nil, errors.New("no directory") }
	if _, err := load(t, numbered("when.user = 'bob'\nrefuse = 'no'")).Apply(s); err == nil || !strings.Contains(err.Error(), "no directory") {
		t.Errorf("an unknown account gave %v", err)
	}
}

func TestRulesOnOneVariableAddUp(t *testing.T) {
	for _, c := range []struct {
		env, want string
		rules     []string
	}{
		{"", "a", []string{"prepend.X = 'a'"}},
		{"X=", "a", []string{"append.X = 'a'"}},
		{"X=u", "b:a:u:z", []string{"prepend.X = 'a'\nappend.X = 'z'", "prepend.X = 'b'"}},
		{"X=a:u:z", "a:u:z", []string{"prepend.X = 'a'\nappend.X = 'z'"}},
		{"X=ab", "a:ab", []string{"prepend.X = 'a'"}},
		{"X=u", "u -O2", []string{"append.X = '-O2'\nseparator = ' '"}},
		{"X=u", "", []string{"prepend.X = '{env.ABSENT}'"}},
		{"", "a:s", []string{"prepend.X = 'a'", "set.X = 's'"}},
		{"X=u", "", []string{"set.X = 's'\nprepend.X = 'a'", "unset = 'X'"}},
		{"X=u", "s", []string{"unset = 'X*'", "set.X = 's'"}},
		{"X=u", "a", []string{"unset = 'X'", "prepend.X = 'a'"}},
		{"OLD=u", "u", []string{"when.env.OLD = '.'\nunset = 'OLD'\nset.X = '{env.OLD}'"}},
		{"OLD=u", "", []string{"when.env.OLD = '.'\nset.X = 's'", "unset = 'OLD'"}},
		{"", "ann gpu-long 6 2 vasp_std {rank}", []string{"set.X = '{user} {queue} {rank_count} {host_count} {program} {rank}'"}},
	} {
		verdict, err := load(t, numbered(c.rules...)).Apply(launchOf(t, c.env, new(0)))
		if got, _ := valueIn(verdict.Env, "X"); err != nil || got != c.want {
			t.Errorf("%q with %s: got %q, %v; want %q", c.rules, c.env, got, err, c.want)
		}
	}
}

func TestAMistakeInAPolicyIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		"when.rank_count = 'many'\nwarn = 'w'":    "rank_count must be a number",
		"when.host_count = '=>2'\nwarn = 'w'":     "host_count must be a number",
		"when.program = 'bin/app'\nwarn = 'w'":    "or a whole path",
		"unless.rank_count = 1\nmode = 'vendor'":  "cannot depend on a count",
		"when.partition = 'a'\nwarn = 'w'":        `did you mean "queue"`,
		"when = {ranks = 4}\nwarn = 'w'":          `did you mean "rank_count"`,
		"unless.nodes = 4\nwarn = 'w'":            `did you mean "host_count"`,
		"unset = '*'":                             "takes names of variables",
		"unset = 'A,B'":                           "takes names of variables",
		"default.tool = 'perf'":                   "is not COMMAND:RANKS",
		"default.bind-to = 'core'":                `did you mean "bind_to"`,
		"default = 'core'":                        "default must be a table",
		"prepend = 'x'":                           "a table of variables",
		"set.A = 1\nseparator = ','":              "this rule has neither",
		"refuse = 'rank {rank} may not run here'": "unknown placeholder {rank}",
	} {
		if _, err := tryLoad(numbered(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", body, err, want)
		}
	}
}

// The file holds the examples of 0.2.0's manual, as they were released. Never edit it.
func TestTheRulesThatTheManualOf020ShowsMeanWhatTheyDid(t *testing.T) {
	text, err := os.ReadFile("testdata/manual-0.2.0.toml")
	if err != nil {
		t.Fatal(err)
	}
	set, s := load(t, string(text)), describe(t, "mpich@4.3 ib", nil)
	s.Hosts = []string{"gpu1", "gpu2"}
	verdict, err := set.Apply(s)
	if got, _ := valueIn(verdict.Env, "UCX_NET_DEVICES"); err != nil || got != "mlx5_1:1" || len(verdict.Effects)+len(verdict.Defaults) > 0 {
		t.Errorf("got %+v, %v", verdict, err)
	}
	found := set.Explain(s, outcomeOf("no licence for solver"))
	if len(found) != 1 || found[0].Remedy != "submit with --licenses=solver" {
		t.Errorf("got %+v", found)
	}
}
