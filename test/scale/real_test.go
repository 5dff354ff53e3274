package scale

import (
	"fmt"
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

// A cost is what the runs of one launcher took: seconds, and the peak megabytes of the launcher and of
// the largest agent or proxy.
type cost struct{ seconds, launcher, agent []float64 }

func (c *cost) measure(t *testing.T, box *rig.Sandbox, mpirun string, hosts int) {
	t.Helper()
	began := time.Now()
	output := box.Output("on", "login", "sh", "-c", `LAUNCHER=$$ exec "$@"`, "sh",
		mpirun, "-hosts", hostList(hosts), "-ppn", fmt.Sprint(clientsPerHost), "-n", fmt.Sprint(hosts*clientsPerHost), "./gauge")
	c.seconds = append(c.seconds, time.Since(began).Seconds())
	if lines := strings.Count(output, "\n"); lines != hosts*clientsPerHost {
		t.Fatalf("%d ranks of %s reported on %d hosts", lines, mpirun, hosts)
	}
	var launcher, agent float64
	for line := range strings.Lines(output) {
		var root, parent float64
		_, err := fmt.Sscan(line, &root, &parent)
		check(t, err)
		launcher, agent = max(launcher, root*1024/1e6), max(agent, parent*1024/1e6)
	}
	c.launcher, c.agent = append(c.launcher, launcher), append(c.agent, agent)
}

func reportReal(t *testing.T, box *rig.Sandbox) {
	box.Need(fmt.Sprint("scratch-cluster:", realHosts))
	box.BuildWith("", "pmi1_exchange", "-O2")
	box.WriteFile("gauge", gauge)
	box.Load("mpich5")
	printHead("Real, over ssh", "mpishim (s)", "Hydra 5 (s)", "Ratio", "Launcher (MB)", "Hydra's", "Largest agent (MB)", "Hydra's proxy")
	for _, hosts := range []int{(realHosts + 9) / 10, realHosts} {
		var ours, theirs cost
		for range *rounds {
			ours.measure(t, box, "mpirun", hosts)
			theirs.measure(t, box, "mpiexec.hydra", hosts)
		}
		fmt.Printf("| %d hosts, %d clients | %.2f | %.2f | %.2f | %.1f | %.1f | %.1f | %.1f |\n", hosts, hosts*clientsPerHost,
			median(ours.seconds), median(theirs.seconds), median(ours.seconds)/median(theirs.seconds),
			median(ours.launcher), median(theirs.launcher), median(ours.agent), median(theirs.agent))
	}
}
