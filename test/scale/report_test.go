package scale

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"mpishim/test/rig"
)

var (
	rows   = flag.String("rows", "", "measure the parts whose names match this regular expression")
	rounds = flag.Int("rounds", 3, "take each median from so many runs")
)

const (
	mostHosts = 10_000
	// The ratios of pairedRounds enclose the true one with a confidence of 98%, by the sign test.
	pairedRounds = 7
	// lastSimulation keeps the counts for the model.
	lastSimulation = "../../bin/simulation.json"
)

// TestReport prints the tables of docs/performance.md.
func TestReport(t *testing.T) {
	if *rows == "" {
		t.Skip("`make bench` runs this")
	}
	picked, err := regexp.Compile(*rows)
	check(t, err)
	var r *rig.Rig
	for _, part := range []struct {
		name    string
		measure func(*testing.T, *rig.Sandbox)
	}{
		{"scale-real", reportReal}, {"scale-dry-run", reportDryRuns},
		{"scale-tenth", func(t *testing.T, box *rig.Sandbox) { simulate(t, box, mostHosts/10).print() }},
		{"scale-on-demand", reportOnDemand}, {"scale-libraries", reportLibraries},
		{"scale-simulated", reportSimulation}, {"scale-model", reportModel},
	} {
		if !picked.MatchString(part.name) {
			continue
		}
		if r == nil {
			r = rig.New(t)
		}
		t.Run(part.name, func(t *testing.T) { part.measure(t, r.Sandbox(t)) })
	}
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHead(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println("|---" + strings.Repeat("|--:", len(cells)-1) + "|")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// pair measures two things in turn. It returns three cells: their medians, and the median of the ratios
// within a round, with the lowest and the highest.
func pair(first, second func() float64) string {
	var values [2][]float64
	ratios := make([]float64, pairedRounds)
	for round := range ratios {
		for _, which := range []int{round % 2, 1 - round%2} {
			values[which] = append(values[which], []func() float64{first, second}[which]())
		}
		ratios[round] = values[0][round] / values[1][round]
	}
	return fmt.Sprintf("%.2f | %.2f | %.2f (%.2f to %.2f)", median(values[0]), median(values[1]), median(ratios), slices.Min(ratios), slices.Max(ratios))
}

// pairFences sets a job that leaves all values in place against one that spreads them.
func pairFences(measure func(option string) float64) string {
	return pair(func() float64 { return measure("--shim-on-demand-from=1") }, func() float64 { return measure("--shim-on-demand-from=0") })
}

// timed runs a command with its output discarded, and returns its seconds and its peak memory in MB.
func timed(t *testing.T, box *rig.Sandbox, argv ...string) (seconds, megabytes float64) {
	t.Helper()
	cmd, complaint := box.Command(argv...), &strings.Builder{}
	cmd.Stderr = complaint
	began := time.Now()
	check(t, cmd.Start())
	status := box.Wait(cmd)
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if status != 0 {
		t.Fatalf("%q ended with status %d: %s", argv, status, complaint)
	}
	return time.Since(began).Seconds(), float64(usage.Maxrss) * 1024 / 1e6
}

// medianTime is timed, over several rounds.
func medianTime(t *testing.T, box *rig.Sandbox, argv ...string) (seconds, megabytes float64) {
	t.Helper()
	times, sizes := make([]float64, *rounds), make([]float64, *rounds)
	for round := range *rounds {
		times[round], sizes[round] = timed(t, box, argv...)
	}
	return median(times), median(sizes)
}

func reportDryRuns(t *testing.T, box *rig.Sandbox) {
	const ranks = 1_000_000
	box.WriteFile("hosts", hostFile(ranks/RanksPerHost+1, " slots="))
	printHead("A million ranks", "Seconds", "Peak MB")
	for _, line := range []string{
		"--dry-run --shim-dialect hydra -f hosts -bind-to core",
		"--dry-run --shim-dialect intel -f hosts",
		"--dry-run --shim-dialect openmpi4 --hostfile hosts --map-by node",
		"--dry-run --shim-dialect openmpi5 --hostfile hosts",
		"--dry-run=json --shim-dialect openmpi5 --hostfile hosts",
	} {
		argv := slices.Concat([]string{"mpirun", "--shim-topology", Topology}, strings.Fields(line), []string{"-n", fmt.Sprint(ranks), "true"})
		seconds, megabytes := medianTime(t, box, argv...)
		printRow("`"+line+"`", fmt.Sprintf("%.2f", seconds), fmt.Sprintf("%.0f", megabytes))
	}
}

// reportOnDemand compares the two kinds of fence on either side of the size at which the default changes.
func reportOnDemand(t *testing.T, box *rig.Sandbox) {
	printHead("Processor time of the launcher and all agents", "On demand (s)", "Spread (s)", "Ratio")
	for _, pattern := range []struct{ name, readAll string }{{"their neighbours' values", ""}, {"all", "1"}} {
		box.Setenv(ReadAllVariable, pattern.readAll)
		for _, hosts := range []int{16, 32, 64} {
			printRow(fmt.Sprint(hosts*RanksPerHost, " ranks read ", pattern.name), pairFences(func(option string) float64 {
				s := simulate(t, box, hosts, option)
				return s.LauncherSeconds + s.AgentSeconds
			}))
		}
	}
}

func reportSimulation(t *testing.T, box *rig.Sandbox) {
	s := simulate(t, box, mostHosts)
	s.print()
	text, err := json.Marshal(s)
	check(t, errors.Join(err, os.MkdirAll(filepath.Dir(lastSimulation), 0o755), os.WriteFile(lastSimulation, text, 0o644)))
}

func (s simulation) print() {
	leaf, busiest := s.most(leafLink), s.most(anyLink)
	bothWays := func(l Link) string { return fmt.Sprintf("%.1f, %.1f", float64(l.Down)/1e3, float64(l.Up)/1e3) }
	printHead("Simulated", fmt.Sprint(s.Hosts, " hosts"))
	printRow("Ranks", fmt.Sprint(s.Ranks))
	printRow("The launcher's links, and all its descriptors", fmt.Sprint(s.Connections, ", ", s.LauncherFiles))
	printRow("Its peak memory (MB)", fmt.Sprint(s.LauncherBytes/1e6))
	printRow("Its processor time (s)", fmt.Sprintf("%.1f", s.LauncherSeconds))
	printRow("The peak memory of an agent next to it (MB)", fmt.Sprint(s.AloneBytes/1e6))
	printRow("All agents' processor time (s)", fmt.Sprintf("%.1f", s.AgentSeconds))
	printRow("Links that a message crosses, at most", fmt.Sprint(busiest.Depth))
	printRow("The plan (bytes)", fmt.Sprint(s.Plan))
	printRow("A leaf's link, down and up (kB)", bothWays(leaf))
	printRow("The busiest link, down and up (kB)", bothWays(busiest))
}
