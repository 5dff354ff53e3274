package test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/dialect"
	"mpishim/hardware"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/placement"
	"mpishim/test/rig"
)

// A launchCase is a command line and, in placement-cases.jsonl, what a vendor's launcher made of it on n1.
type launchCase struct {
	ID       string
	Dialect  job.Dialect
	Args     []string
	Files    map[string]string
	Env      map[string]string
	Topology string
	layout
}

// A layout is each rank's host and CPUs, or a refusal.
type layout struct {
	Hosts, CPUs []string
	Error       string
}

func (l *layout) add(host, cpus string) {
	short, _, _ := strings.Cut(host, ".")
	l.Hosts, l.CPUs = append(l.Hosts, short), append(l.CPUs, cpus)
}

func (c launchCase) environment() job.Env {
	var env job.Env
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

func recordedCases(t *testing.T) []launchCase {
	t.Helper()
	text, err := os.ReadFile("testdata/placement-cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []launchCase
	for line := range strings.Lines(string(text)) {
		recorded := launchCase{Topology: "package:1 core:2 pu:1"}
		if err := json.Unmarshal([]byte(line), &recorded); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, recorded)
	}
	if len(cases) == 0 {
		t.Fatal("no recorded cases")
	}
	return cases
}

// expect compares our layout with the case's, in which an unbound rank has every CPU of the host.
func (c launchCase) expect(t *testing.T, got layout, everyCPU string) {
	t.Helper()
	for rank, cpus := range got.CPUs {
		if cpus == "" {
			got.CPUs[rank] = everyCPU
		}
	}
	if (c.Error == "") != (got.Error == "") || !slices.Equal(got.Hosts, c.Hosts) || c.CPUs != nil && !slices.Equal(got.CPUs, c.CPUs) {
		t.Errorf("%s: %s %s %q %s\nvendor: %v\n  ours: %v", c.ID, c.environment(), strings.Join(c.Args, " "), c.Files, c.Topology, c.layout, got)
	}
}

func TestRecordedLayouts(t *testing.T) {
	for _, recorded := range recordedCases(t) {
		got, err := planInProcess(recorded)
		if err != nil {
			if got.Error = err.Error(); job.StatusOf(err) != job.StatusUsage {
				t.Errorf("%s: %v is not a usage error", recorded.ID, err)
			}
		}
		recorded.expect(t, got, "0-15")
	}
}

func planInProcess(c launchCase) (got layout, err error) {
	files := fstest.MapFS{}
	for name, text := range c.Files {
		files["work/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	sys := machine.System{Env: c.environment(), Dir: "/work", Hostname: "n1", FS: files}
	in := placement.Input{Hostname: sys.Hostname, Env: sys.Env}
	if in.Request, err = dialect.Parse(c.Dialect, c.Args, sys); err != nil {
		return got, err
	}
	hosts, _, err := placement.Hosts(in)
	if err != nil {
		return got, err
	}
	topology, err := hardware.Synthetic(c.Topology)
	if err != nil {
		return got, err
	}
	placed, err := placement.Place(in, hosts, slices.Repeat([]*job.Facts{{Topology: topology}}, len(hosts)))
	for _, rank := range placed.Ranks() {
		got.add(hosts[rank.Host].Name, rank.CPUs.String())
	}
	return got, err
}

func TestRecordedLayoutsThroughTheBinary(t *testing.T) {
	box := rig.New(t).Sandbox(t)
	box.Need("cluster")
	box.WriteFile("PROG", "#!/bin/sh\n")
	for _, recorded := range recordedCases(t) {
		recorded.expect(t, dryRun(t, box, recorded), "0-15")
	}
}

// dryRun asks the real binary on n1 for its plan.
func dryRun(t *testing.T, box *rig.Sandbox, c launchCase) (got layout) {
	t.Helper()
	for name, text := range c.Files {
		box.WriteFile(name, text)
	}
	ours := []string{"mpirun", "--dry-run=json", "--shim-dialect", string(c.Dialect), "--shim-topology", c.Topology}
	result := box.Run(slices.Concat([]string{"on", "n1", "env"}, c.environment(), ours, c.Args)...)
	if result.Status == job.StatusUsage {
		return layout{Error: result.Stderr}
	}
	var plan struct{ Ranks []struct{ Host, CPUs string } }
	if err := json.Unmarshal([]byte(result.Stdout), &plan); err != nil {
		t.Fatalf("%s: %v: %+v", c.ID, err, result)
	}
	for _, rank := range plan.Ranks {
		got.add(rank.Host, rank.CPUs)
	}
	return got
}
