package plan

import (
	"cmp"
	"path"
	"slices"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// calledAs is what follows from being called by a vendor's own name, such as mpirun.mpich.
type calledAs struct {
	alias mpi.Alias
	// launcher is the vendor's file of that name, or "", and flavor its MPI.
	launcher string
	flavor   job.Flavor
}

// aliasDialect goes by the name, and by the program only among the vendors that share the name.
func (c *Command) aliasDialect(programs []job.Program) (job.Dialect, error) {
	called, program := &c.called, c.Settings.Flavor
	called.launcher, called.flavor = called.alias.Vendors(c.Sys, c.Self)
	if !program.Known() && len(programs) > 0 {
		linkages := c.surveyFor(programs).Facts.Programs
		if program = job.FlavorOf(linkages); job.IsGuess(program, linkages) && !sameDialect(program, called.flavor) {
			// The name says more about a script's MPI than the first mpirun on PATH does.
			program, c.Settings.Flavor, c.here = called.flavor, called.flavor, nil
		}
	}
	if !slices.Contains(called.alias.Flavors, program.Name) {
		program = job.Flavor{}
	}
	return dialect.Choose(cmp.Or(c.Settings.Dialect, string(called.alias.Dialect)), program, called.flavor)
}

func sameDialect(a, b job.Flavor) bool {
	ofA, _ := dialect.Choose("", a, job.Flavor{})
	ofB, _ := dialect.Choose("", b, a)
	return ofA == ofB
}

// vendorsOwn returns the library of the programs, or else the loaded one, and the launcher that would take the
// command line as it stands.
func (c *Command) vendorsOwn() (library job.Flavor, launcher string, err error) {
	library = c.Settings.Flavor
	if len(c.Request.Programs) > 0 {
		library = job.FlavorOf(c.Here().Facts.Programs)
	}
	if c.called.launcher != "" && (!library.Known() || library.Name == c.called.flavor.Name && sameDialect(library, c.called.flavor) && !library.Linked) {
		return c.called.flavor, c.called.launcher, nil
	}
	if !library.Known() {
		library, _ = mpi.Loaded(c.Sys, c.Self)
	}
	launcher, err = mpi.Launcher(c.Sys, library, c.Self)
	// A scheduler's mpiexec is the script's, unless the library's own stands before it on PATH.
	if own := schedulers.Mpiexec(c.Sys, c.Request.Dialect); own != "" &&
		(err != nil || path.Dir(mpi.OnPath(c.Sys, "mpiexec", c.Self).Other) != path.Dir(launcher)) {
		if !library.Known() || !library.Linked && !dialect.Speaks(library, c.Request.Dialect) {
			library = job.Flavor{Name: job.FlavorCray}
		}
		return library, own, nil
	}
	// One installation's names differ in more than spelling, as prterun does from mpirun.
	if called := c.called.launcher; err == nil && library.Name == c.called.flavor.Name && path.Dir(called) == path.Dir(launcher) {
		launcher = called
	}
	return library, launcher, err
}

// isGuess reports whether a plan's MPI is only the loaded module's.
func (c *Command) isGuess(library job.Flavor) bool {
	var linkages []job.Linkage
	if c.here != nil {
		linkages = c.here.Facts.Programs
	}
	return !c.Settings.Flavor.Known() && job.IsGuess(library, linkages)
}
