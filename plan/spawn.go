package plan

import (
	"slices"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/placement"
	"mpishim/pmi"
)

// Spawn lays out a spawned world beside the ranks that run. Children start from their parent's program: its
// directory and its environment, the rules' included.
func (p *Plan) Spawn(spawn job.Spawn, worlds []*job.World, running []job.Rank, surveys []*job.Survey) (*job.World, error) {
	d := p.draft
	parentWorld := worlds[spawn.Parent.World]
	parent := parentWorld.Programs[parentWorld.Program(spawn.Parent.Rank)]
	sys := d.Sys
	sys.Dir = parent.Dir
	lists, err := dialect.SpawnHosts(spawn, sys)
	if err != nil {
		return nil, err
	}
	placed, err := d.spawnBeside(running, func(running []job.Rank) (job.Placement, error) {
		return placement.Spawn(d.placementInput(), d.Hosts, d.factsOf(surveys), running, spawn, lists)
	})
	if err != nil {
		return nil, err
	}
	world := &job.World{
		ID: len(worlds), Name: pmi.WorldName(p.seed, len(worlds)), Dialect: parentWorld.Dialect, Flavor: parentWorld.Flavor,
		RankMap: job.NewRankMap(placed.Ranks, d.Hosts), Universe: placed.Universe, Preput: spawn.Preput, RunsOn: parentWorld.RunsOn,
	}
	world.Flavor.Linked = false // nobody has looked at the children's files
	for _, child := range spawn.Programs {
		program := parent
		program.Preloaded = program.Preloaded && child.Argv[0] == parent.Argv[0]
		program.Argv, program.Count, program.Env = child.Argv, child.Count, parent.Env.With(child.Env...)
		program.Path = slices.Concat(child.Path, parent.Path)
		if child.Dir != "" {
			program.Dir = sys.Abs(child.Dir)
		}
		world.Programs = append(world.Programs, program)
	}
	return world, nil
}
