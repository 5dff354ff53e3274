package placement

import (
	"fmt"
	"strconv"
	"strings"

	"mpishim/job"
)

// ThreadsVariable is the variable for whose threads a layout makes room.
const ThreadsVariable = "OMP_NUM_THREADS"

// A threadCount is how many threads a program's ranks will run.
type threadCount struct {
	threads int
	// source names what asked for them. It is empty when the scheduler may have set it unasked.
	source string
	// ofHardware marks a scheduler's count, which hardware threads satisfy.
	ofHardware bool
}

func (in Input) threadsOf(program job.Program) threadCount {
	const name = ThreadsVariable
	text, typed := program.Env.Lookup(name)
	if !typed {
		text = in.Env.Get(name)
	}
	outer, _, _ := strings.Cut(text, ",")
	threads, err := strconv.Atoi(strings.TrimSpace(outer))
	switch perRank := in.Allocation.CPUsPerRank; {
	case err == nil && threads > 1 && !typed && in.Allocation.ThreadsUnasked:
		return threadCount{threads: min(threads, job.MaxRanks), ofHardware: true}
	case err == nil && threads > 1:
		return threadCount{threads: min(threads, job.MaxRanks), source: name + "=" + text}
	case perRank > 1:
		return threadCount{perRank, "--cpus-per-task=" + strconv.Itoa(perRank), true}
	}
	return threadCount{threads: 1}
}

// makeRoomForThreads replaces a default binding with one that gives each rank a core for each thread.
func (p *placer) makeRoomForThreads() {
	counts := make([]threadCount, len(p.in.Request.Programs))
	most := threadCount{threads: 1}
	for i, program := range p.in.Request.Programs {
		if counts[i] = p.in.threadsOf(program); counts[i].threads > most.threads {
			most = counts[i]
		}
	}
	if most.threads == 1 {
		return
	}
	short, _ := p.bindEach(p.byRank(), p.equalHosts(p.byRank()), func(host int, procs []*proc) (bool, error) {
		return !p.widen(p.trees[host], procs, counts, most), nil
	})
	if len(short) > 0 {
		p.warnings = append(p.warnings, fmt.Sprintf(
			"%s gives the ranks on %s more threads than the job has cores there (ranks: %d, cores: %d), so threads will share cores; use fewer ranks or threads",
			most.source, p.fold(short), len(p.mapped[short[0]]), len(p.trees[short[0]].objects(job.LevelCore))))
	}
}

// widen makes room for the threads of one host's ranks, and reports whether the user may be content.
func (p *placer) widen(t *tree, procs []*proc, counts []threadCount, most threadCount) bool {
	intel := p.in.Request.Dialect == job.DialectIntel
	if intel && haveRoom(t, procs, counts) || giveBlocks(t, procs, counts, job.LevelCore) {
		return true
	}
	fitted := giveBlocks(t, procs, counts, job.LevelThread)
	if most.source == "" || fitted && most.ofHardware {
		return true
	}
	if !fitted && !intel {
		for _, proc := range procs {
			proc.setCPUs(nil)
		}
	}
	return false
}

// haveRoom reports whether every rank's domain holds a whole core for each of its threads.
func haveRoom(t *tree, procs []*proc, counts []threadCount) bool {
	perCore := len(t.cpus) / len(t.objects(job.LevelCore))
	for _, proc := range procs {
		if len(proc.binding.CPUs) < counts[proc.program].threads*perCore {
			return false
		}
	}
	return len(procs) <= len(t.objects(job.LevelCore))
}

// giveBlocks gives each rank a run of units, inside one NUMA node or socket if all ranks fit that way.
func giveBlocks(t *tree, procs []*proc, counts []threadCount, unit job.Level) bool {
	for _, level := range []job.Level{job.LevelNUMA, job.LevelPackage, job.LevelHost} {
		regions := t.objects(level)
		var blocks []span
		var free []span
		for _, proc := range procs {
			need := counts[proc.program].threads
			for len(free) < need && len(regions) > 0 {
				free, regions = t.within(unit, regions[0]), regions[1:]
			}
			if len(free) < need {
				break
			}
			blocks, free = append(blocks, join(free[:need])), free[need:]
		}
		if len(blocks) == len(procs) {
			for i, proc := range procs {
				proc.setCPUs(t.set(blocks[i]))
			}
			return true
		}
	}
	return false
}
