package slurm

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// The values of srun's --mpi.
const (
	typePMI2 = "pmi2" // serves PMI-1 too
	typePMIx = "pmix"
	typeCray = "cray_shasta"
	typeNone = "none"
)

const intelLibraryVariable = "I_MPI_PMI_LIBRARY"

// suitableTypes lists the values of --mpi under which a plan's library forms one world, the best first.
// It is empty when the library needs none, or is not known.
func suitableTypes(sys machine.System, plan *job.Plan) []string {
	linkage := scheduler.LinkageOf(plan)
	switch library, _ := userValue(sys, plan, intelLibraryVariable); {
	case linkage.SchedulerPMI || plan.World.Flavor.Name == job.FlavorCray:
		return nil
	case plan.World.Flavor.Name == job.FlavorIntel && strings.HasPrefix(path.Base(library), "libpmi."):
		return nil
	case plan.World.Flavor.Name == job.FlavorIntel && strings.HasPrefix(path.Base(library), "libpmix"):
		return []string{typePMIx}
	}
	var types []string
	for _, protocol := range linkage.Protocols {
		if protocol == job.ProtocolPMIx {
			types = append(types, typePMIx)
		} else {
			types = append(types, typePMI2)
		}
	}
	switch name := plan.World.Flavor.Name; {
	case name == job.FlavorOpenMPI && linkage.LoadsPMI2:
		return []string{typePMIx, typePMI2}
	case len(types) > 0 && (name == linkage.Flavor.Name || name == job.FlavorUnknown):
		return slices.Compact(types)
	case name == job.FlavorOpenMPI:
		return []string{typePMIx}
	case name != job.FlavorUnknown && name != "":
		return []string{typePMI2}
	}
	return nil
}

func userValue(sys machine.System, plan *job.Plan, name string) (string, bool) {
	return slices.Concat(sys.Env, plan.World.Programs[0].Env).Lookup(name)
}

// offeredTypes asks srun. Before 22.05 it answers on stderr, and the list is then empty.
func offeredTypes(sys machine.System, srun string) []string {
	answer, _ := sys.Run(job.Command{Argv: []string{srun, "--mpi=list"}, Env: sys.Env.Without(optionVariables).With(sys.Env.Only(neededVariables)...)})
	var types []string
	for _, word := range strings.Fields(strings.ReplaceAll(string(answer), ",", " ")) {
		if word == typeNone || word == typeCray || strings.HasPrefix(word, "pmi") && !slices.Contains(types, word) {
			types = append(types, word)
		}
	}
	return types
}

// choosePMI returns the type that this Slurm and the plan's library share; "" leaves it to the site.
func choosePMI(sys machine.System, plan *job.Plan, srun string) (string, error) {
	offered, suitable := offeredTypes(sys, srun), suitableTypes(sys, plan)
	switch {
	case plan.World.Flavor.Name == job.FlavorCray:
		if onAries(plan) || !slices.Contains(offered, typeCray) {
			return "", nil
		}
		return typeCray, nil
	case len(suitable) == 0 && plan.World.Flavor.Name != job.FlavorUnknown || scheduler.LinkageOf(plan).SchedulerPMI:
		return typeNone, nil
	case len(suitable) == 0:
		// A script may hide an MPI program, and most libraries speak this.
		suitable = []string{typePMI2, typeNone}
	}
	if len(offered) == 0 {
		return suitable[0], nil
	}
	for _, wanted := range suitable {
		if i := slices.IndexFunc(offered, func(name string) bool { return strings.HasPrefix(name, wanted) }); i >= 0 {
			return offered[i], nil
		}
	}
	return "", fmt.Errorf("%s needs srun --mpi=%s, but this Slurm offers only %s; use --shim-mode native",
		libraryName(plan), suitable[0], strings.Join(offered, ", "))
}

func onAries(plan *job.Plan) bool {
	return len(plan.Facts) > 0 && slices.ContainsFunc(plan.Facts[0].Fabrics, func(port job.Port) bool { return port.Fabric == job.FabricAries })
}

func libraryName(plan *job.Plan) string {
	if plan.World.Flavor.Name == job.FlavorUnknown {
		return plan.World.Programs[0].Argv[0]
	}
	return fmt.Sprint(plan.World.Flavor)
}

// pmiLibrary gives Intel MPI the library without which it cannot talk to srun.
func pmiLibrary(sys machine.System, plan *job.Plan, pmi string) ([]job.Assignment, error) {
	if _, set := userValue(sys, plan, intelLibraryVariable); set || pmi != typePMI2 || plan.World.Flavor.Name != job.FlavorIntel {
		return nil, nil
	}
	srun, _ := sys.LookPath("srun")
	folders := strings.Split(sys.Env.Get("LD_LIBRARY_PATH"), ":")
	for _, prefix := range []string{path.Dir(path.Dir(cmp.Or(srun, "/usr/bin/srun"))), "/usr", "/usr/local"} {
		for _, folder := range []string{"lib64", "lib", "lib/" + plan.Facts[0].Arch + "-linux-gnu", "lib64/slurm", "lib/slurm", "lib64/slurmpmi"} {
			folders = append(folders, path.Join(prefix, folder))
		}
	}
	for _, folder := range folders {
		for _, name := range []string{"/libpmi2.so", "/libpmi2.so.0"} {
			if _, err := sys.Stat(folder + name); folder != "" && err == nil {
				return []job.Assignment{{
					Name: intelLibraryVariable, Value: sys.Abs(folder + name), Rule: "intel-srun-pmi-library",
					Reason: "under srun, Intel MPI finds the other ranks only through Slurm's PMI-2 library",
				}}, nil
			}
		}
	}
	if !plan.World.Flavor.Linked {
		return nil, nil
	}
	return nil, fmt.Errorf("under srun, Intel MPI needs Slurm's libpmi2.so, which is not beside srun, on LD_LIBRARY_PATH "+
		"or in the system's folders; set %s to it, or run mpirun in native mode, without srun", intelLibraryVariable)
}

// Join checks that the plan's library can form one world from the tasks of the step that we are in,
// and says what it needs for that.
func (Scheduler) Join(sys machine.System, plan *job.Plan) (handover job.Handover, err error) {
	handover.RankVariable, handover.SignalsRanks = "SLURM_PROCID", readConfig(sys).signalsDescendants()
	served := typeNone
	switch {
	case sys.Env.Has("PMI_FD"):
		served = typePMI2
	case sys.Env.Has("PMIX_NAMESPACE"):
		served = typePMIx
	}
	suitable := suitableTypes(sys, plan)
	if len(suitable) == 0 || slices.Contains(suitable, served) {
		handover.Assignments, err = pmiLibrary(sys, plan, served)
		return handover, err
	}
	srun, _ := sys.LookPath("srun")
	remedy := "run mpirun without srun"
	if pmi, err := choosePMI(sys, plan, cmp.Or(srun, "srun")); err == nil {
		remedy = "use srun --mpi=" + pmi + ", or " + remedy
	}
	err = fmt.Errorf("%s cannot join the %d tasks of this srun step, which was started with --mpi=%s; %s",
		libraryName(plan), plan.Allocation.Task.Size, cmp.Or(sys.Env.Get("SLURM_MPI_TYPE"), served), remedy)
	if plan.World.Flavor.Linked || scheduler.LinkageOf(plan).LoadsPMI2 {
		return handover, err
	}
	// The loaded module is no proof that a script uses MPI, and a line of shell seldom does.
	if argv := plan.World.Programs[0].Argv; len(argv) < 2 || argv[1] != "-c" || !strings.HasSuffix(argv[0], "sh") {
		handover.Warnings = []string{"if " + argv[0] + " uses MPI, each task will run alone: " + err.Error()}
	}
	return handover, nil
}
