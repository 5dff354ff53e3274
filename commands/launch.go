package commands

import (
	"cmp"
	"fmt"
	"slices"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/link"
	"mpishim/launcher/pool"
	"mpishim/launcher/trace"
	"mpishim/mpi"
	"mpishim/placement"
	"mpishim/rules"
	"mpishim/schedulers"
)

// A launch is what is known of a job before any host is reached.
type launch struct {
	*app
	settings *settings
	log      *trace.Log
	args     []string
	request  job.Request

	allocation job.Allocation
	bootstrap  job.Bootstrap
	// inherited is the launcher's environment as ranks get it.
	inherited job.Env
	hosts     []job.Host
	needed    []int
	rules     *rules.Set
	// ruleEnv holds what the site's rules have set, and hooked the hook's answer, once it has run.
	ruleEnv job.Env
	hooked  *rules.Verdict
	// local is this host's survey for the programs in surveyed. It serves this host's agent too.
	surveyed   []job.Program
	local      *link.Greeting
	pool       *pool.Pool
	mode       job.Mode
	modeReason string

	history history
}

// readCommandLine reads the settings, chooses the dialect and parses args in it.
func (a *app) readCommandLine(args []string) (*launch, error) {
	a.sys.Texts = map[string]string{} // The command line is read more than once, and may name pipes.
	preview := dialect.Peek(args, a.sys)
	s, err := loadSettings(a.sys, preview.Settings)
	if err != nil {
		return nil, err
	}
	l := &launch{app: a, args: args, settings: s, log: a.newLog(s.log), inherited: mpi.Scrub(a.sys.Env)}
	var program, loaded job.Flavor
	if s.dialect == "" {
		if program = s.flavor; !known(program) && len(preview.Programs) > 0 {
			program = flavorOf(l.surveyHere(preview.Programs).Facts.Programs)
		}
		if !known(program) {
			loaded, _ = mpi.Loaded(a.sys, a.self)
		}
	}
	chosen, err := dialect.Choose(s.dialect, program, loaded)
	if err != nil {
		return nil, withOrigin(err, s.given["dialect"].origin)
	}
	l.log.Note("chose the dialect", "dialect", string(chosen), "flavor", string(program.Name))
	l.request, err = dialect.Parse(chosen, args, a.sys)
	l.request.Output.Console = job.Console(s.terminal)
	return l, err
}

func known(f job.Flavor) bool { return f.Name != "" && f.Name != job.FlavorUnknown }

// flavorOf names the MPI of a job's programs. It is certain only when all of them link the same one.
func flavorOf(programs []job.Linkage) job.Flavor {
	chosen, certain := job.Flavor{Name: job.FlavorUnknown}, true
	for _, program := range programs {
		if f := program.Flavor; known(f) && (!known(chosen) || f.Linked && !chosen.Linked) {
			chosen = f
		}
	}
	for _, program := range programs {
		certain = certain && program.Flavor.Linked && program.Flavor.Name == chosen.Name
	}
	chosen.Linked = chosen.Linked && certain
	return chosen
}

// findHosts reads the allocation and chooses hosts, bootstrap and mode.
func (l *launch) findHosts() (err error) {
	reach := l.request.Reach
	scheduler, origin := l.choose("scheduler", l.settings.scheduler, reach.Scheduler)
	if l.allocation, err = schedulers.Detect(l.sys, scheduler); err != nil {
		return withOrigin(err, origin)
	}
	bootstrap, origin := l.choose("bootstrap", l.settings.bootstrap, reach.Bootstrap)
	l.allocation = schedulers.ForRequest(l.allocation, l.request)
	if l.bootstrap, err = schedulers.Bootstrap(l.sys, l.allocation, bootstrap, reach); err != nil {
		return withOrigin(err, origin)
	}
	l.inherited = schedulers.RankEnv(l.allocation, l.inherited)
	if l.hosts, l.needed, err = placement.Hosts(l.placementInput()); err != nil {
		return err
	}
	if l.rules, err = l.settings.loadRules(l.sys); err != nil {
		return err
	}
	if l.surveyHere(l.request.Programs); l.local.Fault.Status != 0 {
		return job.Faultf(l.local.Fault.Status, "%s", l.local.Fault.Text)
	}
	l.chooseMode()
	l.log.Note("found the hosts", "scheduler", string(l.allocation.Scheduler), "bootstrap", l.bootstrap.Name,
		"hosts", len(l.needed), "mode", string(l.mode))
	return nil
}

// choose lets a vendor's option beat our variables and files, but not our own flag.
func (l *launch) choose(setting, ours, vendors string) (choice, origin string) {
	if _, flagged := l.request.Settings[setting]; !flagged && vendors != "" {
		return vendors, ""
	}
	return ours, l.settings.given[setting].origin
}

func withOrigin(err error, origin string) error {
	if origin == "" {
		return err
	}
	return fmt.Errorf("%s: %w", origin, err)
}

func (l *launch) chooseMode() {
	switch {
	case l.allocation.Task != nil:
		l.mode, l.modeReason = job.ModeDirect, "the scheduler has already started one mpirun for each rank"
	case l.settings.mode != "":
		l.mode, l.modeReason = job.Mode(l.settings.mode), "set by "+l.settings.given["mode"].origin
	default:
		l.mode, l.modeReason = l.rules.Mode(l.situation([]string{l.sys.Hostname}, []*job.Facts{l.local.Facts}))
		l.mode = cmp.Or(l.mode, job.ModeNative)
	}
}

func (l *launch) placementInput() placement.Input {
	return placement.Input{
		Request: l.request, Allocation: l.allocation, Hostname: l.sys.Hostname, Env: slices.Concat(l.sys.Env, l.ruleEnv), GPUsPerRank: l.settings.gpusPerRank,
		OwnAddress: isOwnAddress, ReachAll: l.bootstrap.Together,
	}
}

func (l *launch) situation(hosts []string, facts []*job.Facts) rules.Situation {
	env := jobEnv(l.inherited, l.request.Programs)
	return rules.Situation{
		Scheduler: l.allocation.Scheduler, Mode: l.mode, Dialect: l.request.Dialect, Flavor: flavorOf(facts[0].Programs),
		Hosts: hosts, Facts: facts, Env: env, Sys: l.sys,
	}
}

func (l *launch) probe() job.Probe {
	probe := job.Probe{Topology: l.settings.topology, Flavor: l.settings.flavor}
	if l.settings.sysroot != "" {
		probe.Sysroot = l.sys.Abs(l.settings.sysroot)
	}
	return probe
}

// surveyHere surveys this host, unless the survey that chose the dialect was for the same programs.
func (l *launch) surveyHere(programs []job.Program) *link.Greeting {
	if l.local == nil || !slices.EqualFunc(programs, l.surveyed, startsAlike) {
		l.surveyed = programs
		l.local = new(agent.Greet(l.tools(l.log), l.probe(), programs, func(job.Program) job.Env { return l.inherited }))
	}
	return l.local
}

func startsAlike(a, b job.Program) bool {
	return a.Dir == b.Dir && slices.Equal(a.Argv, b.Argv) && slices.Equal(a.Path, b.Path) && slices.Equal(a.Env, b.Env) && slices.Equal(a.Unset, b.Unset)
}

// jobEnv is the one environment that the rules see. Where programs disagree, the first one counts.
func jobEnv(inherited job.Env, programs []job.Program) job.Env {
	var own job.Env
	var last job.Program
	for _, program := range slices.Backward(programs) {
		if !job.Same(program.Unset, last.Unset) {
			inherited = inherited.Without(program.Unset)
		}
		if !job.Same(program.Env, last.Env) {
			own = append(own, program.Env...)
		}
		last = program
	}
	return inherited.With(own...)
}
