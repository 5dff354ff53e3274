package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/mpi"
	"mpishim/wrapper"
)

// initFaults lies between the page faults of a small program that exits before MPI_Init, 330 to 930
// with eight libraries, and those of one that calls it, 1,500 to 5,000.
const initFaults = 1200

// smallProgram is more than the symbol names of a compiled wrapper take.
const smallProgram = 8 << 10

const cutOffRemedy = "a wrapper or container may clear their environment (keep PMI*, OMPI_* and MPI*),\n" +
	"or this library needs its own launcher: try --shim-mode vendor, or --shim-mode direct"

func noContact(world *job.World, outcome job.Outcome) bool {
	return world.Size() > 1 && !job.AnyContact(outcome.Progress)
}

// ranCutOff reports whether an MPI program ran as many worlds of one. Ranks that kept our variables and
// never spoke to us have not called MPI_Init, so a job fails only where something could take those away.
func ranCutOff(sys machine.System, world *job.World, outcome job.Outcome) bool {
	if !noContact(world, outcome) || outcome.FewestPageFaults < initFaults {
		return false
	}
	return slices.ContainsFunc(world.Programs, func(program job.Program) bool {
		return !asksAboutItself(program) && (outcome.Sighting.Cleared || losesVariables(sys, program) ||
			losesVariables(sys, job.Program{Argv: []string{outcome.Sighting.Program}, Dir: program.Dir}))
	})
}

// losesVariables reports whether a command runs an MPI program behind something that clears the environment.
func losesVariables(sys machine.System, program job.Program) bool {
	sys.Env, sys.Dir = sys.Env.With(program.Env...), program.Dir
	find := func(name string) string {
		file, _ := sys.LookIn(name, slices.Concat(program.Path, strings.Split(sys.Env.Get("PATH"), ":"), []string{""}))
		return file
	}
	startsMPI := func(word string) bool {
		return namesAny(mpi.SymbolNames(sys, find(word)), "MPI_Init\x00", "MPI_Init_thread\x00", "MPI_Session_init\x00", "mpi_init_")
	}
	command := wrapper.Read(sys, job.ProbeProgram{Argv: program.Argv, Path: find(program.Argv[0]), Dir: sys.Dir, Env: sys.Env})
	names := mpi.SymbolNames(sys, command.Program)
	// A large program names such calls for the sake of its children.
	clears := len(names) < smallProgram && namesAny(names, "clearenv\x00", "unsetenv\x00", "environ\x00", "execve\x00", "execle\x00")
	return slices.ContainsFunc(command.ClearedWords(), startsMPI) || clears && slices.ContainsFunc(program.Argv, startsMPI)
}

// asksAboutItself reports whether the last argument asks for help or the version.
func asksAboutItself(program job.Program) bool {
	last := strings.TrimLeft(program.Argv[len(program.Argv)-1], "-")
	return len(program.Argv) > 1 && slices.Contains([]string{"h", "?", "help", "usage", "V", "version"}, last)
}

func namesAny(names []byte, wanted ...string) bool {
	return slices.ContainsFunc(wanted, func(name string) bool { return bytes.Contains(names, []byte(name)) })
}

func cutOffFailure(world *job.World, outcome job.Outcome) job.Failure {
	return job.Failure{Kind: job.FailedCutOff, Text: fmt.Sprintf(
		"the program %s, but none of its %d ranks contacted the launcher, so each ran alone as rank 0 of 1\n%s",
		usesMPI(world, outcome), world.Size(), cutOffRemedy)}
}

func usesMPI(world *job.World, outcome job.Outcome) string {
	switch {
	case world.Flavor.Linked:
		return "links " + describeFlavor(world.Flavor, false)
	case outcome.Sighting.Library != "":
		return "loaded " + outcome.Sighting.Library
	}
	return "uses MPI"
}

// separateWorlds warns of ranks that have an MPI and never spoke to us, where that is not a failure of its own.
func separateWorlds(p *job.Plan, outcome job.Outcome) []string {
	world := &p.World
	if p.Mode != job.ModeNative || !noContact(world, outcome) || asksAboutItself(world.Programs[0]) || !world.Flavor.Linked && outcome.Sighting.Library == "" {
		return nil
	}
	return []string{fmt.Sprintf("warning: the program %s, but none of its %d ranks contacted the launcher\n"+
		"if they called MPI_Init, each ran alone as rank 0 of 1: %s", usesMPI(world, outcome), world.Size(), cutOffRemedy)}
}
