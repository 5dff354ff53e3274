package pmix

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
)

func (r *request) readSpawn() func() {
	common := r.infos()
	programs := list(&r.decoder, func(d *decoder) job.SpawnProgram { return d.program(common) })
	return func() {
		r.rank.Spawn(programs, nil, func(world string, ok bool) {
			if !ok {
				r.reply(message(nil).status(statusNotLaunched).item().string(""))
				return
			}
			r.reply(success().item().string(world))
		})
	}
}

// program reads an app, to which the spawn's common directives apply before its own.
func (d *decoder) program(common infos) job.SpawnProgram {
	command := d.string()
	argv := repeat(d, d.native(), (*decoder).string)
	env := repeat(d, d.uint(4), (*decoder).string)
	cwd := d.string()
	program := job.SpawnProgram{Argv: slices.Insert(argv[min(1, len(argv)):], 0, command), Count: int(int32(d.native()))}
	for _, directive := range slices.Concat(common, repeat(d, d.native(), (*decoder).info)) {
		if directive.kind != typeBool || directive.number != 0 {
			mpi.ApplySpawnKey(&program, directive.key, directive.text)
		}
	}
	if program.Dir = cmp.Or(program.Dir, cwd); !filepath.IsAbs(program.Dir) && filepath.IsAbs(cwd) {
		program.Dir = filepath.Join(cwd, program.Dir)
	}
	program.Env = slices.DeleteFunc(append(env, program.Env...), func(entry string) bool { return !strings.Contains(entry, "=") })
	return program
}
