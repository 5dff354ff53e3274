package agent

import (
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/mpi"
	"mpishim/survey"
)

func (j *hostJob) greet() {
	greeting := j.Local()
	if j.rankEnv = j.Inheritance.Env; j.remote {
		j.loginEnv = mpi.Scrub(j.System.Env)
		j.rankEnv = j.Inheritance.On(j.loginEnv)
	}
	if greeting == nil {
		greeting = new(survey.Host(j.System, j.Probe, j.Programs, j.inherited))
		greeting.Digest = link.DigestOf(greeting.Facts)
	}
	j.facts = greeting.Facts
	j.send(*greeting)
}

// inherited is the environment that a program's ranks get on this host before their own variables.
func (j *hostJob) inherited(program job.Program) job.Env {
	if j.remote && program.LoginEnv {
		return j.loginEnv
	}
	return j.rankEnv
}
