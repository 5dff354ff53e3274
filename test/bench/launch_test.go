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
	{"true", 1, oneHost, 25, everyLibrary},
	{"true", 64, oneHost, 7, everyLibrary},
	{"./hello", 4, oneHost, 5, everyLibrary},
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
	args := w.arguments(library)
	ours, err := w.median(box, slices.Concat([]string{"mpirun"}, args))
	if err != nil {
		t.Error(err)
		return "failed | | | |"
	}
	beside := func(argv []string) string {
		theirs, err := w.median(box, argv)
		if err != nil {
			t.Log(err)
			return "failed |"
		}
		return fmt.Sprintf("%.1f | %.2f", theirs, ours/theirs)
	}
	// By name and with our folder off PATH, as a user runs it: Open MPI takes a full path for --prefix.
	box.Setenv("PATH", strings.TrimPrefix(box.Env.Get("PATH"), box.Env.Get("BIN")+":"))
	vendor, srun := beside(slices.Concat([]string{"mpirun"}, args)), "|"
	if w.place == inSlurm {
		if library == "impi" {
			box.Setenv("I_MPI_PMI_LIBRARY", strings.TrimSpace(box.Output("gcc", "-print-file-name=libpmi2.so")))
		}
		mpi := "none"
		if w.program != "true" {
			mpi = slurmPMI[library]
		}
		srun = beside([]string{"srun", "--overcommit", "--mpi=" + mpi, w.program})
	}
	return fmt.Sprintf("%.1f | %s | %s", ours, vendor, srun)
}

// slurmPMI gives srun's --mpi for each library.
var slurmPMI = map[string]string{
	"mpich3": "pmi2", "mpich43": "pmi2", "mpich5": "pmi2", "mvapich": "pmi2", "impi": "pmi2", "ompi4": "pmix", "ompi5": "pmix",
}

// arguments spells the job in the library's dialect. Both mpiruns get the same words.
func (w workload) arguments(library string) []string {
	var args []string
	if strings.HasPrefix(library, "ompi") {
		args = []string{"--allow-run-as-root", "--oversubscribe"}
	}
	if w.place == overSSH {
		each := w.ranks / 4
		args = append(args, "-host", fmt.Sprintf("n1:%d,n2:%[1]d,n3:%[1]d,n4:%[1]d", each))
	}
	return append(args, "-n", strconv.Itoa(w.ranks), w.program)
}

// median returns a command's median time in milliseconds. A first, untimed run warms the caches, and
// shows that the ranks form one world on the right hosts.
func (w workload) median(box *rig.Sandbox, argv []string) (float64, error) {
	where := []string{"on", "n1"}
	if w.place == inSlurm {
		where = append(where, "salloc", "--quiet", "--nodes=4", "--overcommit", "--ntasks="+strconv.Itoa(w.ranks))
	}
	where = append(where, "timeout", "--kill-after=2", "60")
	first := box.Run(slices.Concat(where, argv)...)
	if first.Status != 0 || w.program != "true" && !w.greeted(first.Stdout) {
		return 0, fmt.Errorf("%q: %+v", argv, first)
	}
	timed := box.Run(slices.Concat(where, []string{"hyperfine", "--shell=none", "--export-json=times.json",
		"--runs=" + strconv.Itoa(w.runs**repeat), strings.Join(argv, " ")})...)
	if timed.Status != 0 {
		return 0, fmt.Errorf("%q: %+v", argv, timed)
	}
	text, err := os.ReadFile(filepath.Join(box.Dir, "times.json"))
	if err != nil {
		return 0, err
	}
	var report struct{ Results [1]struct{ Median float64 } }
	err = json.Unmarshal(text, &report)
	return report.Results[0].Median * 1000, err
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
