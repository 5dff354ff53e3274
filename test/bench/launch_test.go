// Package bench times our launcher beside the vendors' and srun. docs/benchmarks.md has the method.
package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mpishim/test/rig"
)

var (
	rows   = flag.String("rows", "", "measure the rows that match this regular expression")
	repeat = flag.Int("repeat", 1, "multiply the number of runs")
)

// A place is a way to reach hosts.
type place string

const (
	oneHost place = "1 host"
	overSSH place = "4 hosts, ssh"
	inSlurm place = "4 hosts, Slurm"
)

// A workload is a row of the table, once for each of its libraries.
type workload struct {
	program   string
	ranks     int
	place     place
	runs      int
	libraries string
}

const (
	everyLibrary = "mpich3 mpich4 mpich43 mpich5 mvapich impi ompi4 ompi5"
	// Debian's MPICH may hang across hosts under any launcher.
	acrossHosts = "mpich3 mpich43 mpich5 mvapich impi ompi4 ompi5"
	// `true` loads no library, so one release of each launcher will do.
	everyLauncher = "mpich5 impi ompi4 ompi5"
)

var workloads = []workload{
	{"true", 1, oneHost, 21, everyLibrary},
	{"true", 64, oneHost, 7, everyLibrary},
	{"./hello", 4, oneHost, 3, everyLibrary},
	{"true", 4, overSSH, 3, everyLauncher},
	{"true", 64, overSSH, 3, everyLauncher},
	{"./hello", 4, overSSH, 3, acrossHosts},
	{"true", 4, inSlurm, 3, everyLauncher},
	{"true", 64, inSlurm, 3, everyLauncher},
	{"./hello", 4, inSlurm, 3, acrossHosts},
}

func TestLaunchTimes(t *testing.T) {
	if *rows == "" {
		t.Skip("`make bench` runs this")
	}
	picked, err := regexp.Compile(*rows)
	if err != nil {
		t.Fatal(err)
	}
	r := rig.New(t)
	fmt.Println("| Job | Where | Library | mpishim (ms) | Vendor (ms) | Ratio | srun (ms) | Ratio |")
	fmt.Println("|---|---|---|--:|--:|--:|--:|--:|")
	for _, w := range workloads {
		for library := range strings.FieldsSeq(w.libraries) {
			name := fmt.Sprintf("-n %d %s | %s | %s", w.ranks, filepath.Base(w.program), w.place, library)
			if picked.MatchString(name) {
				t.Run(name, func(t *testing.T) { fmt.Printf("| %s | %s |\n", name, w.measure(t, r.Sandbox(t), library)) })
			}
		}
	}
}

// measure returns a row's figures.
func (w workload) measure(t *testing.T, box *rig.Sandbox, library string) string {
	box.Need("cluster", "exec:hyperfine")
	box.Load(library)
	box.Build("hello")
	// The vendor's mpirun goes by its bare name, since Open MPI takes a full path for --prefix.
	bin := box.Env.Get("BIN")
	box.Setenv("PATH", strings.TrimPrefix(box.Env.Get("PATH"), bin+":"))
	ours, vendor, srun := bin+"/mpirun "+w.arguments(library), "mpirun "+w.arguments(library), ""
	launchers := []string{ours, vendor}
	if w.place == inSlurm {
		srun = w.srun(box, library)
		launchers = append(launchers, srun)
	}
	launchers = slices.DeleteFunc(launchers, func(command string) bool { return !w.works(t, box, command) })
	times, err := w.medians(box, launchers)
	if err != nil { // some vendors hang now and then
		t.Log(err)
		times, err = w.medians(box, slices.DeleteFunc(launchers, func(command string) bool { return command == vendor }))
	}
	if times[ours] == 0 {
		t.Errorf("mpishim failed: %v", err)
		return "failed | | | |"
	}
	beside := func(command string) string {
		switch {
		case command == "":
			return "|"
		case times[command] == 0:
			return "failed |"
		}
		return fmt.Sprintf("%.1f | %.2f", times[command], times[ours]/times[command])
	}
	return fmt.Sprintf("%.1f | %s | %s", times[ours], beside(vendor), beside(srun))
}

// arguments spells the job in the library's dialect.
func (w workload) arguments(library string) string {
	options, hosts := "", "-hosts n1,n2,n3,n4 -ppn %d "
	if strings.HasPrefix(library, "ompi") {
		options, hosts = "--allow-run-as-root --oversubscribe ", "-host n1:%[1]d,n2:%[1]d,n3:%[1]d,n4:%[1]d "
		if w.place != oneHost {
			options += "--map-by node " // else version 5 oversubscribes the first host
		}
	}
	if w.place == overSSH {
		options += fmt.Sprintf(hosts, w.ranks/4)
	}
	return fmt.Sprintf("%s-n %d %s", options, w.ranks, w.program)
}

func (w workload) srun(box *rig.Sandbox, library string) string {
	options := "--mpi=pmi2"
	switch {
	case w.program == "true":
		options = "--mpi=none"
	case strings.HasPrefix(library, "ompi"):
		options = "--mpi=pmix"
	case library == "impi":
		options += " --export=ALL,I_MPI_PMI_LIBRARY=" + strings.TrimSpace(box.Output("gcc", "-print-file-name=libpmi2.so"))
	}
	return "srun --overcommit " + options + " " + w.program
}

// run runs a command on the first host, inside an allocation if the workload has one.
func (w workload) run(box *rig.Sandbox, seconds int, argv []string) rig.Result {
	where := []string{"on", "n1"}
	if w.place == inSlurm {
		where = append(where, "salloc", "--quiet", "--nodes=4", "--overcommit", "--ntasks="+strconv.Itoa(w.ranks))
	}
	return box.Run(slices.Concat(where, []string{"timeout", "--kill-after=1", strconv.Itoa(seconds)}, argv)...)
}

// works makes one untimed run, which warms the caches and must show one world on the right hosts.
func (w workload) works(t *testing.T, box *rig.Sandbox, command string) bool {
	result := w.run(box, 6, strings.Fields(command))
	if result.Status != 0 || w.program != "true" && !w.greeted(result.Stdout) {
		t.Logf("%s: %+v", command, result)
		return false
	}
	return true
}

// medians returns each command's median time in milliseconds. The commands take turns, so that a change
// in the machine's load falls on all alike.
func (w workload) medians(box *rig.Sandbox, commands []string) (map[string]float64, error) {
	hyperfine := []string{"hyperfine", "--shell=none", "--style=none", "--runs=1", "--export-json=times.json"}
	timed := w.run(box, min(20**repeat, 80), append(hyperfine, slices.Repeat(commands, w.runs**repeat)...))
	if timed.Status != 0 {
		return nil, fmt.Errorf("%q: %+v", commands, timed)
	}
	text, err := os.ReadFile(filepath.Join(box.Dir, "times.json"))
	if err != nil {
		return nil, err
	}
	var report struct {
		Results []struct {
			Command string
			Times   []float64
		}
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return nil, err
	}
	times, medians := map[string][]float64{}, map[string]float64{}
	for _, result := range report.Results {
		times[result.Command] = append(times[result.Command], result.Times...)
	}
	for command, seconds := range times {
		slices.Sort(seconds)
		medians[command] = seconds[len(seconds)/2] * 1000
	}
	return medians, nil
}

func (w workload) greeted(output string) bool {
	for rank := range w.ranks {
		host := rank + 1
		if w.place == oneHost {
			host = 1
		}
		if !strings.Contains(output, fmt.Sprintf("rank %d of %d on n%d\n", rank, w.ranks, host)) {
			return false
		}
	}
	return true
}
