package dialect

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/machine"
	"mpishim/job"
)

// An installed is one of the libraries that test/tools/mpis sets up.
type installed struct {
	*testing.T
	name string
}

func (l installed) run(args ...string) string {
	command := exec.CommandContext(l.Context(), "timeout", append([]string{"60", "../test/tools/mpis", "env", l.name}, args...)...)
	command.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	text, _ := command.CombinedOutput() // several give their help with a status of failure
	return string(text)
}

// find returns the first group of each match, and fails if there are so few that the text must have changed its form.
func (l installed) find(text, pattern string, least int) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) < least {
		l.Errorf("found only %q for %s", names, pattern)
	}
	return names
}

func (l installed) hydra() (options, variables, parameters []string) {
	options = l.find(strings.ReplaceAll(l.run("mpiexec.hydra", "-help"), "/-", "\n  -"), `(?m)^ +-([a-zA-Z][\w-]*)`, 25)
	// The launchers list their variables nowhere, but hold their names.
	text := strings.ReplaceAll(l.run("sh", "-c", `cat "$(command -v mpiexec.hydra)" "$(command -v hydra_pmi_proxy)"`), "\x00", "\n")
	return options, l.find(text, `(?m)^((?:HYDRA|I_MPI|MPIEXEC|MPICH|MPIR_CVAR)(?:_[A-Z0-9]+)+)$`, 20), nil
}

const launcherFrameworks = `orte|prte[a-z]*|errmgr|ess|filem|grpcomm|hwloc|iof|odls|oob|plm|ras|regx|rmaps|rml|routed|rtc|schizo|snapc|sstore|state`

func (l installed) openMPI4() (options, variables, parameters []string) {
	heads := strings.Join(l.find(l.run("mpirun", "--help", "all"), `(?m)^ {0,3}(-[\w|-]+)`, 80), "|")
	return l.find(heads, `-+([\w-]+)`, 80), nil,
		l.find(l.run("ompi_info", "--all", "--parsable"), `(?m)^mca:(?:`+launcherFrameworks+`):\w+:param:(\w+):value`, 200)
}

// openMPI5's mpirun lists no options. It is asked about each one that its run-time's help has and we lack.
func (l installed) openMPI5() (options, variables, parameters []string) {
	topics := l.run("sh", "-c", `cat "$(dirname "$(command -v prterun)")"/../share/prte/help-prterun.txt`)
	for _, name := range slices.Concat(l.find(l.run("prterun", "--help"), `[ "]--([a-z][\w-]*\w)[" ]`, 40), l.find(topics, `(?m)^\[([\w-]+)\]`, 40)) {
		if hasOption(byO5, name) || !strings.Contains(l.run("mpirun", "--"+name), "unrecognized option") {
			options = append(options, name)
		}
	}
	// Those of PMIx and of the loader of components are the library's too, and reach it.
	parameters = slices.DeleteFunc(l.find(l.run("prte_info", "--all"), `MCA [\w ]+:\s+"(\w+)"`, 150), job.Names{"pmix*", "mca_*"}.Match)
	return options, nil, parameters
}

func hasOption(vendor vendorSet, name string) bool {
	return slices.ContainsFunc(options(), func(row option) bool {
		return row.vendors&vendor != 0 && slices.Contains(strings.Fields(row.names), name)
	})
}

func TestTheCensusHasAllThatTheInstalledLaunchersShow(t *testing.T) {
	for _, launcher := range []struct {
		library string
		vendor  vendorSet
		list    func(installed) (options, variables, parameters []string)
	}{
		{"ompi4", byO4, installed.openMPI4}, {"ompi5", byO5, installed.openMPI5}, {"impi", byIntel, installed.hydra},
		{"mpich3", byHydra, installed.hydra}, {"mpich43", byHydra, installed.hydra}, {"mpich5", byHydra, installed.hydra},
		{"mvapich", byHydra, installed.hydra},
	} {
		t.Run(launcher.library, func(t *testing.T) {
			if exec.Command("../test/tools/mpis", "has", launcher.library).Run() != nil {
				if os.Getenv("CI") == "true" {
					t.Fatal("it is not installed; run make setup")
				}
				t.Skip("it is not installed")
			}
			options, variables, parameters := launcher.list(installed{t, launcher.library})
			in := func(rows []censusRow) func(string) bool {
				return func(name string) bool {
					return slices.ContainsFunc(rows, func(row censusRow) bool { return row.vendors&launcher.vendor != 0 && row.has(name) })
				}
			}
			t.Logf("%d options, %d variables, %d parameters", len(options), len(variables), len(parameters))
			if lacked := slices.Concat(
				slices.DeleteFunc(options, func(name string) bool { return hasOption(launcher.vendor, name) }),
				slices.DeleteFunc(variables, in(variableCensus())), slices.DeleteFunc(parameters, in(parameterCensus())),
			); len(lacked) > 0 {
				t.Errorf("the census lacks %s", lacked)
			}
		})
	}
}

func TestNoNameOfTheCensusIsInTwoRows(t *testing.T) {
	claimed := map[string]vendorSet{}
	for _, row := range slices.Concat(variableCensus(), parameterCensus()) {
		for name := range strings.FieldsSeq(row.names) {
			if claimed[name]&row.vendors != 0 {
				t.Errorf("%s has two rows for %s", name, claimed[name]&row.vendors)
			}
			claimed[name] |= row.vendors
		}
	}
}

func TestWhatTheCensusCallsHonouredIsReadSomewhere(t *testing.T) {
	var source strings.Builder
	for _, folder := range []string{".", "../mpi", "../placement"} {
		names, _ := filepath.Glob(folder + "/*.go")
		for _, name := range names {
			if text, _ := os.ReadFile(name); !strings.Contains(name, "census") && !strings.HasSuffix(name, "_test.go") {
				source.Write(text)
			}
		}
	}
	words := strings.FieldsFunc(source.String(), func(char rune) bool { return char == '"' || char == ' ' })
	for _, row := range slices.Concat(variableCensus(), parameterCensus()) {
		for name := range strings.FieldsSeq(row.names) {
			if row.class == honoured && row.text != forLibrary && !slices.Contains(words, name) {
				t.Errorf("nothing reads %s", name)
			}
		}
	}
}

func TestAllThatTheCensusHandsOverIsUnsupported(t *testing.T) {
	for _, d := range []job.Dialect{o4, o5, hydra, intel} {
		try := func(wanted bool, env job.Env, args ...string) {
			_, err := Parse(d, append(args, "app"), machine.System{Dir: "/", FS: fstest.MapFS{}, Env: env})
			if _, lacked := errors.AsType[*Unsupported](err); lacked != wanted || !wanted && err != nil {
				t.Errorf("%s: %q %q gave %v", d, env, args, err)
			}
		}
		for _, row := range options() {
			if name, _, _ := strings.Cut(row.names, " "); row.class != honoured && row.vendors&vendorOf(d) != 0 {
				try(row.class == handedOver, nil, append([]string{"-" + name}, slices.Repeat([]string{"1"}, row.valueCount(nil, false))...)...)
			}
		}
		rows, prefix := variableCensus(), ""
		if d.IsOpenMPI() {
			rows, prefix = parameterCensus(), (&parser{dialect: d}).paramPrefix()
		}
		for _, row := range rows {
			for name := range strings.FieldsSeq(row.names) {
				if row.class != honoured && row.vendors&vendorOf(d) != 0 {
					try(row.class == handedOver, job.Env{prefix + name + "=2"})
					try(row.class == handedOver && listsNumbers(name), job.Env{prefix + name + "=0"})
				}
			}
		}
	}
}

func TestVendorWordsDropOnlyOurOwn(t *testing.T) {
	sys := machine.System{Dir: "/", FS: fstest.MapFS{"app": {Mode: 0o755}}}
	args := strings.Fields("--shim-mode vendor --future 7 --dry-run=json -x A --shim-log -n 2 app --shim-x 1 : --shim-grace=1 app")
	if got, want := strings.Join(VendorWords(o4, args, sys), " "), "--future 7 -x A -n 2 app --shim-x 1 : app"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
