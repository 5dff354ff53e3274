package commands

import (
	"os"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/launcher/process"
	"mpishim/launcher/wireup"
	"mpishim/placement"
)

// rankEntry is the first argument of a supervisor: this binary, started by a foreign launcher for one rank.
const rankEntry = "--shim-rank"

func runRank(words []string) int {
	a := &app{name: ownName, processes: process.NewTable(), stderr: os.Stderr}
	defer a.processes.Close()
	err := a.lookAround(false)
	var instructions *foreign.Instructions
	if err == nil {
		instructions, err = foreign.DecodeInstructions(a.sys.Env)
	}
	if err != nil {
		a.say(err.Error())
		return job.StatusLaunch
	}
	return a.keep(instructions, words)
}

// runSweep is this binary after the death of an agent or supervisor: see process.Sweeper.
func runSweep() int {
	process.Sweep()
	wireup.RemoveAbandoned(os.Environ())
	return 0
}

// keep runs one rank and returns its status.
func (a *app) keep(instructions *foreign.Instructions, words []string) int {
	supervisor := foreign.Supervisor{
		Instructions: instructions, Sys: a.sys, Name: a.name, Words: words, Awaited: notices{a}.Awaited,
		Topology: func() (job.Topology, error) { return surveyTopology(a.sys, a.sys.FS, job.Probe{}) },
		BindingReport: func(rank int, topology job.Topology, cpus intset.Set) string {
			return placement.BindingReport(instructions.Dialect, a.sys.Hostname, rank, os.Getpid(), topology, cpus)
		},
	}
	return supervisor.Supervise(a.processes)
}
