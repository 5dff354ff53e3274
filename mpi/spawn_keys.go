package mpi

import (
	"path/filepath"
	"slices"

	"mpishim/job"
)

// A SpawnKey is an info key of MPI_Comm_spawn that some library or its launcher reads.
type SpawnKey struct {
	Name string
	// PMIx is the key into which Open MPI turns it.
	PMIx string
	// Apply is nil for a key that asks nothing of us.
	Apply func(program *job.SpawnProgram, value string)
	// Lacking, unless empty, tells the user what we do instead.
	Lacking string
}

// SpawnKeys lists them all. They come from Hydra's pmiserv_spawn.c, Intel's launcher and Open MPI's dpm.c.
func SpawnKeys() []SpawnKey {
	type program = job.SpawnProgram
	hosts := func(p *program, list string) { p.Hosts = list }
	file := func(p *program, name string) { p.HostFile = name }
	option := func(name, prefix string) func(*program, string) {
		return func(p *program, value string) { p.Options = append(p.Options, name, prefix+value) }
	}
	return []SpawnKey{
		{Name: "host", PMIx: "pmix.host", Apply: hosts},
		{Name: "hosts", Apply: hosts},
		{Name: "hostfile", PMIx: "pmix.hostfile", Apply: file},
		{Name: "machinefile", Apply: file},
		{Name: "add-host", PMIx: "pmix.addhost", Apply: func(p *program, list string) { p.Hosts, p.AddsHosts = list, true }},
		{Name: "add-hostfile", PMIx: "pmix.addhostfile", Apply: func(p *program, name string) { p.HostFile, p.AddsHosts = name, true }},
		{Name: "wdir", PMIx: "pmix.wdir", Apply: func(p *program, dir string) { p.Dir = dir }},
		{Name: "path", Apply: func(p *program, list string) { p.Path = filepath.SplitList(list) }},
		{Name: "env", PMIx: "pmix.envar.set", Apply: func(p *program, entry string) { p.Env = append(p.Env, entry) }},
		{Name: "ompi_prefix", PMIx: "pmix.prefix", Apply: func(p *program, folder string) { p.Prefix = folder }},
		{Name: "map_by", PMIx: "pmix.mapby", Apply: option("--map-by", "")},
		{Name: "rank_by", PMIx: "pmix.rankby", Apply: option("--rank-by", "")},
		{Name: "bind_to", PMIx: "pmix.bindto", Apply: option("--bind-to", "")},
		{Name: "ppr", PMIx: "pmix.ppr", Apply: option("--map-by", "ppr:")},
		{Name: "ompi_preload_binary", PMIx: "pmix.preloadbin", Apply: func(p *program, _ string) { p.Preloaded = true }},
		{Name: "ompi_preload_files", PMIx: "pmix.preloadfiles", Apply: func(p *program, list string) { p.Preload = splitAt(list, ",") }},
		{Name: "ompi_stdin_target", PMIx: "pmix.stdin", Lacking: "the children get no standard input"},
		{Name: "display_map", PMIx: "pmix.dispmap", Lacking: "the children's map is not shown"},
		// The library turns these into keys above, or into the children's variables, or acts on them itself.
		{Name: "npernode"}, {Name: "pernode"}, {Name: "ompi_param"}, {Name: "ompi_non_mpi"}, {Name: "mpi_initial_errhandler"},
		// These choose among the parts of Open MPI's own launcher.
		{Name: "personality"}, {Name: "mapper"},
		// The standard reserves these, and no launcher reads them.
		{Name: "arch"}, {Name: "soft"}, {Name: "file"},
	}
}

// ApplySpawnKey gives a program one key, in either spelling. As MPI asks, unknown keys are ignored.
func ApplySpawnKey(program *job.SpawnProgram, name, value string) {
	keys := SpawnKeys()
	place := slices.IndexFunc(keys, func(key SpawnKey) bool {
		// Hydra ignores the keys that only Open MPI has.
		return name != "" && key.PMIx == name || key.Name == name && slices.Contains(hydraKeys, name)
	})
	switch {
	case place < 0:
	case keys[place].Apply != nil:
		keys[place].Apply(program, value)
	case keys[place].Lacking != "":
		program.Warnings = append(program.Warnings, "MPI_Comm_spawn's key "+keys[place].Name+" is not supported: "+keys[place].Lacking)
	}
}

var hydraKeys = []string{"host", "hosts", "hostfile", "machinefile", "wdir", "path"}
