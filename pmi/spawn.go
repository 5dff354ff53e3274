package pmi

import (
	"slices"

	"mpishim/job"
)

// Spawn starts a new world and passes on its name. The user is told why one fails, since no protocol
// carries the reason to the program.
func (r *Rank) Spawn(programs []job.SpawnProgram, preput []job.KeyValue, done func(world string, ok bool)) {
	finish := func(a *Answer) {
		if a.Status != OK {
			r.Warn("MPI_Comm_spawn failed: " + a.Text)
			done("", false)
			return
		}
		done(a.Text, true)
	}
	programs = slices.DeleteFunc(programs, func(p job.SpawnProgram) bool { return p.Count == 0 })
	if len(programs) == 0 || slices.ContainsFunc(programs, unusable) {
		finish(&Answer{Status: Failed, Text: "it needs a program and a number of processes above 0"})
		return
	}
	for _, warning := range programs[0].Warnings {
		r.Warn(warning)
	}
	r.host.ask(&Up{Spawn: &job.Spawn{Parent: r.ID, Programs: programs, Preput: preput}}, finish)
}

func unusable(p job.SpawnProgram) bool {
	return p.Count < 0 || len(p.Argv) == 0 || p.Argv[0] == ""
}
