package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"mpishim/internal/machine"
	"mpishim/job"
)

// system takes variables without their "SLURM_", and files as pairs of name and text.
func system(env string, files ...string) machine.System {
	sys := machine.System{Dir: "/", Env: job.Env{"PATH=/bin", "SLURM_JOB_ID=5"}}
	for _, entry := range strings.Fields(env) {
		sys.Env = sys.Env.With("SLURM_" + entry)
	}
	disk := fstest.MapFS{"bin/srun": {Mode: 0o755}}
	for pair := range slices.Chunk(files, 2) {
		disk[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	sys.FS = disk
	return sys
}

func below(title, terminal string) []string {
	return []string{
		"proc/self/stat", "9 (a) b) S 8 9 9 " + terminal, "proc/8/stat", "8 (slurmstepd) S 1 8 8 0", "proc/8/cmdline", "slurmstepd: " + title,
	}
}

func TestAllocation(t *testing.T) {
	const (
		pair = "JOB_NODELIST=n[1-2] JOB_CPUS_PER_NODE=4,2 "
		step = pair + "STEP_ID=0 STEP_NODELIST=n[1-2] STEP_TASKS_PER_NODE=2,1 STEP_NUM_TASKS=3 NTASKS=3 PROCID=1 LOCALID=1 "
		lone = pair + "STEP_ID=0 STEP_NODELIST=n1 STEP_TASKS_PER_NODE=1 STEP_NUM_TASKS=1 "
		het  = "HET_SIZE=2 JOB_NODELIST_HET_GROUP_0=a TASKS_PER_NODE_HET_GROUP_0=2 JOB_NODELIST_HET_GROUP_1=b TASKS_PER_NODE_HET_GROUP_1=1 "
	)
	for _, c := range []struct {
		name, env string
		files     []string
		want      string
	}{
		{"uneven", "JOB_NODELIST=n[08-10] TASKS_PER_NODE=2,1(x2)", nil, "[{n08 2} {n09 1} {n10 1}] ranks 4"},
		{"old names", "JOB_ID= JOBID=5 NODELIST=a TASKS_PER_NODE=2", nil, "[{a 2}] ranks 2"},
		{"fewer tasks than slots", pair + "TASKS_PER_NODE=2(x2) NTASKS=3", nil, "ranks 3"},
		{"more tasks than slots", pair + "TASKS_PER_NODE=1(x2) NTASKS=8", nil, "ranks 2 [ignoring SLURM_NTASKS=8"},
		{"heterogeneous", het + "NTASKS=3", nil, "[{a 2} {b 1}] ranks 3"},
		{"submitted from a heterogeneous job", het + "JOB_ID_HET_GROUP_0=4 JOB_NODELIST=c TASKS_PER_NODE=1", nil, "[{c 1}] ranks 1"},
		{"interactive step", pair + "TASKS_PER_NODE=2(x2) STEP_ID=4294967290 STEP_NUM_TASKS=1", nil, "[{n1 2} {n2 2}] ranks 4"},
		{"task", step, below("[5.0]", "0"), "[{n1 2} {n2 1}] ranks 3 [] &{srun 1 3 1 0}"},
		{"task in a container", step, nil, "&{srun 1 3 1 0}"},
		{"submitted from a step", step + "TASKS_PER_NODE=4,2", below("[5.batch]", "0"), "[{n1 4} {n2 2}] ranks 6 [] <nil>"},
		{"salloc from a step", step + "TASKS_PER_NODE=4,2", below("[4.0]", "0"), "ranks 6 [] <nil>"},
		{"shell", step + "PTY_PORT=1", below("[5.0]", "34816"), "[{n1 2} {n2 1}] ranks 0 [] <nil>"},
		{"task below a shell", step + "PTY_PORT=1", below("[5.1]", "0"), "&{srun 1 3 1 0}"},
		{"small shell", lone + "PTY_PORT=1 CPUS_PER_TASK=2", nil, "[{n1 2} {n2 1}] ranks 0"},
		{"lone task", lone + "CPUS_ON_NODE=3", nil, "[{n1 3}] ranks 1 [] <nil>"},
		{"lone task of a heterogeneous job", het + lone, nil, "[{n1 1}] ranks 1 [] <nil>"},

		{"no id", "JOB_ID= JOB_NODELIST=a", nil, "SLURM_JOB_ID is not set"},
		{"no hosts", "", nil, "SLURM_JOB_NODELIST is not set"},
		{"bad hosts", "JOB_NODELIST=n[3-1]", nil, "SLURM_JOB_NODELIST: host list"},
		{"no counts", pair, nil, "SLURM_TASKS_PER_NODE is not set"},
		{"bad counts", pair + "TASKS_PER_NODE=2(x", nil, `SLURM_TASKS_PER_NODE="2(x" is not a list`},
		{"huge repeat", pair + "TASKS_PER_NODE=1(x2000000000)", nil, "has counts for 2000000000 hosts"},
		{"no slots", pair + "TASKS_PER_NODE=0(x2)", nil, "gives no slots"},
		{"host count", pair + "TASKS_PER_NODE=1,1 JOB_NUM_NODES=3", nil, "SLURM_JOB_NUM_NODES is 3"},
		{"bad task count", pair + "TASKS_PER_NODE=1,1 NTASKS=-1", nil, `SLURM_NTASKS="-1" is not a count`},
		{"lost component", het + "HET_SIZE=3", nil, "SLURM_JOB_NODELIST_HET_GROUP_2 is not set"},
		{"rank beyond the step", step + "PROCID=3", nil, "SLURM_PROCID is 3 in a step of 3"},
	} {
		alloc, err := (Scheduler{}).Allocation(system(c.env, c.files...))
		if got := fmt.Sprint(alloc.Shares, " ranks ", alloc.Ranks, alloc.Warnings, alloc.Task, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCountsInSlurmsShorthandReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var items []string
		var want []job.Share
		for range rapid.IntRange(1, 6).Draw(t, "runs") {
			count, repeats := rapid.IntRange(1, 300).Draw(t, "count"), rapid.IntRange(1, 5).Draw(t, "repeats")
			items = append(items, strings.TrimSuffix(fmt.Sprintf("%d(x%d)", count, repeats), "(x1)"))
			for range repeats {
				want = append(want, job.Share{Host: "n" + strconv.Itoa(len(want)), Slots: count})
			}
		}
		alloc, err := (Scheduler{}).Allocation(system(fmt.Sprintf("JOB_NODELIST=n[0-%d] TASKS_PER_NODE=%s", len(want)-1, strings.Join(items, ","))))
		if err != nil || !slices.Equal(alloc.Shares, want) {
			t.Fatalf("got %v, %v; want %v", alloc.Shares, err, want)
		}
	})
}
