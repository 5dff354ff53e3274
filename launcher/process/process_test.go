package process

import (
	"bufio"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"mpishim/internal/intset"
	"mpishim/job"
)

func newTestTable(t *testing.T) *Table {
	t.Helper()
	table := NewTable()
	t.Cleanup(table.Close)
	return table
}

// startScript returns the child and its stdout, which ends when every holder has.
func startScript(t *testing.T, table *Table, spec Spec, script string) (*Process, *bufio.Reader) {
	t.Helper()
	pipe, err := PipeFromChild()
	if err != nil {
		t.Fatal(err)
	}
	spec.Path, spec.Argv, spec.Env, spec.Files = "/bin/sh", []string{"sh", "-c", script}, os.Environ(), []uintptr{0, pipe.Theirs, 2}
	child, err := table.Start(spec)
	pipe.CloseTheirs()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Release(); _ = pipe.Ours.Close() })
	_ = pipe.Ours.SetReadDeadline(time.Now().Add(time.Minute))
	return child, bufio.NewReader(pipe.Ours)
}

func TestEachOfManyQuickChildrenGetsItsOwnStatus(t *testing.T) {
	table := newTestTable(t)
	var all sync.WaitGroup
	for code := range 100 {
		all.Go(func() {
			child, err := table.Start(Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", "exit " + strconv.Itoa(code)}})
			if err != nil {
				t.Error(err)
				return
			}
			defer child.Release()
			if !child.Wait(time.Minute) || child.Status() != (Status{Code: code}) {
				t.Errorf("child %d did not end with its code", code)
			}
		})
	}
	all.Wait()
}

func TestUsageCountsTheChildrenThatAChildWaitedFor(t *testing.T) {
	const size = 64 << 20
	child, _ := startScript(t, newTestTable(t), Spec{}, "dd if=/dev/zero of=/dev/null count=1 status=none bs="+strconv.Itoa(size)+"; true")
	if used := child.Usage(); used.PeakMemory < size || used.PeakMemory > 4*size || used.User+used.System == 0 {
		t.Errorf("filling %d bytes used %+v", size, used)
	}
}

func TestReleaseKillsTheGroupOfAChildThatIsLongGone(t *testing.T) {
	child, stdout := startScript(t, newTestTable(t), Spec{}, "trap '' TERM; sleep 1000 &")
	if !child.Wait(time.Minute) || child.GroupEmpty() {
		t.Fatal("the child should be gone, and its group not")
	}
	child.Release()
	if _, err := io.ReadAll(stdout); err != nil {
		t.Errorf("the grandchild lives on: %v", err)
	}
}

func TestOrphansFindsAProcessThatLeftItsSession(t *testing.T) {
	table := newTestTable(t)
	table.AdoptOrphans(1)
	nobody := func(int) bool { return false }
	child, stdout := startScript(t, table, Spec{}, "setsid sleep 1000 & echo $!")
	line, _ := stdout.ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil || !child.Wait(time.Minute) {
		t.Fatal(line, err)
	}
	defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
	if orphans := table.Orphans(nobody); !slices.Equal(orphans, []int{pid}) {
		t.Errorf("orphans are %v, want %d", orphans, pid)
	}
	var starts sync.WaitGroup
	for range 20 {
		starts.Go(func() { _, _ = table.Run(job.Command{Argv: []string{"/bin/true"}}) })
		if orphans := table.Orphans(nobody); !slices.Equal(orphans, []int{pid}) {
			t.Errorf("while other children start, orphans are %v, want %d", orphans, pid)
		}
	}
	starts.Wait()
	if !slices.Contains(scanForChildren(os.Getpid()), pid) {
		t.Error("the scan of /proc does not find it")
	}
	if table.AdoptOrphans(2); len(table.Orphans(nobody)) > 0 {
		t.Error("with two jobs, one takes an orphan that it does not know")
	}
}

func TestOnlyTheBoundChildIsBound(t *testing.T) {
	table := newTestTable(t)
	allowed := func(spec Spec) string {
		_, stdout := startScript(t, table, spec, "sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status")
		line, _ := stdout.ReadString('\n')
		return strings.TrimSpace(line)
	}
	all, err := intset.Parse(allowed(Spec{}))
	if err != nil || len(all) == 0 {
		t.Fatal(all, err)
	}
	last := all[len(all)-1:]
	if bound, after := allowed(Spec{CPUs: last}), allowed(Spec{}); bound != last.String() || after != all.String() {
		t.Errorf("the bound child has %s and the next %s, of %s", bound, after, all)
	}
}

func TestRun(t *testing.T) {
	table := newTestTable(t)
	for _, c := range []struct {
		argv            []string
		timeout         time.Duration
		output, problem string
	}{
		{argv: []string{"cat"}, output: "input"},
		{argv: []string{"sh", "-c", "echo why >&2; exit 3"}, problem: "sh ended with status 3: why"},
		{argv: []string{"sleep", "1000"}, timeout: time.Millisecond, problem: "sleep did not finish within 1ms"},
		{argv: []string{"no-such-program"}, problem: "it was not found"},
	} {
		output, err := table.Run(job.Command{Argv: c.argv, Env: os.Environ(), Stdin: []byte("input"), Timeout: c.timeout})
		if string(output) != c.output || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%q gave %q, %v", c.argv, output, err)
		}
	}
}

func TestAComplaintHoldsTheLastWordsOfEveryOverheardStream(t *testing.T) {
	table := newTestTable(t)
	for range 50 {
		helper, err := table.StartHelper(job.Command{Argv: []string{"/bin/sh", "-c", "echo last words"}})
		if err != nil {
			t.Fatal(err)
		}
		<-helper.Done()
		helper.Overhear(helper.Stdout)
		if said := helper.Complaint(); said != "last words" {
			t.Errorf("the complaint is %q", said)
		}
		helper.Finish(0)
	}
}

func TestASignalProbeTellsEachSignalThatItGets(t *testing.T) {
	table := newTestTable(t)
	seen := make(chan syscall.Signal, 1)
	probe, err := table.StartSignalProbe(func(signal syscall.Signal) { seen <- signal })
	if err != nil {
		t.Fatal(err)
	}
	defer probe.Dismiss()
	for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGUSR1} {
		if probe.Settle(); len(seen) > 0 {
			t.Fatalf("it saw %v, which nobody sent", <-seen)
		}
		table.mu.Lock()
		SignalAll(slices.Collect(maps.Keys(table.running)), signal)
		table.mu.Unlock()
		if probe.Settle(); len(seen) == 0 || <-seen != signal {
			t.Fatalf("it did not see %v", signal)
		}
	}
}

func TestKillCountersOfBothCgroupVersions(t *testing.T) {
	got := killCounters("5:cpu,cpuacct:/a\n4:memory:/slurm/job:7\n0::/user.slice\n")
	want := []string{"/sys/fs/cgroup/memory/slurm/job:7/memory.oom_control", "/sys/fs/cgroup/user.slice/memory.events"}
	if !slices.Equal(got, want) {
		t.Errorf("the counters are %q, want %q", got, want)
	}
}
