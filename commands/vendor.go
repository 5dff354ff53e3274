package commands

import (
	"fmt"
	"path"
	"time"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/launcher/process"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// vendorGuard holds the launcher that we ran, so that we notice when it leads back to us.
const vendorGuard = "MPISHIM_INSIDE_VENDOR"

// openMPI5LinePause paces ranks for Open MPI 5's launcher. It writes only while it has nothing to read,
// so under a flood it shows nothing and fills the memory.
const openMPI5LinePause = 20 * time.Microsecond

// planVendor hands the ranks to the mpirun of their library.
func (l *foreignLaunch) planVendor() error {
	if caller := l.sys.Env.Get(vendorGuard); caller != "" {
		return fmt.Errorf("%s, run in vendor mode, leads back to mpishim; put the library's real mpirun beside it or on PATH", caller)
	}
	if !known(l.plan.World.Flavor) {
		// A program without MPI suits any launcher, but each launcher only its own options.
		if loaded, _ := mpi.Loaded(l.sys, l.self); known(loaded) {
			l.plan.World.Flavor = loaded
		}
	}
	launcher, err := l.vendorLauncher()
	if err != nil {
		return err
	}
	vendor := dialect.Vendor{Path: l.withoutScript(launcher), Plan: l.plan, Entry: []string{l.self, rankEntry}}
	if vendor.VendorStart, err = schedulers.ForVendor(l.sys, l.plan, []string{l.self, taskShellEntry}); err != nil {
		return err
	}
	// Launchers call their helpers by name, and ours may be the first of that name.
	vendor.Env = vendor.Env.With(vendorGuard+"="+launcher, "PATH="+path.Dir(launcher)+":"+l.sys.Env.Get("PATH"))

	l.instructions = foreign.NewInstructions(l.plan, l.timing)
	l.instructions.Unset, l.instructions.TaskVariables = job.Names{vendorGuard}, schedulers.Named(l.plan.Allocation.Scheduler).TaskVariables(l.sys)
	limits := process.CurrentLimits().WithOpenFiles(l.processes.OpenFileLimit())
	l.instructions.Limits = &limits
	l.inheritUnderVendor()
	if dialect.VendorDialect(l.plan.World.Flavor) == job.DialectOpenMPI5 {
		l.instructions.LinePause = openMPI5LinePause
	}
	l.instructions.RankVariable = vendor.RankVariable()
	if vendor.Forward, err = l.instructions.Encode(); err != nil {
		return err
	}
	l.handover, err = vendor.Spell()
	return err
}

// inheritUnderVendor allows for Hydra, which sends other hosts the whole environment, and for Open MPI,
// which sends only its own variables.
func (l *foreignLaunch) inheritUnderVendor() {
	theirs := job.Names{"PMI*", "MPI_LOCAL*", "HYDRA_*", "HYDI_*", "I_MPI_INFO_*", "I_MPI_PIN_*", "I_MPI_HYDRA_*", "MPIR_CVAR_*"}
	isOpenMPI := dialect.VendorDialect(l.plan.World.Flavor).IsOpenMPI()
	if isOpenMPI {
		theirs = job.Names{"OMPI_*", "PMIX_*", "PRTE_*", "OPAL_*"}
	}
	l.inherit(theirs, isOpenMPI)
	inheritance := &l.instructions.Inheritance
	inheritance.Env = inheritance.Env.Without(theirs).With(l.sys.Env.Only(job.Names{"PATH"})...)
	inheritance.Fixed = append(inheritance.Fixed, "PATH")
	l.instructions.Forwarded, l.instructions.RankVariables = !isOpenMPI, theirs
}

// vendorLauncher finds the library's mpirun. A dry run may be a preview of another machine, and does without.
func (l *foreignLaunch) vendorLauncher() (string, error) {
	launcher, err := mpi.Launcher(l.sys, l.plan.World.Flavor, l.self)
	if action := l.plan.Request.Action; err != nil && (action == job.ActionDryRun || action == job.ActionDryRunJSON) {
		l.plan.Warnings = append(l.plan.Warnings, err.Error())
		return "mpirun", nil
	}
	return launcher, err
}

// withoutScript steps round Intel's mpirun, a shell script that passes no signal on to mpiexec.hydra.
func (l *foreignLaunch) withoutScript(launcher string) string {
	if l.plan.World.Flavor.Name == job.FlavorIntel && l.sys.Env.Has("I_MPI_ROOT") {
		if binary, err := l.sys.LookIn("mpiexec.hydra", []string{path.Dir(launcher)}); err == nil {
			return binary
		}
	}
	return launcher
}
