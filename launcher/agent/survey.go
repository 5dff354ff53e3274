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
		greeting = new(j.survey())
		greeting.Digest = link.DigestOf(greeting.Facts)
	}
	j.facts = greeting.Facts
	j.send(*greeting)
}

// survey reads the host's CPUs only for the first of a pool's jobs. On a large host that is most of its cost.
func (j *hostJob) survey() job.Survey {
	probe := j.Probe
	usual := probe.Sysroot == "" && probe.Topology == "" && !probe.AnyCPU
	if known := j.topology.Load(); known != nil && usual {
		probe.Known = *known
	}
	found := survey.Host(j.System, probe, j.Programs, j.inherited)
	if usual && found.Fault.Status == 0 {
		j.topology.Store(&found.Facts.Topology)
	}
	return found
}

// inherited is the environment that a program's ranks get on this host before their own variables.
func (j *hostJob) inherited(program job.Program) job.Env {
	if j.remote && program.LoginEnv {
		return j.loginEnv
	}
	return j.rankEnv
}
