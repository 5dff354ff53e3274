package plan

import (
	"fmt"
	"path"
	"time"

	"mpishim/dialect"
	"mpishim/internal/machine"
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
func (f *Foreign) planVendor(limits process.Limits) error {
	if caller := f.sys.Env.Get(vendorGuard); caller != "" {
		return fmt.Errorf("%s, run in vendor mode, leads back to mpishim; put the library's real mpirun beside it or on PATH", caller)
	}
	if !f.plan.World.Flavor.Known() {
		// A program without MPI suits any launcher, but each launcher only its own options.
		if loaded, _ := mpi.Loaded(f.sys, f.self); loaded.Known() {
			f.plan.World.Flavor, f.plan.FlavorGuessed = loaded, true
		}
	}
	launcher, err := f.vendorLauncher()
	if err != nil {
		return err
	}
	vendor := dialect.Vendor{Path: f.withoutScript(launcher), Plan: f.plan, Entry: []string{f.self, RankEntry}}
	if vendor.VendorStart, err = schedulers.ForVendor(f.sys, f.plan, []string{f.self, TaskShellEntry}); err != nil {
		return err
	}
	vendor.Env = vendor.Env.With(vendorEnv(f.sys, launcher)...)

	f.Instructions = foreign.NewInstructions(f.plan, f.timing)
	f.Instructions.Unset, f.Instructions.TaskVariables = job.Names{vendorGuard}, schedulers.Named(f.plan.Allocation.Scheduler).TaskVariables(f.sys)
	f.Instructions.Limits = &limits
	f.inheritUnderVendor()
	if dialect.VendorDialect(f.plan.World.Flavor) == job.DialectOpenMPI5 {
		f.Instructions.LinePause = openMPI5LinePause
	}
	f.Instructions.RankVariable = vendor.RankVariable()
	if vendor.Forward, err = f.Instructions.Encode(); err != nil {
		return err
	}
	f.Handover, err = vendor.Spell()
	return err
}

// vendorEnv is what a vendor's launcher gets beside our environment. It calls its helpers by name, and ours
// may be the first of that name.
func vendorEnv(sys machine.System, launcher string) job.Env {
	return job.Env{vendorGuard + "=" + launcher, "PATH=" + path.Dir(launcher) + ":" + sys.Env.Get("PATH")}
}

// inheritUnderVendor allows for Hydra, which sends other hosts the whole environment, and for Open MPI,
// which sends only its own variables.
func (f *Foreign) inheritUnderVendor() {
	vendor := dialect.VendorDialect(f.plan.World.Flavor)
	theirs, isOpenMPI := mpi.LauncherVariables(vendor), vendor.IsOpenMPI()
	f.inherit(theirs, isOpenMPI)
	inheritance := &f.Instructions.Inheritance
	inheritance.Env = inheritance.Env.Without(theirs).With(f.sys.Env.Only(job.Names{"PATH"})...)
	inheritance.Fixed = append(inheritance.Fixed, "PATH")
	f.Instructions.Forwarded, f.Instructions.RankVariables = !isOpenMPI, theirs
}

// vendorLauncher finds the library's mpirun. A dry run may be a preview of another machine, and does without.
func (f *Foreign) vendorLauncher() (string, error) {
	launcher, err := mpi.Launcher(f.sys, f.plan.World.Flavor, f.self)
	if err != nil && f.plan.Request.Action.IsDryRun() {
		f.plan.Warnings = append(f.plan.Warnings, err.Error())
		return "mpirun", nil
	}
	return launcher, err
}

// withoutScript steps round Intel's mpirun, a shell script that passes no signal on to mpiexec.hydra.
func (f *Foreign) withoutScript(launcher string) string {
	if f.plan.World.Flavor.Name == job.FlavorIntel && f.sys.Env.Has("I_MPI_ROOT") {
		if binary, err := f.sys.LookIn("mpiexec.hydra", []string{path.Dir(launcher)}); err == nil {
			return binary
		}
	}
	return launcher
}
