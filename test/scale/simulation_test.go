package scale

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mpishim/test/rig"
)

// A simulation is the joined tallies of one launch.
type simulation struct {
	Tally
	Hosts, Connections int
}

func hostFile(hosts int, suffix string) string {
	var lines strings.Builder
	for host := range hosts {
		fmt.Fprintf(&lines, "sim%05d%s%d\n", host+1, suffix, RanksPerHost)
	}
	return lines.String()
}

// simulate runs the real mpirun, with test/scale/subtree for ssh.
func simulate(t *testing.T, box *rig.Sandbox, hosts int, options ...string) simulation {
	t.Helper()
	folder := t.TempDir()
	box.Setenv(FolderVariable, folder)
	box.WriteFile("hosts", hostFile(hosts, ":"))
	// Not Run, whose time limit is for small jobs. The simulated hosts share this machine's cores.
	output, err := box.Command(slices.Concat([]string{
		"mpirun", "--shim-silence=10m", "--shim-connect-timeout=10m", "--shim-grace=1m", "-launcher", "ssh", "-launcher-exec", box.GoBuild("./test/scale/subtree"),
		"-f", "hosts", "-bind-to", "core", "-n", fmt.Sprint(hosts * RanksPerHost),
	}, options, []string{"true"})...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	names, err := filepath.Glob(filepath.Join(folder, "*.json"))
	check(t, err)
	s := simulation{Hosts: hosts}
	for _, name := range names {
		var part Tally
		text, err := os.ReadFile(name)
		check(t, err)
		check(t, json.Unmarshal(text, &part))
		s.Tally = Tally{
			Links: append(s.Links, part.Links...), Ranks: s.Ranks + part.Ranks, Plan: max(s.Plan, part.Plan),
			LauncherFiles: max(s.LauncherFiles, part.LauncherFiles), LauncherBytes: max(s.LauncherBytes, part.LauncherBytes),
			LauncherSeconds: max(s.LauncherSeconds, part.LauncherSeconds),
			AgentSeconds:    s.AgentSeconds + part.AgentSeconds,
			AloneBytes:      max(s.AloneBytes, part.AloneBytes), AloneSeconds: max(s.AloneSeconds, part.AloneSeconds),
		}
	}
	for _, l := range s.Links {
		if l.Depth == 1 {
			s.Connections++
		}
	}
	if len(s.Links) != hosts || s.Ranks != hosts*RanksPerHost {
		t.Fatalf("%d of %d hosts were reached, and %d ranks ran to their end: %s", len(s.Links), hosts, s.Ranks, output)
	}
	return s
}

// most returns the largest of each figure among the chosen links.
func (s simulation) most(chosen func(Link) bool) (most Link) {
	for _, l := range s.Links {
		if chosen(l) {
			most = Link{Depth: max(most.Depth, l.Depth), Children: max(most.Children, l.Children), Down: max(most.Down, l.Down), Up: max(most.Up, l.Up)}
		}
	}
	return most
}

func anyLink(Link) bool    { return true }
func leafLink(l Link) bool { return l.Children == 0 }

func TestWhatAHostIsSentDoesNotGrowWithTheJob(t *testing.T) {
	const fanout = 4
	box := rig.New(t).Sandbox(t)
	for name, layout := range map[string][]string{"in blocks": nil, "round robin": {"-ppn", "1"}} {
		options := append([]string{fmt.Sprint("--shim-fanout=", fanout), "--shim-on-demand-from=1"}, layout...)
		// These fill trees of two and of three levels.
		small, large := simulate(t, box, 20, options...), simulate(t, box, 84, options...)
		for depth, s := range map[int]simulation{2: small, 3: large} {
			if most := s.most(anyLink); s.Connections != fanout || most.Children != fanout || most.Depth != depth {
				t.Errorf("%s, %d hosts: the launcher has %d children, agents up to %d, and the depth is %d", name, s.Hosts, s.Connections, most.Children, most.Depth)
			}
		}
		// Larger numbers have more digits.
		grew := func(what string, from, to, slack int64) {
			if to > from+slack {
				t.Errorf("%s: %s grew from %d to %d", name, what, from, to)
			}
		}
		grew("the plan", int64(small.Plan), int64(large.Plan), 16)
		grew("the launcher's descriptors", int64(small.LauncherFiles), int64(large.LauncherFiles), fanout)
		grew("the bytes to a leaf", small.most(leafLink).Down, large.most(leafLink).Down, 8*RanksPerHost)
		grew("the bytes from a leaf", small.most(leafLink).Up, large.most(leafLink).Up, 16*RanksPerHost)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
