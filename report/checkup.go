package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"mpishim/internal/hostlist"
	"mpishim/internal/machine"
	"mpishim/internal/shell"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/plan"
	"mpishim/schedulers"
)

// The results of a check.
const (
	resultPass = "pass"
	resultWarn = "warn"
	resultFail = "fail"
	resultSkip = "skip"
)

type check struct {
	Check  string `json:"check"`
	Result string `json:"result"`
	Detail string `json:"detail"`
}

// A Checkup is the findings of "mpishim doctor". It starts with OK set.
type Checkup struct {
	Version string  `json:"version"`
	OK      bool    `json:"ok"`
	Checks  []check `json:"checks"`
}

func (c *Checkup) add(name, result, detail string) {
	c.Checks = append(c.Checks, check{name, result, detail})
	c.OK = c.OK && result != resultFail
}

// Passed adds a failed check for an error.
func (c *Checkup) Passed(name string, err error) bool {
	if err != nil {
		c.add(name, resultFail, err.Error())
	}
	return err == nil
}

// AddPath says whether the launchers' names lead to us. self is our executable.
func (c *Checkup) AddPath(sys machine.System, self string) {
	mpirun := mpi.OnPath(sys, "mpirun", self)
	if mpirun.Ours == "" {
		c.add("PATH", resultWarn, "mpishim's mpirun is not on PATH, so scripts get "+cmp.Or(mpirun.Other, "none")+"; run \"module load mpishim\"")
		return
	}
	names := []string{"mpirun", "mpiexec"}
	for _, alias := range mpi.Aliases() {
		names = append(names, alias.Name)
	}
	var shadows []string
	for _, name := range names {
		if found := mpi.OnPath(sys, name, self); found.OtherFirst && found.Ours != "" {
			shadows = append(shadows, found.Other)
		}
	}
	if shadows == nil {
		c.add("PATH", resultPass, "mpirun is "+mpirun.Ours)
		return
	}
	c.add("PATH", resultWarn, fmt.Sprintf("another launcher shadows mpishim's: %s\n"+
		"load mpishim after any script that changes PATH, such as Intel's setvars.sh, or run: export PATH=%s:$PATH",
		strings.Join(shadows, ", "), shell.Words([]string{path.Dir(mpirun.Ours)})))
}

// AddDraft adds what is known before any host is reached.
func (c *Checkup) AddDraft(d *plan.Draft) {
	c.add("scheduler", resultPass, strings.TrimSpace(string(d.Allocation.Scheduler)+" "+d.Allocation.JobID)+", hosts "+foldedHosts(d.Hosts))
	for _, finding := range schedulers.Named(d.Allocation.Scheduler).Check(d.Sys, d.Allocation) {
		c.add("scheduler", map[bool]string{false: resultPass, true: resultWarn}[finding.Warning], finding.Text)
	}
	c.add("mode", resultPass, withReason(string(d.Mode), d.ModeReason)+", dialect "+string(d.Request.Dialect))
}

// AddReached says that all hosts have answered.
func (c *Checkup) AddReached(bootstrap string, hosts []job.Host, took time.Duration) {
	c.add("bootstrap", resultPass, fmt.Sprintf("%s reached %s in %s", bootstrap, foldedHosts(hosts), took.Round(100*time.Microsecond)))
}

// AddPlan adds what the rules have set and warned of.
func (c *Checkup) AddPlan(p *job.Plan) {
	var sets []string
	for _, set := range p.Env {
		sets = append(sets, withReason(set.Name+"="+set.Value, set.Rule))
	}
	for _, effect := range p.Effects {
		label, text := describeEffect(effect)
		sets = append(sets, withReason(strings.ToLower(label)+" "+text, effect.Rule))
	}
	c.add("rules", resultPass, cmp.Or(strings.Join(sets, "\n"), "nothing to set"))
	for _, warning := range p.Warnings {
		c.add("rules", resultWarn, warning)
	}
}

// AddWireUp says how the ranks that test PMI have ended.
func (c *Checkup) AddWireUp(hosts []job.Host, outcome job.Outcome, took time.Duration) {
	if len(outcome.Failures) > 0 {
		c.add("wire-up", resultFail, describeFailure(outcome.Failures[0], nil))
		return
	}
	c.add("wire-up", resultPass, fmt.Sprintf("one rank on each of %s passed a PMI fence in %s", foldedHosts(hosts), took.Round(100*time.Microsecond)))
}

// Skip adds a check that could not be made.
func (c *Checkup) Skip(name, reason string) { c.add(name, resultSkip, reason) }

func foldedHosts(hosts []job.Host) string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Name
	}
	return hostlist.Fold(names)
}

// AddSurveys adds a row for each group of equal hosts.
func (c *Checkup) AddSurveys(surveyed []job.Host, surveys []*job.Survey) {
	var order []check
	hosts := map[check][]string{}
	for i, survey := range surveys {
		row := describeHost(survey)
		if hosts[row] == nil {
			order = append(order, row)
		}
		hosts[row] = append(hosts[row], surveyed[i].Name)
	}
	for _, row := range order {
		c.add("survey", row.Result, hostlist.Fold(hosts[row])+": "+row.Detail)
	}
}

func describeHost(survey *job.Survey) check {
	facts, result := survey.Facts, resultPass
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
		if problem := survey.Problems[i]; problem.Status != 0 {
			result, lines = resultFail, append(lines, problem.Text)
			continue
		}
		flavor := job.FlavorOf(facts.Programs[i : i+1])
		lines = append(lines, "MPI: "+describeFlavor(flavor, job.IsGuess(flavor, facts.Programs[i:i+1])))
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

// Checkup prints the checks. Its error is status 1 if one failed.
func (c *Console) Checkup(checkup *Checkup, asJSON bool) error {
	checkup.Version = c.Version
	text := string(indentedJSON(checkup))
	if !asJSON {
		rows := [][]string{{"CHECK", "RESULT", "DETAIL"}}
		for _, row := range checkup.Checks {
			rows = append(rows, []string{row.Check, row.Result, strings.ReplaceAll(row.Detail, "\n", "\n\t\t")})
		}
		text = c.VersionLine() + columns(rows)
	}
	if err := c.Print(text); err != nil || checkup.OK {
		return err
	}
	return ExitStatus(1)
}
