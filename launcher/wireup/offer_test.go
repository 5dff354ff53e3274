package wireup

import (
	"slices"
	"testing"

	"mpishim/job"
	"mpishim/pmi/pmitest"
)

func TestRanksAreOfferedWhatTheirLibraryMayNeed(t *testing.T) {
	for flavor, want := range map[job.Flavor][]bool{
		{Name: job.FlavorUnknown}:               {true, true, true},
		{Name: job.FlavorOpenMPI}:               {true, true, true},
		{Name: job.FlavorOpenMPI, Linked: true}: {false, true, true},
		{Name: job.FlavorMPICH, Linked: true}:   {true, true, false},
	} {
		world := pmitest.World(0, 0)
		world.Flavor = flavor
		s, _ := start(t, world)
		env, socket := attach(t, s, 0)
		got := []bool{env.Has("PMI_FD"), env.Has("PMIX_SERVER_URI3"), env.Has("OMPI_COMM_WORLD_RANK")}
		if !slices.Equal(got, want) || (socket != nil) != want[0] {
			t.Errorf("%+v is offered %v, want %v", flavor, got, want)
		}
	}
}

func TestFactsReplaceAndDefaultsYield(t *testing.T) {
	s, _ := start(t, pmitest.World(0, 0, 1, 0, 0))
	env, _ := attach(t, s, 2, "PMI_RANK=9", "OMPI_MCA_mpi_yield_when_idle=0", "MPIR_CVAR_PMI_VERSION=2")
	if len(env.With()) != len(env) {
		t.Errorf("a name stands twice in %q", env)
	}
	for _, want := range []string{
		"PMI_RANK=2", "MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=3", "OMPI_MCA_mpi_yield_when_idle=0", "MPIR_CVAR_PMI_VERSION=2",
	} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is not in %q", want, env)
		}
	}
}
