package agent

import (
	"fmt"
	"strconv"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/rank"
	"mpishim/mpi"
)

func (j *hostJob) greet() {
	greeting := j.Local()
	if j.rankEnv = j.Inheritance.Env; j.remote {
		j.loginEnv = mpi.Scrub(j.System.Env)
		j.rankEnv = j.Inheritance.On(j.loginEnv)
	}
	if greeting == nil {
		greeting = new(Greet(j.Tools, j.Probe, j.Programs, j.inherited))
		greeting.Digest = link.DigestOf(greeting.Facts)
	}
	j.facts = greeting.Facts
	j.send(*greeting)
}

// Greet surveys this host for the programs, whose ranks would inherit what inherited gives.
func Greet(tools Tools, probe job.Probe, programs []job.Program, inherited func(job.Program) job.Env) link.Greeting {
	var greeting link.Greeting
	type resolved struct {
		job.ProbeProgram
		link.Problem
	}
	known := map[string]resolved{}
	var own, surveyed job.Env
	for _, program := range programs {
		// An app file may have thousands of programs that differ in nothing that a survey looks at.
		if !job.Same(own, program.Env) {
			own, surveyed = program.Env, program.Env.Only(job.SurveyedVariables())
		}
		program.Env = surveyed
		key := fmt.Sprintf("%q", []any{program.Argv[0], program.Dir, program.Path, program.Env, program.Unset, strconv.FormatBool(program.LoginEnv)})
		found, seen := known[key]
		if !seen {
			found.ProbeProgram, found.Problem = rank.Resolve(tools.System, program, inherited(program))
			known[key] = found
		}
		found.Argv = program.Argv
		probe.Programs = append(probe.Programs, found.ProbeProgram)
		greeting.Problems = append(greeting.Problems, found.Problem)
	}
	if len(probe.Programs) > 0 {
		// The GPUs to share out are those that the ranks will see.
		devices := job.DeviceVariables()
		tools.System.Env = tools.System.Env.Without(devices).With(probe.Programs[0].Env.Only(devices)...)
	}
	facts, err := tools.Survey(tools.System, probe)
	if greeting.Facts = &facts; err != nil {
		greeting.Fault = link.Problem{Status: job.StatusOf(err), Text: err.Error()}
	}
	return greeting
}

// inherited is the environment that a program's ranks get on this host before their own variables.
func (j *hostJob) inherited(program job.Program) job.Env {
	if j.remote && program.LoginEnv {
		return j.loginEnv
	}
	return j.rankEnv
}
