package test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/test/rig"
)

var (
	compareSeed  = flag.Uint64("compare.seed", 1, "seed of the command lines that TestLayoutsMatchTheVendors makes up")
	compareLines = flag.Int("compare.lines", 12, "how many it makes up for each launcher, of each kind")
)

// whereScript leaves each rank's host and CPUs in a file, since some launchers lose output.
const whereScript = `#!/bin/sh
read -r host </proc/sys/kernel/hostname
read -r cpus 2>/dev/null <affinity.$$
echo "$host ${I_MPI_PIN_INFO:-${cpus:-0-15}}" >rank.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}
`

// TestLayoutsMatchTheVendors gives made-up command lines to each real launcher and to us. Where the
// vendor runs the job, our plan must be the same. Where it refuses, we may run it.
func TestLayoutsMatchTheVendors(t *testing.T) {
	r := rig.New(t)
	for _, vendor := range []struct {
		library string
		dialect job.Dialect
		command []string
	}{
		{"ompi4", job.DialectOpenMPI4, []string{"/usr/bin/mpirun.openmpi", "--allow-run-as-root"}},
		{"ompi5", job.DialectOpenMPI5, []string{"$MPIS_DIR/ompi5/bin/mpirun", "--allow-run-as-root"}},
		{"mpich5", job.DialectHydra, []string{"mpis", "vendor", "mpich5"}},
		{"impi", job.DialectIntel, []string{"mpis", "vendor", "impi"}},
	} {
		t.Run(vendor.library, func(t *testing.T) {
			box := r.Sandbox(t)
			box.Need("cluster", "mpi:"+vendor.library)
			box.WriteFile("PROG", whereScript)
			box.BuildWith("", "pretend_affinity", "-shared", "-fPIC")
			vendor.command[0] = os.Expand(vendor.command[0], box.Env.Get)
			lines := inventor{rand.New(rand.NewPCG(*compareSeed, 0)), vendor.dialect}
			ran := 0
			for i := range 2 * *compareLines {
				c := []func() launchCase{lines.onHosts, lines.onCores}[i%2]()
				c.ID, c.Dialect = fmt.Sprintf("seed %d, line %d", *compareSeed, i), vendor.dialect
				ours := dryRun(t, box, c)
				if c.layout = askVendor(t, box, vendor.command, c); c.Error == "" {
					c.expect(t, ours, "0-15")
					ran++
				} else if ours.Error == "" {
					t.Logf("only we run %s %q %s: %.70s", c.Args, c.Files, c.Topology, strings.Join(strings.Fields(strings.Trim(c.Error, "-\n")), " "))
				}
			}
			if t.Logf("the vendor ran %d of %d lines", ran, 2**compareLines); 2*ran < *compareLines {
				t.Error("the vendor refused too many lines for a comparison")
			}
		})
	}
}

func askVendor(t *testing.T, box *rig.Sandbox, command []string, c launchCase) (got layout) {
	t.Helper()
	env := c.environment()
	if c.Topology != "" {
		env = append(env, "HWLOC_SYNTHETIC="+c.Topology, "HWLOC_THISSYSTEM=1", "LD_PRELOAD="+box.Dir+"/pretend_affinity")
	}
	result := box.Run(slices.Concat([]string{"on", "n1", "timeout", "-k1", "5", "env"}, env, command, c.Args)...)
	for rank := 0; ; rank++ {
		text, err := os.ReadFile(filepath.Join(box.Dir, "rank."+strconv.Itoa(rank)))
		if err != nil {
			break
		}
		host, list, _ := strings.Cut(string(text), " ")
		cpus, err := intset.Parse(list)
		if err != nil {
			t.Fatal(err)
		}
		got.add(host, cpus.String())
	}
	box.Output("sh", "-c", "rm -f rank.* affinity.*")
	if result.Status != 0 || len(got.Hosts) == 0 {
		return layout{Error: cmp.Or(result.Stderr, "status "+strconv.Itoa(result.Status))}
	}
	if c.Topology == "" {
		got.CPUs = nil
	}
	return got
}

// An inventor makes up command lines of one dialect. It keeps clear of the defects that
// docs/placement.md lists.
type inventor struct {
	*rand.Rand
	dialect job.Dialect
}

func (v inventor) oneOf(choices ...string) string { return choices[v.IntN(len(choices))] }

// number spells format with a number from 1 to most.
func (v inventor) number(format string, most int) string { return fmt.Sprintf(format, 1+v.IntN(most)) }

func (v inventor) programs(mostRanks int) string {
	return v.oneOf("./PROG", v.number("-n %d ./PROG", mostRanks), v.number("-n %d ./PROG", mostRanks), v.number("-n %d ./PROG", mostRanks),
		v.number("-n %d ./PROG", mostRanks/2)+v.number(" : -n %d ./PROG", mostRanks/2))
}

// onHosts is about which host each rank gets.
func (v inventor) onHosts() launchCase {
	var listed, lines []string
	for _, host := range v.Perm(4)[:2+v.IntN(2)] {
		name := "n" + strconv.Itoa(host+1)
		listed = append(listed, name+v.oneOf("", v.number(":%d", 4), v.number(":%d", 4)))
		if v.dialect.IsOpenMPI() {
			lines = append(lines, name+v.oneOf("", v.number(" slots=%d", 4), v.number(" slots=%d", 4)))
		} else {
			lines = append(lines, name+v.oneOf("", v.number(":%d", 3), "\n"+name), v.oneOf("", "", "n2"))
		}
	}
	hosts := v.oneOf("--host "+strings.Join(listed, ","), "--hostfile hosts", "--machinefile hosts")
	options := v.oneOf("", "", v.number("-ppn %d", 3))
	switch v.dialect {
	case job.DialectOpenMPI4:
		options = v.oneOf("", "--map-by slot", "--map-by node", "--map-by socket", "--map-by core", v.number("--npernode %d", 2), v.number("--map-by ppr:%d:node", 3)) +
			v.oneOf("", "", " --rank-by node", " --rank-by slot") + v.oneOf("", " --oversubscribe") + v.oneOf("", " --bind-to none")
	case job.DialectOpenMPI5:
		options = v.oneOf("", "--map-by slot", "--map-by node", "--map-by package", "--map-by core",
			v.number("--npernode %d", 2), v.number("--map-by ppr:%d:node", 3)) +
			v.oneOf("", "", " --rank-by node", " --rank-by slot") + v.oneOf("", " --bind-to none")
	case job.DialectIntel:
		options += v.oneOf("", "", "", " -nolocal")
	case job.DialectHydra:
	}
	programs := v.programs(8)
	if v.dialect == job.DialectOpenMPI5 && strings.Contains(options, "ppr") {
		programs, _, _ = strings.Cut(programs, " : ")
	}
	return launchCase{
		Args:  strings.Fields(hosts + " " + options + " " + programs),
		Files: map[string]string{"hosts": strings.Join(lines, "\n") + "\n"},
	}
}

// onCores is about which CPUs each rank gets, on one host of 16.
func (v inventor) onCores() launchCase {
	const caches = " l2:4 l1:1 core:1 "
	c := launchCase{Env: map[string]string{}, Topology: v.oneOf(
		"package:2 numa:1 l3:1"+caches+"pu:2", "package:2 numa:2 l3:1"+caches+"pu:1",
		"package:2 numa:1 l3:1"+caches+"pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)")}
	object := func() string { return v.oneOf("hwthread", "core", "core", "l3cache", "numa", "socket", "socket") }
	var options string
	switch v.dialect {
	case job.DialectOpenMPI4, job.DialectOpenMPI5:
		options = v.openMPIPolicy(object)
	case job.DialectHydra:
		options = "-bind-to " + v.oneOf("rr", object(), object(), v.number("core:%d", 4), v.number("hwthread:%d", 4))
		if steps := v.oneOf("", " -map-by "+object(), v.number(" -map-by core:%d", 4)); strings.Count(options+steps, ":") < 2 {
			options += steps
		}
	case job.DialectIntel:
		for name, value := range map[string]string{
			"I_MPI_PIN_DOMAIN": v.oneOf("", "", "auto", "core", "socket", "numa", "node", "1", "2", "4"),
			"I_MPI_PIN_ORDER":  v.oneOf("", "", "bunch", "compact", "scatter", "spread"),
		} {
			if value != "" {
				c.Env[name] = value
			}
		}
	}
	programs := v.programs(10)
	if v.dialect == job.DialectOpenMPI5 && strings.Contains(options, "ppr") { // it fills an object even past -n
		programs = "./PROG"
	}
	if v.dialect == job.DialectIntel { // it counts the real cores, and spreads only domains that suffice
		programs = v.number("-n %d ./PROG", 16)
		if order := c.Env["I_MPI_PIN_ORDER"]; order == "spread" || order == "scatter" {
			c.Env["I_MPI_PIN_DOMAIN"], programs = v.oneOf("auto", "core", "2"), v.number("-n %d ./PROG", 8)
		}
	}
	if v.dialect == job.DialectIntel && v.IntN(2) == 0 {
		c.Env = v.processorList()
	}
	c.Args = strings.Fields(options + " " + programs)
	return c
}

func (v inventor) processorList() map[string]string {
	some := func(most int) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(v.Perm(16)[:1+v.IntN(most)]), "[]"), " ", ",")
	}
	env := map[string]string{
		"I_MPI_PIN_PROCESSOR_LIST":         v.oneOf(some(6), some(14), some(14), "allcores", "allcores:map=scatter", "all"),
		"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST": v.oneOf("", "", some(3)),
		"I_MPI_PIN_CELL":                   v.oneOf("", "", "core", "unit"),
	}
	if list := env["I_MPI_PIN_PROCESSOR_LIST"]; list == "all" || strings.Contains(list, "map") { // these have no effect
		env["I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"] = ""
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}

func (v inventor) openMPIPolicy(object func() string) string {
	switch v.IntN(8) {
	case 0, 1:
		return "--map-by " + v.oneOf("slot", "node", "socket", "numa", "ppr:2:socket", "ppr:3:node") + v.number(":PE=%d", 3) + v.oneOf("", "", " --use-hwthread-cpus")
	case 2:
		return v.oneOf("--use-hwthread-cpus", "--oversubscribe", "--cpu-set 0,2,3", "--cpu-set 1,2,3 --bind-to core", "--npersocket 2", "--cpus-per-proc 2",
			"--bind-to core:overload-allowed --oversubscribe", "--map-by socket:SPAN")
	}
	byObject := v.oneOf("--map-by "+object(), "--map-by "+object(), v.number("--map-by ppr:%d:", 3)+v.oneOf("socket", "numa", "l3cache"))
	if v.dialect == job.DialectOpenMPI5 {
		return v.oneOf("", "--bind-to "+object(), "--map-by slot --bind-to "+object(), "--map-by node", byObject+v.oneOf("", " --bind-to core"),
			byObject+" --bind-to core --rank-by "+v.oneOf("slot", "fill", "span"))
	}
	return v.oneOf("", "--map-by slot", "--map-by node", byObject, byObject, byObject) +
		v.oneOf("", " --bind-to "+object()) + v.oneOf("", "", " --rank-by "+v.oneOf("slot", "core", "socket", "numa"))
}
