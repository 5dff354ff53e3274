package slurm

import (
	"slices"
	"strings"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
)

// FuzzSrunReplies shows that whatever srun says, we ask for no type that it did not list, and blame no host that it did not name.
func FuzzSrunReplies(f *testing.F) {
	f.Add("MPI plugin types are...\n\tnone\n\tpmi2\n\tcray_shasta\n\tpmix\nspecific pmix plugin versions available: pmix_v3,pmix_v4\n")
	f.Add("no agent here\nsrun: error: n[2-3]: tasks 1-2: Exited with exit code 2\nsrun: error: n1: task 0: Killed\n")
	f.Fuzz(func(t *testing.T, said string) {
		sys := machine.System{Run: func(job.Command) ([]byte, error) { return []byte(said), nil }}
		offered := offeredTypes(sys, "srun")
		for _, name := range offered {
			if !strings.Contains(said, name) || strings.ContainsAny(name, ", \t\n") {
				t.Errorf("%q is no type of the list", name)
			}
		}
		plan := &job.Plan{World: job.World{Flavor: job.Flavor{Name: job.FlavorMPICH}, Programs: []job.Program{{Argv: []string{"app"}}}}}
		if chosen, err := choosePMI(sys, plan, "srun"); err == nil && len(offered) > 0 && !slices.Contains(offered, chosen) {
			t.Errorf("%q is not among %q", chosen, offered)
		}
		if strings.Contains(said, "[") && len(said) > 200 {
			return // long ranges only take time
		}
		for _, host := range endedOn(said) {
			if !strings.Contains(said, "srun: error: ") || !strings.Contains(said, "[") && !strings.Contains(said, host) {
				t.Errorf("%q is not named", host)
			}
		}
	})
}
