package placement

import (
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
)

// A tree is one host's usable CPUs in tree order, in which every object is a span.
type tree struct {
	cpus   []job.CPU
	levels map[job.Level][]span
	sets   map[span]intset.Set
}

// A span is the CPUs from position from up to, but without, position to.
type span struct{ from, to int }

func (s span) size() int             { return s.to - s.from }
func (s span) meets(other span) bool { return s.from < other.to && other.from < s.to }

func newTree(cpus []job.CPU) *tree {
	return &tree{cpus: cpus, levels: map[job.Level][]span{}, sets: map[span]intset.Set{}}
}

func (t *tree) whole() span { return span{0, len(t.cpus)} }

// objects lists the objects of a level. A word that is no object gives the host.
func (t *tree) objects(level job.Level) []span {
	objects, known := t.levels[level]
	if known {
		return objects
	}
	for i, cpu := range t.cpus {
		if i > 0 && cpu.Object(level) == t.cpus[i-1].Object(level) {
			objects[len(objects)-1].to++
		} else {
			objects = append(objects, span{i, i + 1})
		}
	}
	t.levels[level] = objects
	return objects
}

// reach gives the range of indexes of a level's objects that meet s.
func (t *tree) reach(level job.Level, s span) (first, end int) {
	objects := t.objects(level)
	first, _ = slices.BinarySearchFunc(objects, s.from+1, func(object span, at int) int { return object.to - at })
	end, _ = slices.BinarySearchFunc(objects, s.to, func(object span, at int) int { return object.from - at })
	return first, end
}

// within lists the objects of a level that meet s.
func (t *tree) within(level job.Level, s span) []span {
	first, end := t.reach(level, s)
	return t.objects(level)[first:end]
}

// parts is within, with each object cut to s.
func (t *tree) parts(level job.Level, s span) []span {
	parts := slices.Clone(t.within(level, s))
	if len(parts) > 0 {
		parts[0].from, parts[len(parts)-1].to = s.from, s.to
	}
	return parts
}

// set gives the kernel's numbers of the CPUs in the spans. Callers share the result.
func (t *tree) set(spans ...span) intset.Set {
	if len(spans) == 1 && t.sets[spans[0]] != nil {
		return t.sets[spans[0]]
	}
	var ids []int
	for _, s := range spans {
		for _, cpu := range t.cpus[s.from:s.to] {
			ids = append(ids, cpu.ID)
		}
	}
	set := intset.New(ids...)
	if len(spans) == 1 {
		t.sets[spans[0]] = set
	}
	return set
}

// take marks the first count unused objects of a region as used, and returns them. Where there are
// too few it takes none. used has an entry for each object of the level.
func (t *tree) take(level job.Level, region span, used []bool, count int) []span {
	first, end := t.reach(level, region)
	var free []int
	for i := first; i < end && len(free) < count; i++ {
		if !used[i] {
			free = append(free, i)
		}
	}
	if len(free) < count {
		return nil
	}
	taken := make([]span, count)
	for i, index := range free {
		taken[i], used[index] = t.objects(level)[index], true
	}
	return taken
}

// only returns the tree of the CPUs that keep accepts.
func (t *tree) only(keep func(id int) bool) *tree {
	return newTree(slices.DeleteFunc(slices.Clone(t.cpus), func(cpu job.CPU) bool { return !keep(cpu.ID) }))
}

// byLowestCPU sorts the objects within each by their lowest CPUs, as hwloc does once CPUs are taken away.
func (t *tree) byLowestCPU() *tree {
	lowest := make(map[int][]int, len(t.cpus))
	for _, level := range []job.Level{job.LevelPackage, job.LevelNUMA, job.LevelL3, job.LevelL2, job.LevelCore, job.LevelThread} {
		for _, object := range t.objects(level) {
			first := t.set(object)[0]
			for _, cpu := range t.cpus[object.from:object.to] {
				lowest[cpu.ID] = append(lowest[cpu.ID], first)
			}
		}
	}
	return newTree(slices.SortedFunc(slices.Values(t.cpus), func(a, b job.CPU) int { return slices.Compare(lowest[a.ID], lowest[b.ID]) }))
}

// join spans a run of neighbours.
func join(spans []span) span { return span{spans[0].from, spans[len(spans)-1].to} }

// portion is the part-th of parts nearly equal shares of total, of which the first are the larger.
func portion(total, parts, part int) int {
	if part < total%parts {
		return total/parts + 1
	}
	return total / parts
}

// group joins objects into count runs of nearly equal length.
func group(objects []span, count int) []span {
	runs, total := make([]span, count), len(objects)
	for i := range runs {
		length := portion(total, count, i)
		runs[i], objects = join(objects[:length]), objects[length:]
	}
	return runs
}

func shared(a, b intset.Set) intset.Set {
	return slices.DeleteFunc(slices.Clone(a), func(id int) bool { return !b.Has(id) })
}
