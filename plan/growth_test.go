package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/plan"
)

// makePlan plans a command line in a folder that holds the files, and returns the bytes that it allocated.
func makePlan(t *testing.T, line string, files map[string]string) (allocated uint64, err error) {
	t.Helper()
	sys := machine.System{Dir: t.TempDir(), Hostname: "login", FS: machine.RootFS(""), Env: job.Env{"MPISHIM_TOPOLOGY=package:2 core:8"}}
	files["site.toml"] = ""
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(sys.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err = func() error {
		command, err := plan.Read(sys, "/mpishim", strings.Fields("--dry-run --shim-site-config site.toml "+line))
		if err != nil {
			return err
		}
		draft, err := plan.NewDraft(command, plan.Resources{Allocation: job.Allocation{Scheduler: job.SchedulerNone}})
		if err == nil {
			_, _, err = draft.Make(nil)
		}
		return err
	}()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

// lines spells a format so many times, with the line's number for each "#".
func lines(count int, format string) string {
	var text strings.Builder
	for number := range count {
		text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(number)) + "\n")
	}
	return text.String()
}

// With eight times the programs, hosts and variables, a cost that follows their product grows 64-fold.
func TestMemoryFollowsTheInputsSize(t *testing.T) {
	for _, c := range []struct{ dialect, line, program string }{
		{"hydra", "-f hosts -configfile programs", "-n 1 true #"},
		{"hydra", "-f hosts -configfile programs", "-n 1 -env ROLE # true"},
		{"hydra", "-f hosts -configfile variables -configfile programs", "-n 1 true"},
		{"hydra", "-iface lo -f hosts -configfile variables -configfile programs", "-n 1 true"},
		{"hydra", "-configfile programs", "-n 1 --hostfile hosts true"},
		{"intel", "-f hosts -configfile programs", "-n 2 true"},
		{"openmpi4", "--default-hostfile hosts --app programs", "-n 2 true"},
		{"openmpi4", "--default-hostfile hosts --oversubscribe --app programs", "-n 8 true"},
		{"openmpi4", "--default-hostfile hosts --nolocal --map-by seq -n 1 true", ""},
		{"openmpi4", "--tune parameters --default-hostfile hosts --app programs", "-n 1 true"},
		{"openmpi5", "--hostfile hosts --map-by node --app programs", "-n 2 true"},
		{"openmpi5", "--hostfile hosts --map-by ppr:4:node --app programs", "-n 1 true"},
		{"openmpi5", "--app programs", "-n 1 --host n# true"},
		{"openmpi5", "--app programs", "-n 1 --hostfile hosts true"},
	} {
		cost := func(size int) uint64 {
			allocated, err := makePlan(t, "--shim-dialect "+c.dialect+" "+c.line, map[string]string{
				"hosts": lines(size, "n# slots=4"), "programs": lines(size, c.program),
				"variables": lines(size, "-genv V# 1") + "-n 1 true", "parameters": lines(size, "p# = 1"),
			})
			if err != nil {
				t.Fatalf("%+v: %v", c, err)
			}
			return allocated
		}
		if small, large := cost(125), cost(1000); large > 12*small {
			t.Errorf("%+v: %d bytes, and %d for eight times the input", c, small, large)
		}
	}
}

func TestAHugeListIsRefusedBeforeItsHostsAreSorted(t *testing.T) {
	allocated, err := makePlan(t, "--shim-dialect hydra -hosts n[1-1000000]:60000 true", map[string]string{})
	if err == nil || !strings.Contains(err.Error(), "limit of 4194304 ranks") || allocated > 160<<20 {
		t.Errorf("got %v after %d MiB", err, allocated>>20)
	}
}
