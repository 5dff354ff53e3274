package dialect

import (
	"strings"
	"testing"

	"mpishim/job"
)

func TestNoVendorHasTwoMeaningsForOneName(t *testing.T) {
	claimed := map[string]vendorSet{}
	for _, row := range options() {
		for _, name := range strings.Fields(row.names) {
			if claimed[name]&row.vendors != 0 {
				t.Errorf("-%s has two rows for %s", name, claimed[name]&row.vendors)
			}
			claimed[name] |= row.vendors
		}
	}
}

func TestHelpGivesTheDialectsMeaning(t *testing.T) {
	const perHost = "--npernode, -N N"
	if !strings.Contains(Help(o4, "mpirun"), perHost) || strings.Contains(Help(hydra, "mpirun"), perHost) {
		t.Errorf("%q must stand in Open MPI's help only", perHost)
	}
}

func TestVersionNamesOneVendor(t *testing.T) {
	for _, row := range []struct {
		name   string
		loaded job.Flavor
		want   string
	}{
		{"mpirun", job.Flavor{Name: job.FlavorOpenMPI, Version: "4.1.4"}, "mpirun (Open MPI) 4.1.4\n"},
		{"mpiexec", job.Flavor{Name: job.FlavorOpenMPI, Version: "4.1.4"}, "mpiexec (OpenRTE) 4.1.4\n"},
		{"mpiexec", job.Flavor{Name: job.FlavorOpenMPI, Version: "5.0.11"}, "mpiexec (Open MPI) 5.0.11\n"},
		{"mpirun", job.Flavor{Name: job.FlavorIntel, Version: "2019.7"}, "Intel(R) MPI Library for Linux* OS, Version 2019 Update 7\n"},
		{"mpirun", job.Flavor{Name: job.FlavorMPICH, Version: "4.0.2"}, "HYDRA build details:\n    Version:" + strings.Repeat(" ", 33) + "4.0.2\n"},
		{"mpirun", job.Flavor{}, "HYDRA build details:\n"},
	} {
		chosen, _ := Choose("", job.Flavor{}, row.loaded)
		text, vendors := Version(row.name, chosen, row.loaded), 0
		for _, word := range []string{"Open MPI", "OpenRTE", "MPICH", "HYDRA", "Intel"} {
			vendors += strings.Count(text, word)
		}
		if !strings.HasPrefix(text, row.want) || vendors != 1 {
			t.Errorf("%v: got %q, want %q and one vendor", row.loaded, text, row.want)
		}
	}
}

func TestSettingBeatsProgramBeatsLoadedMPI(t *testing.T) {
	program, loaded := job.Flavor{Name: job.FlavorIntel}, job.Flavor{Name: job.FlavorOpenMPI, Version: "4.1.4"}
	for setting, want := range map[string]job.Dialect{"": intel, "OpenMPI5": o5, "lam": ""} {
		if got, err := Choose(setting, program, loaded); got != want || (err != nil) != (want == "") {
			t.Errorf("setting %q: got %q, %v", setting, got, err)
		}
	}
}
