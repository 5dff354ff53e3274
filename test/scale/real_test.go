package scale

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mpishim/test/rig"
)

const (
	realHosts      = 128
	clientsPerHost = 8
	// gets is fixed, so that the job's own work grows as its size does.
	gets = "8"
)

func hostList(hosts int) string {
	names := make([]string, hosts)
	for i := range names {
		names[i] = fmt.Sprint("n", i+1)
	}
	return strings.Join(names, ",")
}

// gauge is a rank that, after the exchange, prints the peak memory of the launcher and of its own parent.
const gauge = `#!/bin/sh
./pmi1_exchange ` + gets + ` >/dev/null || exit
peak() { while read -r label size _; do [ "$label" != VmHWM: ] || echo "$size"; done <"/proc/$1/status"; }
echo "$(peak "$LAUNCHER") $(peak "$PPID")"
`

// peaks are the most megabytes that the launcher has had, and any agent or proxy.
type peaks struct{ launcher, agent float64 }

// measure returns the seconds of one job.
func (p *peaks) measure(t *testing.T, box *rig.Sandbox, mpirun string, hosts int) float64 {
	t.Helper()
	began := time.Now()
	output := box.Output("on", "login", "sh", "-c", `LAUNCHER=$$ exec "$@"`, "sh",
		mpirun, "-hosts", hostList(hosts), "-ppn", fmt.Sprint(clientsPerHost), "-n", fmt.Sprint(hosts*clientsPerHost), "./gauge")
	seconds := time.Since(began).Seconds()
	if lines := strings.Count(output, "\n"); lines != hosts*clientsPerHost {
		t.Fatalf("%d ranks of %s reported on %d hosts", lines, mpirun, hosts)
	}
	for line := range strings.Lines(output) {
		var root, parent float64
		_, err := fmt.Sscan(line, &root, &parent)
		check(t, err)
		p.launcher, p.agent = max(p.launcher, root*1024/1e6), max(p.agent, parent*1024/1e6)
	}
	return seconds
}

func reportReal(t *testing.T, box *rig.Sandbox) {
	box.Need(fmt.Sprint("scratch-cluster:", realHosts))
	box.BuildWith("", "pmi1_exchange", "-O2")
	box.WriteFile("gauge", gauge)
	box.Load("mpich5")
	printHead("Over ssh", "mpishim (s)", "Hydra 5 (s)", "Ratio", "Launcher (MB)", "Hydra's", "Largest agent (MB)", "Hydra's proxy")
	for _, hosts := range []int{(realHosts + 9) / 10, realHosts} {
		var ours, theirs peaks
		times := pair(
			func() float64 { return ours.measure(t, box, "mpirun", hosts) },
			func() float64 { return theirs.measure(t, box, "mpiexec.hydra", hosts) })
		fmt.Printf("| %d hosts, %d clients | %s | %.1f | %.1f | %.1f | %.1f |\n", hosts, hosts*clientsPerHost,
			times, ours.launcher, theirs.launcher, ours.agent, theirs.agent)
	}
}

// reportLibraries forces each kind of fence on a job that fits this machine.
func reportLibraries(t *testing.T, box *rig.Sandbox) {
	const hosts, perHost = 12, 2
	box.Need(fmt.Sprint("scratch-cluster:", hosts))
	printHead(fmt.Sprint("A ring of ", hosts*perHost, " ranks on ", hosts, " hosts"), "On demand (s)", "Spread (s)", "Ratio")
	slots, bare := fmt.Sprint(":", perHost), box.Env
	for _, c := range []struct {
		title, library string
		env            []string
	}{
		{"Open MPI 5.0 reads its peers' values", "ompi5", nil},
		{"MPICH 3.3 reads its peers' values", "mpich3", nil},
		{"Open MPI 5.0 reads all", "ompi5", []string{"OMPI_MCA_mpi_add_procs_cutoff=1000"}},
		{"MPICH 5.0 reads all", "mpich5", []string{"MPIR_CVAR_CH4_ROOTS_ONLY_PMI=0"}},
		{"Intel MPI, with its defaults", "impi", nil},
	} {
		box.Env = slices.Concat(bare, c.env)
		box.Load(c.library)
		box.Build("ring")
		printRow(c.title, pairFences(func(option string) float64 {
			seconds, _ := timed(t, box, "on", "login", "mpirun", option, "-n", fmt.Sprint(hosts*perHost),
				"-host", strings.ReplaceAll(hostList(hosts), ",", slots+",")+slots, "./ring")
			return seconds
		}))
	}
}
