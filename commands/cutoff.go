package commands

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/wrapper"
)

// initFaults lies between the page faults of a small program that exits before MPI_Init, 330 to 930
// with eight libraries, and those of one that calls it, 1,500 to 5,000.
const initFaults = 1200

const cutOffRemedy = "a wrapper or container may clear their environment (keep PMI*, OMPI_* and MPI*),\n" +
	"or this library needs its own launcher: try --shim-mode vendor, or --shim-mode direct"

func noContact(world *job.World, outcome job.Outcome) bool {
	return len(world.Ranks) > 1 && !job.AnyContact(outcome.Progress)
}

// ranCutOff reports whether an MPI program ran as many worlds of one. Such ranks tell us nothing, so
// this goes by what can be seen from outside, and spares a program that has left before MPI_Init or
// only happens to load an MPI.
func ranCutOff(sys job.System, world *job.World, outcome job.Outcome) bool {
	beforeInit := func(used job.Usage) bool { return used.PageFaults < initFaults }
	if !noContact(world, outcome) || slices.ContainsFunc(outcome.Usage, beforeInit) || asksAboutItself(world) {
		return false
	}
	if seen := outcome.Sighting; seen.Cleared || callsInit(sys, seen.Program) {
		return true
	}
	first := world.Programs[0]
	sys.Env, sys.Dir = sys.Env.With(first.Env...), first.Dir
	find := func(name string) string {
		file, _ := sys.LookIn(name, slices.Concat(first.Path, strings.Split(sys.Env.Get("PATH"), ":"), []string{""}))
		return file
	}
	command := wrapper.Read(sys, job.ProbeProgram{Argv: first.Argv, Path: find(first.Argv[0]), Dir: sys.Dir, Env: sys.Env})
	return world.Flavor.Linked && callsInit(sys, command.Program) ||
		slices.ContainsFunc(command.ClearedWords(), func(word string) bool { return callsInit(sys, find(word)) })
}

func asksAboutItself(world *job.World) bool {
	return slices.ContainsFunc(world.Programs[0].Argv[1:], func(word string) bool {
		return slices.Contains([]string{"h", "?", "help", "usage", "V", "version"}, strings.TrimLeft(word, "-"))
	})
}

// callsInit reports whether an executable names one of the calls that start MPI.
func callsInit(sys job.System, name string) bool {
	if name == "" {
		return false
	}
	file, err := sys.FS.Open(sys.FSName(name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	reader, _ := file.(io.ReaderAt)
	program, err := elf.NewFile(reader)
	if err != nil {
		return false
	}
	for _, table := range []string{".dynstr", ".strtab"} {
		if section := program.Section(table); section != nil {
			names, _ := section.Data()
			for _, call := range []string{"MPI_Init\x00", "MPI_Init_thread\x00", "MPI_Session_init\x00", "mpi_init_"} {
				if bytes.Contains(names, []byte(call)) {
					return true
				}
			}
		}
	}
	return false
}

func cutOffFailure(world *job.World, outcome job.Outcome) job.Failure {
	return job.Failure{Kind: job.FailedCutOff, Text: fmt.Sprintf(
		"the program %s, but none of its %d ranks contacted the launcher, so each ran alone as rank 0 of 1\n%s",
		usesMPI(world, outcome), len(world.Ranks), cutOffRemedy)}
}

func usesMPI(world *job.World, outcome job.Outcome) string {
	switch {
	case world.Flavor.Linked:
		return "links " + describeFlavor(world.Flavor)
	case outcome.Sighting.Library != "":
		return "loaded " + outcome.Sighting.Library
	}
	return "uses MPI"
}

// separateWorlds warns of ranks that have an MPI and never spoke to us, where that is not a failure of its own.
func separateWorlds(d *decision, outcome job.Outcome) []string {
	world := &d.World
	if d.Mode != job.ModeNative || !noContact(world, outcome) || asksAboutItself(world) || !world.Flavor.Linked && outcome.Sighting.Library == "" {
		return nil
	}
	return []string{fmt.Sprintf("warning: the program %s, but none of its %d ranks contacted the launcher\n"+
		"if they called MPI_Init, each ran alone as rank 0 of 1: %s", usesMPI(world, outcome), len(world.Ranks), cutOffRemedy)}
}
