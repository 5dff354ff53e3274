// Package survey looks at the host that it runs on: its CPUs, GPUs and networks, and whether a job's
// programs can run there.
package survey

import (
	"cmp"
	"fmt"

	"mpishim/internal/machine"
	"mpishim/job"
)

// Host surveys this host for the programs, whose ranks would inherit what inherited gives.
func Host(sys machine.System, probe job.Probe, programs []job.Program, inherited func(job.Program) job.Env) job.Survey {
	var result job.Survey
	type resolved struct {
		job.ProbeProgram
		job.Problem
	}
	// An app file may have thousands of programs that differ in nothing that a survey looks at.
	type start struct {
		name, dir string
		options   int
	}
	known, numbers := map[start]resolved{}, map[string]int{}
	var previous job.Program
	var key start
	var surveyed job.Env
	for i, program := range programs {
		if i == 0 || !sameOptions(program, previous) {
			surveyed = program.Env.Only(job.SurveyedVariables())
			options := fmt.Sprintf("%q %q %q %t %d", surveyed, program.Path, program.Unset, program.LoginEnv, program.OtherDir)
			numbers[options] = cmp.Or(numbers[options], len(numbers)+1)
			key.options = numbers[options]
		}
		previous = program
		program.Env, key.name, key.dir = surveyed, program.Argv[0], program.Dir
		found, seen := known[key]
		if !seen {
			found.ProbeProgram, found.Problem = Resolve(sys, program, inherited(program))
			known[key] = found
		}
		if found.Argv = program.Argv; program.Preloaded || program.InScratch && found.Status == 0 {
			found.Problem = job.Problem{} // the host needs neither the folder nor a copy of its own
		}
		probe.Programs = append(probe.Programs, found.ProbeProgram)
		result.Problems = append(result.Problems, found.Problem)
	}
	if len(probe.Programs) > 0 {
		// The GPUs to share out are those that the ranks will see.
		devices := job.DeviceVariables()
		sys.Env = sys.Env.Without(devices).With(probe.Programs[0].Env.Only(devices)...)
	}
	if probe.WantsPort {
		result.FreePort = freePort()
	}
	facts, err := factsOf(sys, probe)
	if result.Facts = &facts; err != nil {
		result.Fault = job.Problem{Status: job.StatusOf(err), Text: err.Error()}
	}
	return result
}

func sameOptions(a, b job.Program) bool {
	return job.Same(a.Env, b.Env) && job.Same(a.Path, b.Path) && job.Same(a.Unset, b.Unset) && a.LoginEnv == b.LoginEnv && a.OtherDir == b.OtherDir
}
