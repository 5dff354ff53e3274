package commands

import (
	"os"

	"mpishim/job"
	"mpishim/launcher/foreign"
	"mpishim/launcher/process"
	"mpishim/launcher/wireup"
	"mpishim/placement"
)

// rankEntry is the first argument of a keeper: this binary, started by a foreign launcher for one rank.
const rankEntry = "--shim-rank"

func runRank(words []string) int {
	a := &app{name: ownName, processes: process.NewTable(), stderr: os.Stderr}
	defer a.processes.Close()
	err := a.lookAround(false)
	var brief *foreign.Brief
	if err == nil {
		brief, err = foreign.DecodeBrief(a.sys.Env)
	}
	if err != nil {
		a.say(err.Error())
		return job.StatusLaunch
	}
	return a.keep(brief, words)
}

// runSweep is this binary after the death of an agent or keeper: see process.Sweeper.
func runSweep() int {
	process.Sweep()
	wireup.Sweep(os.Environ())
	return 0
}

// keep runs one rank and returns its status.
func (a *app) keep(brief *foreign.Brief, words []string) int {
	keeper := foreign.Keeper{
		Brief: brief, Sys: a.sys, Name: a.name, Words: words, Awaited: notices{a}.Awaited,
		Topology: func() (job.Topology, error) { return surveyTopology(a.sys, a.sys.FS, job.Probe{}) },
		BindingReport: func(rank int, topology job.Topology, cpus job.IntSet) string {
			return placement.BindingReport(brief.Dialect, a.sys.Hostname, rank, os.Getpid(), topology, cpus)
		},
	}
	return keeper.Keep(a.processes)
}
