package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/machine"
	"mpishim/job"
)

// describe builds a job on hosts n1 and n2 from words such as "intel@2019.7 ib ucx=1.7.0
// FI_PROVIDER=mlx". A later word beats an earlier, and "n2:" before one keeps it to that host.
func describe(t testing.TB, words string, files fstest.MapFS) Situation {
	t.Helper()
	s := Situation{
		Scheduler: job.SchedulerNone, Mode: job.ModeNative, Hosts: []string{"n1", "n2"}, Env: job.Env{"HOME=/home"},
		Sys: machine.System{FS: files, Dir: "/"},
	}
	for range s.Hosts {
		s.Facts = append(s.Facts, &job.Facts{Arch: "x86_64", Programs: []job.Linkage{{ConfigDir: "/etc"}}})
	}
	for word := range strings.FieldsSeq(words) {
		word, second := strings.CutPrefix(word, "n2:")
		key, value, _ := strings.Cut(word, "=")
		switch {
		case key == "scheduler":
			s.Scheduler = job.Scheduler(value)
		case key == "mode":
			s.Mode = job.Mode(value)
		case key == "bound":
			s.Bound = true
		case key == "one-host":
			s.Hosts, s.Facts = s.Hosts[:1], s.Facts[:1]
		case key[0] < 'a' || strings.Contains(key, "_"):
			s.Env = s.Env.With(word)
		case second:
			describeHost(t, s.Facts[1], key, value)
		default:
			for _, facts := range s.Facts {
				describeHost(t, facts, key, value)
			}
		}
	}
	s.Flavor = s.Facts[0].Programs[0].Flavor
	return s
}

func describeHost(t testing.TB, facts *job.Facts, key, value string) {
	t.Helper()
	ports := map[string]job.Port{
		"ib": {Fabric: job.FabricInfiniBand, Driver: "mlx5"}, "cx3": {Fabric: job.FabricInfiniBand, Driver: "mlx4"},
		"roce": {Fabric: job.FabricRoCE, Driver: "mlx5"}, "opa": {Fabric: job.FabricOmniPath, Driver: "hfi1"},
		"efa": {Fabric: job.FabricEFA, Driver: "efa"}, "cxi": {Fabric: job.FabricSlingshot}, "aries": {Fabric: job.FabricAries},
		"strange": {Fabric: job.FabricUnknown},
	}
	program := &facts.Programs[0]
	if port, known := ports[key]; known {
		port.Device, port.Number, port.Active, port.Trouble = key, 1, value == "", value
		port.Abilities = []job.Ability{job.AbleRDMACM, job.AbleVNI, job.AblePSM2}
		facts.Fabrics = append(slices.DeleteFunc(facts.Fabrics, func(p job.Port) bool { return p.Device == key }), port)
		return
	}
	if name, version, isFlavor := strings.Cut(key, "@"); isFlavor {
		program.Flavor = job.Flavor{Name: job.FlavorName(name), Version: version, Library: "/lib/libmpi.so", Linked: true}
		return
	}
	kibibytes, _ := strconv.ParseUint(value, 10, 64)
	change, known := map[string]func(){
		"ethernet":  func() { facts.Fabrics = nil },
		"arch":      func() { facts.Arch = value },
		"gpu":       func() { facts.GPUs = []job.GPU{{Vendor: value}} },
		"module":    func() { facts.Modules = []string{value} },
		"hwloc":     func() { program.OwnHwloc = true },
		"unable":    func() { facts.Fabrics[0].Abilities = nil },
		"uses":      func() { program.Uses = []job.Use{job.Use(value)} },
		"wrapper":   func() { program.WrapperEnv = job.Env{value} },
		"named":     func() { program.Named = true },
		"script":    func() { program.Flavor.Linked = false },
		"plain":     func() { program.PlainProviders = strings.Fields(value) },
		"docker":    func() { facts.Bridges = []string{"docker0"} },
		"locked":    func() { facts.Limits.LockedMemory, facts.Limits.LockedBytes = true, kibibytes<<10 },
		"no-ptrace": func() { facts.Limits.NoPeerMemory = true },
		"ucx":       func() { program.UCX = job.Library{Path: "/lib/libucp.so.0", Version: value} },
		"ofi":       func() { program.Libfabric = job.Library{Path: "/opt/ofi/lib/libfabric.so.1", Version: value} },
		"has":       func() { program.Components = strings.Split(value, ",") },
		"libpmi":    func() { program.SchedulerPMI = true },
		"missing":   func() { program.Missing = strings.Fields(value) },
		"undefined": func() { program.MissingSymbols = strings.Fields(value) },
	}[key]
	if !known {
		t.Fatalf("unknown word %q", key)
	}
	change()
}

// load reads texts as the files 0.toml, 1.toml and so on.
func load(t testing.TB, texts ...string) *Set {
	t.Helper()
	set, err := tryLoad(texts...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func tryLoad(texts ...string) (*Set, error) {
	files, names := fstest.MapFS{}, []string{"absent.toml"}
	for i, text := range texts {
		names = append(names, fmt.Sprintf("%d.toml", i))
		files[names[i+1]] = &fstest.MapFile{Data: []byte(text)}
	}
	return Load(machine.System{FS: files, Dir: "/"}, names)
}

// report gives a line for each thing that the rules do, with the rule's id.
func report(set *Set, s Situation) []string {
	verdict, err := set.Apply(s)
	lines := verdict.Warnings
	for _, a := range verdict.Env {
		lines = append(lines, fmt.Sprintf("%s=%s [rule %s]", a.Name, a.Value, a.Rule))
	}
	if err != nil {
		lines = append(lines, "refused: "+err.Error())
	}
	return lines
}
