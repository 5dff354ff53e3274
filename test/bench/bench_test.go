package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mpishim/test/rig"
)

const (
	docsPage     = "../../docs/performance.md"
	docsChart    = "../../docs/performance.svg"
	scratchChart = "../../bin/performance.svg"
)

var (
	rows    = flag.String("rows", "", "measure the rows whose names match this regular expression")
	repeat  = flag.Int("repeat", 1, "multiply the number of rounds")
	base    = flag.String("base", "", "also measure this other build of mpishim, in the same rounds")
	publish = flag.Bool("publish", false, "write the figures and the chart into the docs")
)

// A row is one measurement, which yields one or more figures.
type row struct {
	name    string
	measure func(*bench) []figure
}

func allRows() []row {
	all := []row{{"true-1", trueOnOneRank}, {"true-counts", trueInCounts}, {"true-slurm", trueInOneNodeJob}, {"true-256", trueOnManyRanks}}
	for _, l := range libraries {
		all = append(all, row{"ring-" + l.name, l.ring})
	}
	all = append(all, row{"pmi-1", pmiOnOneHost}, row{"pmi-16", pmiOnManyHosts}, row{"ssh", trueOverSSH}, row{"delay", trueOverDelay}, row{"slurm", trueInSlurm},
		row{"output", outputIntoPipe}, row{"pool-16", trueInPool}, row{"pool-rate", launchRate},
		row{"pool-footprint", poolFootprint}, row{"pool-waiting", poolWaiting}, row{"memory", peakMemory}, row{"idle", idleCPU})
	for _, l := range libraries {
		all = append(all, row{"messages-" + l.name, l.messages})
	}
	return all
}

func TestLaunchTimes(t *testing.T) {
	if *rows == "" {
		t.Skip("`make bench` runs this")
	}
	picked := pickRows(t)
	r := rig.New(t)
	var figures []figure
	measured := 0
	for _, row := range picked {
		fmt.Fprint(os.Stderr, row.name, " ")
		t.Run(row.name, func(t *testing.T) {
			b := &bench{Sandbox: r.Sandbox(t), t: t}
			b.install()
			figures = append(figures, row.measure(b)...)
			measured++
		})
	}
	figures = withMeans(figures)
	report := func() string { return "\nMeasured on " + describeMachine() + ".\n" + tables(figures) }
	fmt.Println("\n" + report())
	check(t, os.MkdirAll(filepath.Dir(scratchChart), 0o755))
	save(t, scratchChart, chart(figures))
	if !*publish {
		return
	}
	if t.Failed() || measured < len(picked) {
		t.Fatal("some rows were not measured, so the docs stay as they are")
	}
	for i := range figures {
		figures[i].earlier = estimate{} // The docs compare with no earlier build.
	}
	page, err := os.ReadFile(docsPage)
	check(t, err)
	spliced, err := splice(string(page), report())
	check(t, err)
	save(t, docsPage, spliced)
	save(t, docsChart, chart(figures))
}

func pickRows(t *testing.T) []row {
	pattern, err := regexp.Compile(*rows)
	check(t, err)
	var picked []row
	var names []string
	for _, row := range allRows() {
		if names = append(names, row.name); pattern.MatchString(row.name) {
			picked = append(picked, row)
		}
	}
	if len(picked) == 0 {
		t.Fatalf("no row matches %q; the rows are %s", *rows, strings.Join(names, ", "))
	}
	if *publish && len(picked) < len(names) {
		t.Fatal("publishing needs every row; leave out ROWS")
	}
	return picked
}

// withMeans puts the geometric mean after the rings of each section, if every library was measured.
func withMeans(figures []figure) []figure {
	for _, mean := range []figure{{section: launches, target: 0.4}, {section: sameEnv, target: 0.6}} {
		var rings []figure
		last := 0
		for i, f := range figures {
			if f.section == mean.section && strings.HasPrefix(f.work, ringWork) {
				rings, last = append(rings, f), i
			}
		}
		if len(rings) == len(libraries) {
			mean.work, mean.ratio = ringWork+"geometric mean", geometricMean(rings)
			figures = slices.Insert(figures, last+1, mean)
		}
	}
	return figures
}

func describeMachine() string {
	model := runtime.GOARCH
	cpus, _ := os.ReadFile("/proc/cpuinfo") // without it, the architecture will do
	if found := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpus); found != nil {
		model = string(found[1])
	}
	return fmt.Sprintf("%d cores (%s), built with %s", runtime.NumCPU(), model, runtime.Version())
}

func save(t *testing.T, name, text string) {
	check(t, os.WriteFile(name, []byte(text), 0o644))
	path, err := filepath.Abs(name)
	check(t, err)
	fmt.Println("wrote", path)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
