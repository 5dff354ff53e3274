package commands

import (
	"errors"
	"slices"
	"time"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/plan"
	"mpishim/report"
	"mpishim/survey"
)

const doctorUsage = `Usage: mpishim doctor [--json] [mpirun options] [PROGRAM]

Checks that mpirun is mpishim. Checks the scheduler, reaches every host of the allocation or host list,
surveys each for PROGRAM, applies the rules, and wires up one small PMI rank on each host.
PROGRAM is read, never run.
`

// doctorLimit bounds the checks, beyond the time that the hosts may take to connect.
const doctorLimit = time.Minute

func (a *app) doctor(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"-h", "--help", "-help"}, args[0]) {
		return a.Print(doctorUsage)
	}
	isJSON := func(arg string) bool { return arg == "--json" || arg == "-json" }
	asJSON := slices.ContainsFunc(args, isJSON)
	args = slices.DeleteFunc(slices.Clone(args), isJSON)
	if programs := dialect.Peek(args, a.sys).Programs; len(programs) == 0 || len(programs[0].Argv) == 0 {
		args = append(args, "sh") // as behind a script, the loaded MPI is surveyed
	}
	command, err := plan.Read(a.sys, a.self, args)
	if err != nil {
		return err
	}
	checkup := &report.Checkup{OK: true}
	checkup.AddPath(a.sys, a.self)
	resources, err := command.Allocate()
	if checkup.Passed("scheduler", err) {
		draft, err := plan.NewDraft(command, resources)
		if failed, ok := errors.AsType[*plan.StageError](err); ok {
			checkup.Passed(failed.Stage, err)
		} else {
			a.examine(checkup, draft)
		}
	}
	return a.Checkup(checkup, asJSON)
}

func (a *app) examine(checkup *report.Checkup, draft *plan.Draft) {
	checkup.AddDraft(draft)
	if draft.Allocation.OnlyTasks {
		checkup.AddSurveys([]job.Host{{Name: a.sys.Hostname}}, []*job.Survey{draft.Here()})
		examineRules(checkup, draft, nil)
		checkup.Skip("wire-up", "the scheduler starts the ranks here, and no agent can")
		return
	}
	// The job's own output files may hold its results.
	request := draft.Request
	request.Timeout, request.Stdin = draft.Connect()*2+doctorLimit, job.RankChoice{}
	request.Output, request.ReportBindings = job.Output{}, false
	agents := a.openAgents(draft, request, nil, a.newLog(draft.Settings.Log), false)
	defer agents.close()
	everyHost, ranks := make([]int, len(draft.Hosts)), make([]job.Rank, len(draft.Hosts))
	for host := range draft.Hosts {
		everyHost[host], ranks[host].Host = host, host
	}
	began := time.Now()
	surveys, err := agents.Reach(everyHost)
	if !checkup.Passed("bootstrap", err) {
		return
	}
	checkup.AddReached(draft.BootstrapFor(everyHost), draft.Hosts, time.Since(began))
	checkup.AddSurveys(draft.Hosts, surveys)
	examineRules(checkup, draft, surveys)
	began = time.Now()
	// Each agent's own binary is one rank.
	outcome, err := agents.Run(&job.World{
		Name: "doctor", Dialect: job.DialectHydra, Flavor: job.Flavor{Name: job.FlavorMPICH, Linked: true},
		Programs: []job.Program{{Argv: []string{survey.OwnExecutable, helloEntry}, Dir: "/", PMISocket: true}}, RankMap: job.NewRankMap(ranks, draft.Hosts),
	}, nil)
	if checkup.Passed("wire-up", err) {
		checkup.AddWireUp(draft.Hosts, outcome, time.Since(began))
	}
}

func examineRules(checkup *report.Checkup, draft *plan.Draft, surveys []*job.Survey) {
	if !checkup.OK {
		checkup.Skip("rules", "the survey failed")
	} else if decided, _, err := draft.Make(surveys); checkup.Passed("rules", err) {
		checkup.AddPlan(&decided.Plan)
	}
}
