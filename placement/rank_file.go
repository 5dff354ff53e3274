package placement

import (
	"mpishim/internal/intset"
	"mpishim/job"
)

// dealByRankFile follows a rank file, which has a line for each rank.
func (p *placer) dealByRankFile() {
	programs := p.in.Request.Programs
	later := 0 // the ranks that the programs after this one need
	for _, program := range programs {
		later += max(program.Count, 1)
	}
	for program := range programs {
		ranks := programs[program].Count
		if later -= max(ranks, 1); ranks == 0 {
			ranks = len(p.rankHosts) - len(p.procs) - later
		}
		for range min(ranks, len(p.rankHosts)-len(p.procs)) {
			p.procs = append(p.procs, p.addProc(p.rankHosts[len(p.procs)], program))
		}
	}
}

func (p *placer) bindByRankFile() error {
	if p.layout.Policy.BindTo == job.Unbound {
		return nil
	}
	for rank, proc := range p.procs {
		line, t := p.layout.RankFile[rank], p.trees[proc.host]
		var picked []span
		for _, cores := range line.Cores {
			regions, found := []span{t.whole()}, true
			if len(cores.Packages) > 0 {
				regions, found = pick(t.objects(job.LevelPackage), cores.Packages)
			}
			for _, region := range regions {
				units, all := pick(t.within(p.unit(), region), cores.Cores)
				picked, found = append(picked, units...), found && all
			}
			if !found {
				return job.Usagef("%s: rank %d asks for cores that the job does not have on %s, where it has %d in %d sockets, counted from 0",
					line.Where, rank, p.hosts[proc.host].Name, len(t.objects(p.unit())), len(t.objects(job.LevelPackage)))
			}
		}
		proc.setCPUs(t.set(picked...))
	}
	return nil
}

// pick takes the objects at some indexes, or all of them for none.
func pick(objects []span, indexes intset.Set) (picked []span, found bool) {
	if len(indexes) == 0 {
		return objects, true
	}
	for _, index := range indexes {
		if index >= len(objects) {
			return nil, false
		}
		picked = append(picked, objects[index])
	}
	return picked, true
}
