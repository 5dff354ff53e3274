package dialect

import (
	"fmt"
	"strings"
	"testing"

	"mpishim/job"
)

func TestVendorCommands(t *testing.T) {
	mpich, intel := job.Flavor{Name: job.FlavorMPICH}, job.Flavor{Name: job.FlavorIntel}
	four, five := job.Flavor{Name: job.FlavorOpenMPI, Version: "4.1.4"}, job.Flavor{Name: job.FlavorOpenMPI, Version: "5.0.11"}
	srun, ssh := job.VendorStart{Component: "slurm", OnePerHost: true}, job.VendorStart{Shell: []string{"ssh", "-x"}}
	for _, c := range []struct {
		flavor job.Flavor
		start  job.VendorStart
		hosts  []int
		want   string
	}{
		{mpich, srun, []int{0, 1, 0}, "[mpirun -launcher slurm -hosts a,b -ppn 1 -n 3 -env RULE on keep app]"},
		{mpich, ssh, []int{0, 1, 1, 0}, "-launcher ssh -hosts a:1,b:2 -n 4 "},
		{mpich, ssh, []int{0, 1, 0, 0}, "-hosts a:1,b:1,a:2 -n 4 "},
		{mpich, srun, []int{0, 1, 0, 0}, "Hydra cannot return to a host out of turn"},
		{intel, srun, []int{0, 1, 1}, `-bootstrap slurm -machinefile /dev/fd/3 -n 3 -env RULE on keep app] "a:1\nb:2\n"`},
		{four, srun, []int{0, 0, 1}, "--mca plm slurm --host a:2,b:1 --map-by slot --oversubscribe --bind-to none -n 3 -x RULE=on -x GIVEN keep app]"},
		{four, ssh, []int{1, 0}, `--mca plm_rsh_agent ssh -x --default-hostfile /dev/fd/3 --mca rmaps seq`},
		{five, ssh, []int{0, 1, 0}, `--prtemca plm_ssh_agent ssh -x --default-hostfile /dev/fd/3 --map-by seq`},
	} {
		plan := &job.Plan{Env: []job.Assignment{{Name: "RULE", Value: "on"}}, World: job.World{
			Flavor:   c.flavor,
			Programs: []job.Program{{Argv: []string{"app"}, Env: job.Env{"RULE=on", "SECRET=s"}}},
		}}
		var ranks []job.Rank
		for _, host := range c.hosts {
			ranks = append(ranks, job.Rank{Host: host})
		}
		plan.World.RankMap = job.NewRankMap(ranks, []job.Host{{Name: "a", Local: true}, {Name: "b"}})
		c.start.Env = job.Env{"SECRET=s", "MPIEXEC_TIMEOUT=5", "OMPI_MCA_orte_tag_output=1"}
		handover, err := Vendor{
			Path: "mpirun", Plan: plan, VendorStart: c.start, Entry: []string{"keep"}, Forward: job.Env{"GIVEN=1"},
		}.Spell()
		if got := fmt.Sprintf("%v %q %v", handover.Argv, handover.File, err); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
		if handover.Env.Get("RULE") != "on" || handover.Env.Has("MPIEXEC_TIMEOUT") || handover.Env.Has("OMPI_MCA_orte_tag_output") {
			t.Errorf("the launcher's own environment is %v", handover.Env)
		}
	}
}
