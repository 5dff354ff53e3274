package plan

import (
	"cmp"
	"slices"

	"mpishim/hardware"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/placement"
	"mpishim/rules"
	"mpishim/schedulers"
)

// A Draft is what is known of a job before any other host is reached.
type Draft struct {
	*Command
	Resources
	// Hosts lists all that the job may use, and Needed the indexes of those to reach first.
	Hosts      []job.Host
	Needed     []int
	Mode       job.Mode
	ModeReason string

	sharing

	// inherited is the launcher's environment as ranks get it.
	inherited job.Env
	rules     *rules.Set
	// ruleEnv holds what the site's rules have set, and hooked the hook's answer, once it has run.
	ruleEnv job.Env
	hooked  *rules.Verdict
	// ruleUnset holds the user's variables that they have unset.
	ruleUnset job.Names
	// asked is the layout without the rules' defaults, and movable says that it left the CPUs to us. defaults
	// holds those that Request.Layout has, and misfit says why they were withdrawn.
	asked    job.Layout
	movable  bool
	defaults []job.Effect
	misfit   string
	// laidOutAgain says that the rules' variables have changed the layout once.
	laidOutAgain bool
}

// A StageError says in which part of NewDraft a launch failed: "scheduler", "rules" or "survey".
type StageError struct {
	Stage string
	Err   error
}

func (e *StageError) Error() string { return e.Err.Error() }
func (e *StageError) Unwrap() error { return e.Err }

// NewDraft chooses the hosts and the mode. Its error is a StageError.
func NewDraft(c *Command, r Resources) (*Draft, error) {
	d, err := draftAsBound(c, r)
	if err != nil || !d.outgrowsBinding() {
		return d, err
	}
	c.Request.Layout.Pin.AnyCPU = true
	return draftAsBound(c, r)
}

// outgrowsBinding reports whether a job that Open MPI would run does not fit the CPUs that we are bound to. Open MPI
// takes no notice of those, and they are often just the one core of a calling program. A scheduler's binding stands.
func (d *Draft) outgrowsBinding() bool {
	if !d.Request.Dialect.IsOpenMPI() || d.Allocation.Scheduler != job.SchedulerNone ||
		len(d.here.Facts.Topology.CPUs) >= len(hardware.OnlineCPUs(d.Sys.FS)) {
		return false
	}
	_, err := d.layOut(d.factsOf(nil))
	return err != nil
}

func draftAsBound(c *Command, r Resources) (d *Draft, err error) {
	d = &Draft{Command: c, Resources: r, inherited: schedulers.RankEnv(r.Allocation, mpi.Scrub(c.Sys.Env))}
	if d.Hosts, d.Needed, err = placement.Hosts(d.placementInput()); err != nil {
		return nil, &StageError{"scheduler", err}
	}
	if d.rules, err = LoadRules(c.Sys, c.Settings); err != nil {
		return nil, &StageError{"rules", err}
	}
	if fault := c.Here().Fault; fault.Status != 0 {
		return nil, &StageError{"survey", fault.Err()}
	}
	d.Mode, d.ModeReason = d.chooseMode()
	return d, nil
}

func (d *Draft) chooseMode() (mode job.Mode, reason string) {
	switch {
	case d.Allocation.Task != nil:
		return job.ModeDirect, "the scheduler has already started one mpirun for each rank"
	case d.Settings.Mode != "":
		return d.Settings.Mode, "set by " + d.Settings.Given("mode").Origin
	}
	mode, reason = d.rules.Mode(d.situation([]string{d.Sys.Hostname}, []*job.Facts{d.here.Facts}))
	return cmp.Or(mode, job.ModeNative), reason
}

// NeedsAgents reports whether Make wants the hosts' own surveys. It does so in every mode, since ours may be
// a login host that has neither their cores nor their network. A dry run contacts no host.
func (d *Draft) NeedsAgents() bool {
	return d.Request.Action == job.ActionLaunch && (d.Mode == job.ModeNative || !d.Allocation.OnlyTasks)
}

// BootstrapFor names the way in which some hosts are reached: "local" when that takes no other process.
func (d *Draft) BootstrapFor(hosts []int) string {
	if d.pool != nil && d.Mode == job.ModeNative {
		return "pool"
	}
	if d.Bootstrap.IncludesLocal || slices.ContainsFunc(hosts, func(host int) bool { return !d.Hosts[host].Local }) {
		return d.Bootstrap.Name
	}
	return "local"
}

// Inheritance says how the ranks' environment is made of ours and of their host's.
func (d *Draft) Inheritance() job.Inheritance {
	return schedulers.Inheritance(d.Sys, d.Allocation, d.inherited)
}

// TaskVariables names the variables in which the scheduler tells a task its place.
func (d *Draft) TaskVariables() job.TaskVariables {
	return schedulers.Named(d.Allocation.Scheduler).TaskVariables(d.Sys)
}

func (d *Draft) placementInput() placement.Input {
	return placement.Input{
		Request: d.Request, Allocation: d.Allocation, Hostname: d.Sys.Hostname, Env: slices.Concat(d.Sys.Env.Without(d.ruleUnset), d.ruleEnv),
		GPUsPerRank: d.Settings.GPUsPerRank, OwnAddress: isOwnAddress, ReachAll: d.Bootstrap.Together,
	}
}
