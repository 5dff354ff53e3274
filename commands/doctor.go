package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/dialect"
	"mpishim/internal/hostlist"
	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/link"
	"mpishim/schedulers"
)

// The results of a check.
const (
	resultPass = "pass"
	resultWarn = "warn"
	resultFail = "fail"
	resultSkip = "skip"
)

const doctorUsage = `Usage: mpishim doctor [--json] [mpirun options] [PROGRAM]

Checks the scheduler, reaches every host of the allocation or host list, surveys each for PROGRAM,
applies the rules, and wires up one small PMI rank on each host. PROGRAM is read, never run.
`

// doctorLimit bounds the checks, beyond the time that the hosts may take to connect.
const doctorLimit = time.Minute

type check struct {
	Check  string `json:"check"`
	Result string `json:"result"`
	Detail string `json:"detail"`
}

type checkup struct {
	Version string  `json:"version"`
	OK      bool    `json:"ok"`
	Checks  []check `json:"checks"`
}

func (c *checkup) add(name, result, detail string) {
	c.Checks = append(c.Checks, check{name, result, detail})
	c.OK = c.OK && result != resultFail
}

// passed adds a failed check for an error.
func (c *checkup) passed(name string, err error) bool {
	if err != nil {
		c.add(name, resultFail, err.Error())
	}
	return err == nil
}

func (a *app) doctor(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"-h", "--help", "-help"}, args[0]) {
		return a.print(doctorUsage)
	}
	isJSON := func(arg string) bool { return arg == "--json" || arg == "-json" }
	asJSON := slices.ContainsFunc(args, isJSON)
	args = slices.DeleteFunc(slices.Clone(args), isJSON)
	if programs := dialect.Peek(args, a.sys).Programs; len(programs) == 0 || len(programs[0].Argv) == 0 {
		args = append(args, "sh") // as behind a script, the loaded MPI is surveyed
	}
	l, err := a.readCommandLine(args)
	if err != nil {
		return err
	}
	c := &checkup{Version: version(), OK: true}
	l.examine(c)

	text := string(indentedJSON(c))
	if !asJSON {
		rows := [][]string{{"CHECK", "RESULT", "DETAIL"}}
		for _, row := range c.Checks {
			rows = append(rows, []string{row.Check, row.Result, strings.ReplaceAll(row.Detail, "\n", "\n\t\t")})
		}
		text = versionLine() + columns(rows)
	}
	if err := a.print(text); err != nil || c.OK {
		return err
	}
	return exitStatus(1)
}

func (l *launch) examine(c *checkup) {
	if err := l.findHosts(); err != nil {
		c.add(l.failedStage(), resultFail, err.Error())
		return
	}
	names := make([]string, len(l.hosts))
	everyHost := make([]int, len(l.hosts))
	for i, host := range l.hosts {
		names[i], everyHost[i] = host.Name, i
	}
	c.add("scheduler", resultPass, strings.TrimSpace(string(l.allocation.Scheduler)+" "+l.allocation.JobID)+", hosts "+hostlist.Fold(names))
	for _, finding := range schedulers.Named(l.allocation.Scheduler).Check(l.sys, l.allocation) {
		c.add("scheduler", map[bool]string{false: resultPass, true: resultWarn}[finding.Warning], finding.Text)
	}
	c.add("mode", resultPass, withReason(string(l.mode), l.modeReason)+", dialect "+string(l.request.Dialect))
	if l.allocation.OnlyTasks {
		c.addSurveys([]string{l.sys.Hostname}, []*link.Greeting{l.local})
		l.examineRules(c, nil)
		c.add("wire-up", resultSkip, "the scheduler starts the ranks here, and no agent can")
		return
	}

	l.request.Timeout, l.request.Stdin = l.settings.connect*2+doctorLimit, job.RankChoice{}
	// The job's own output files may hold its results.
	l.request.Output, l.request.ReportBindings = job.Output{}, false
	running := l.newJob()
	defer l.closeJob(running)
	began := time.Now()
	greetings, err := running.Reach(everyHost)
	if !c.passed("bootstrap", err) {
		return
	}
	c.add("bootstrap", resultPass, fmt.Sprintf("%s reached %s in %s", l.bootstrapFor(everyHost), hostlist.Fold(names), since(began)))
	c.addSurveys(names, greetings)
	l.examineRules(c, greetings)

	began = time.Now()
	if c.passed("wire-up", l.wireUp(running)) {
		c.add("wire-up", resultPass, fmt.Sprintf("one rank on each of %s passed a PMI fence in %s", hostlist.Fold(names), since(began)))
	}
}

// failedStage names the check at which findHosts stopped.
func (l *launch) failedStage() string {
	switch {
	case l.hosts == nil:
		return "scheduler"
	case l.rules == nil:
		return "rules"
	}
	return "survey"
}

func since(began time.Time) time.Duration { return time.Since(began).Round(100 * time.Microsecond) }

// addSurveys adds a row for each group of equal hosts.
func (c *checkup) addSurveys(names []string, greetings []*link.Greeting) {
	var order []check
	hosts := map[check][]string{}
	for i, greeting := range greetings {
		row := describeHost(greeting)
		if hosts[row] == nil {
			order = append(order, row)
		}
		hosts[row] = append(hosts[row], names[i])
	}
	for _, row := range order {
		c.add("survey", row.Result, hostlist.Fold(hosts[row])+": "+row.Detail)
	}
}

func describeHost(greeting *link.Greeting) check {
	facts, result := greeting.Facts, resultPass
	parts := []string{facts.Arch, fmt.Sprintf("CPUs: %d", len(facts.Topology.CPUs)), fmt.Sprintf("GPUs: %d", len(facts.GPUs))}
	for _, port := range facts.Fabrics {
		state := "active"
		if !port.Active {
			state = withReason("down", port.Trouble)
		}
		parts = append(parts, fmt.Sprintf("%s %s:%d %s", port.Fabric, port.Device, port.Number, state))
	}
	if len(facts.Fabrics) == 0 {
		parts = append(parts, "no fast network")
	}
	if facts.Limits.LockedMemory {
		parts = append(parts, fmt.Sprintf("locked memory %d KiB", facts.Limits.LockedBytes>>10))
	}
	lines := []string{strings.Join(parts, ", ")}
	for i, program := range facts.Programs {
		if problem := greeting.Problems[i]; problem.Status != 0 {
			result, lines = resultFail, append(lines, problem.Text)
			continue
		}
		lines = append(lines, "MPI: "+describeFlavor(flavorOf(facts.Programs[i:i+1])))
		lines = slices.Concat(lines, describeLibrary("UCX", program.UCX), describeLibrary("libfabric", program.Libfabric))
		if len(program.Missing) > 0 {
			result, lines = resultFail, append(lines, "missing libraries: "+strings.Join(program.Missing, ", "))
		}
	}
	return check{Result: result, Detail: strings.Join(lines, "\n")}
}

func describeLibrary(name string, library job.Library) []string {
	if library.Path == "" {
		return nil
	}
	return []string{withReason(strings.TrimSpace(name+": "+library.Version), library.Path)}
}

func (l *launch) examineRules(c *checkup, greetings []*link.Greeting) {
	if !c.OK {
		c.add("rules", resultSkip, "the survey failed")
		return
	}
	d, err := l.decide(greetings)
	if !c.passed("rules", err) {
		return
	}
	sets := []string{"nothing to set"}
	if len(d.Env) > 0 {
		sets = nil
	}
	for _, set := range d.Env {
		sets = append(sets, withReason(set.Name+"="+set.Value, set.Rule))
	}
	c.add("rules", resultPass, strings.Join(sets, "\n"))
	for _, warning := range d.Warnings {
		c.add("rules", resultWarn, warning)
	}
}

// wireUp runs each agent's own binary as one rank.
func (l *launch) wireUp(running *launcher.Job) error {
	world := &job.World{
		Name: "doctor", Dialect: job.DialectHydra, Flavor: job.Flavor{Name: job.FlavorMPICH, Linked: true},
		Programs: []job.Program{{Argv: []string{ownExecutable, helloEntry}, Dir: "/"}},
	}
	var ranks []job.Rank
	for host := range l.hosts {
		ranks = append(ranks, job.Rank{Host: host})
	}
	world.RankMap = job.NewRankMap(ranks, l.hosts)
	outcome, err := running.Run(world, nil)
	if err == nil && len(outcome.Failures) > 0 {
		err = errors.New(describeFailure(outcome.Failures[0], nil))
	}
	return err
}
