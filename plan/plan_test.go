package plan

import (
	"slices"
	"testing"

	"mpishim/job"
	"mpishim/rules"
)

func TestAMergedListLeavesAnotherProgramsOwnListAlone(t *testing.T) {
	p := &Plan{situation: rules.Situation{Env: job.Env{"OMPI_MCA_coll=^han"}}}
	p.Request.Programs = []job.Program{{Env: job.Env{"OMPI_MCA_coll=^han"}}, {Env: job.Env{"OMPI_MCA_coll=basic"}}, {}}
	p.World.Programs = slices.Clone(p.Request.Programs)
	p.amend(rules.Verdict{Env: []job.Assignment{{Name: "OMPI_MCA_coll", Value: "^han,hcoll", Rule: "no-hcoll"}}})

	var got []string
	for _, program := range p.World.Programs {
		got = append(got, program.Env.Get("OMPI_MCA_coll"))
	}
	if want := []string{"^han,hcoll", "basic", "^han,hcoll"}; !slices.Equal(got, want) || len(p.Warnings) != 1 {
		t.Errorf("the programs got %q, want %q; warnings: %q", got, want, p.Warnings)
	}
}

func TestAHostsProgramsAreNotCopiedForEachNewOne(t *testing.T) {
	const programs = 1000
	var ranks []job.Rank
	for program := range programs {
		ranks = append(ranks, job.Rank{Host: 2, Program: program}, job.Rank{Host: 0, Program: program % 2})
	}
	world := &job.World{RankMap: job.NewRankMap(ranks, make([]job.Host, 3))}
	used, programsOn := usedHosts(world)
	if used.String() != "0,2" || programsOn[0].String() != "0-1" || programsOn[2].String() != "0-999" {
		t.Errorf("got hosts %v with programs %v", used, programsOn)
	}
	if allocations := testing.AllocsPerRun(1, func() { usedHosts(world) }); allocations > programs/10 {
		t.Errorf("%d programs took %v allocations", programs, allocations)
	}
}
