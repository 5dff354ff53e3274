// Package plan decides a launch, in four steps:
//
//	Read               the arguments, in the dialect of their program   Command
//	Command.Allocate   the scheduler's hosts, and how to reach them     Resources
//	NewDraft           the hosts that are needed, and the mode          Draft
//	Draft.Make         ranks, bindings and variables, from surveys      Plan
//
// It reaches no other host and starts no rank. Beside other launches, a Draft is confined to the slots
// that it was granted before it is made.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"mpishim/config"
	"mpishim/dialect"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/schedulers"
	"mpishim/survey"
)

// A Command is one call of mpirun, read but not yet planned.
type Command struct {
	// Probing says that a probe runs in the place of the program.
	Probing bool
	Sys     machine.System
	// Self is the path of this binary.
	Self     string
	Settings *config.Settings
	Request  job.Request

	args   []string
	called calledAs
	// here is this host's survey for the programs in surveyed.
	here     *job.Survey
	surveyed []job.Program
	anyCPU   bool
}

// Read loads the settings, chooses the dialect and parses args in it. Beside an error of the parser it
// returns what could be read, for Untouched.
func Read(sys machine.System, self string, args []string) (*Command, error) {
	return ReadAs(mpi.Alias{}, sys, self, args)
}

// ReadAs is Read for a launcher that may have been called by a vendor's own name.
func ReadAs(alias mpi.Alias, sys machine.System, self string, args []string) (*Command, error) {
	sys.Texts = map[string]string{} // The command line is read more than once, and may name pipes.
	preview := dialect.Peek(args, sys)
	settings, err := config.Load(sys, preview.Settings)
	if err != nil {
		return nil, err
	}
	c := &Command{Sys: sys, Self: self, Settings: settings, args: args, called: calledAs{alias: alias}}
	chosen, err := c.chooseDialect(preview.Programs)
	if err != nil {
		return nil, withOrigin(err, settings.Given("dialect").Origin)
	}
	if c.Request, err = c.parse(chosen, sys, nil); err != nil {
		c.Request = job.Request{Dialect: chosen, Action: preview.Action, Programs: preview.Programs}
	}
	return c, err
}

// parse reads the command line, with more options before it.
func (c *Command) parse(d job.Dialect, sys machine.System, options []string) (job.Request, error) {
	request, err := dialect.Parse(d, slices.Concat(options, c.args), sys)
	request.Output.Console, request.Tools = c.Settings.Terminal, append(request.Tools, c.Settings.Tools...)
	request.Names.Folder, request.Names.Private = c.Settings.NamesFolder, c.Settings.PrivateNames
	for i := range request.Programs {
		program := &request.Programs[i]
		program.PMIPort, program.PMISocket = program.PMIPort || c.Settings.PMI == "port", c.Settings.PMI == "socket"
	}
	return request, err
}

func (c *Command) chooseDialect(programs []job.Program) (job.Dialect, error) {
	if c.called.alias.Name != "" {
		return c.aliasDialect(programs)
	}
	var program, loaded job.Flavor
	if c.Settings.Dialect == "" {
		if program = c.Settings.Flavor; !program.Known() && len(programs) > 0 {
			program = job.FlavorOf(c.surveyFor(programs).Facts.Programs)
		}
		if !program.Known() {
			loaded, _ = mpi.Loaded(c.Sys, c.Self)
		}
	}
	chosen, err := dialect.Choose(c.Settings.Dialect, program, loaded)
	if c.Settings.Dialect == "" && chosen == job.DialectHydra {
		chosen = cmp.Or(schedulers.Dialect(c.Sys, c.Settings.Scheduler), chosen)
	}
	return chosen, err
}

// Library is the MPI whose version --version gives.
func (c *Command) Library() job.Flavor {
	if c.Settings.Flavor.Known() {
		return c.Settings.Flavor
	}
	if library := c.called.flavor.Library; library != "" {
		return mpi.Inspect(c.Sys, library).Flavor
	}
	return mpi.Module(c.Sys, c.Self).Flavor
}

// Probe tells a survey what the settings ask of it.
func (c *Command) Probe() job.Probe {
	probe := job.Probe{Topology: c.Settings.Topology, Flavor: c.Settings.Flavor, AnyCPU: c.Request.Layout.Pin.AnyCPU, WantsPort: c.Settings.TorchEnv}
	if c.Settings.Sysroot != "" {
		probe.Sysroot = c.Sys.Abs(c.Settings.Sysroot)
	}
	return probe
}

// Here returns this host's survey. It serves this host's agent too.
func (c *Command) Here() *job.Survey { return c.surveyFor(c.Request.Programs) }

// surveyFor surveys this host, unless the survey that chose the dialect was for the same programs.
func (c *Command) surveyFor(programs []job.Program) *job.Survey {
	if c.here == nil || c.Probe().AnyCPU != c.anyCPU || !slices.EqualFunc(programs, c.surveyed, c.startsAlike) {
		inherited := mpi.Scrub(c.Sys.Env)
		c.anyCPU = c.Probe().AnyCPU
		c.surveyed, c.here = programs, new(survey.Host(c.Sys, c.Probe(), programs, func(job.Program) job.Env { return inherited }))
	}
	return c.here
}

// startsAlike passes over where the dialect would go from a missing directory, if it is our own.
func (c *Command) startsAlike(a, b job.Program) bool {
	return a.Dir == b.Dir && (a.OtherDir == b.OtherDir || a.Dir == c.Sys.Dir) && a.Preloaded == b.Preloaded &&
		job.Same(a.Argv, b.Argv) && job.Same(a.Path, b.Path) && job.Same(a.Unset, b.Unset) && job.Same(a.Env, b.Env)
}

func withOrigin(err error, origin string) error {
	if origin == "" {
		return err
	}
	return fmt.Errorf("%s: %w", origin, err)
}
