package plan

import (
	"slices"
	"strings"

	"mpishim/dialect"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/placement"
	"mpishim/pmi"
)

// Spawn lays out a spawned world beside the ranks that run. Children start from their parent's program: its
// directory and its environment, the rules' included. It also returns the job's hosts, to which a spawn may add.
func (p *Plan) Spawn(spawn job.Spawn, worlds []*job.World, running []job.Rank, surveys []*job.Survey) (*job.World, []job.Host, error) {
	d := p.draft
	parentWorld := worlds[spawn.Parent.World]
	parent := parentWorld.Programs[parentWorld.Program(spawn.Parent.Rank)]
	sys := d.Sys
	sys.Dir = parent.Dir
	placed, err := d.placeSpawn(spawn, sys, running, surveys)
	if err != nil {
		return nil, d.Hosts, err
	}
	world := &job.World{
		ID: len(worlds), Name: pmi.WorldName(p.seed, len(worlds)), Dialect: parentWorld.Dialect, Flavor: parentWorld.Flavor,
		RankMap: placed.RankMap, Universe: placed.Universe, Preput: spawn.Preput, RunsOn: parentWorld.RunsOn,
		OnDemandFrom: parentWorld.OnDemandFrom,
	}
	world.Flavor.Linked = false // nobody has looked at the children's files
	for _, child := range spawn.Programs {
		program := parent
		program.Preloaded = child.Preloaded || program.Preloaded && child.Argv[0] == parent.Argv[0]
		program.InScratch = program.InScratch || child.Preloaded
		program.Argv, program.Count, program.Env = child.Argv, child.Count, parent.Env.With(child.Env...)
		program.Path = slices.Concat(child.Path, parent.Path)
		if child.Prefix != "" {
			first := func(name, folder string) string {
				return strings.TrimSuffix(name+"="+child.Prefix+folder+":"+d.inherited.With(program.Env...).Get(name), ":")
			}
			program.Env = program.Env.With(first("PATH", "/bin"), first("LD_LIBRARY_PATH", "/lib"))
		}
		if child.Dir != "" {
			program.Dir, program.OtherDir = sys.Abs(child.Dir), dialect.SpawnOtherDir(d.Request.Dialect)
		}
		world.Programs = append(world.Programs, program)
	}
	return world, d.Hosts, d.addFiles(world, sys, spawn.Programs[0].Preload)
}

func (d *Draft) placeSpawn(spawn job.Spawn, sys machine.System, running []job.Rank, surveys []*job.Survey) (_ job.Placement, err error) {
	request := placement.SpawnRequest{Spawn: spawn}
	if request.Lists, err = dialect.SpawnHosts(spawn, sys); err != nil {
		return job.Placement{}, err
	}
	if request.Policy, err = dialect.SpawnPolicy(d.Request.Dialect, spawn, sys); err != nil {
		return job.Placement{}, err
	}
	if d.Extend == nil { // A shared pool takes no new host.
		hosts, err := placement.WithSpawnHosts(d.placementInput(), d.Hosts, request)
		if err != nil {
			return job.Placement{}, err
		}
		d.Hosts = hosts
	}
	return d.spawnBeside(running, func(running []job.Rank) (job.Placement, error) {
		return placement.Spawn(d.placementInput(), d.Hosts, d.factsOf(surveys), running, request)
	})
}
